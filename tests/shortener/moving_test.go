package shortener_test

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/allot-ids/allot/client/code"
	"github.com/allot-ids/allot/tests/internal/clustertest"
	"github.com/allot-ids/allot/tests/internal/servicetest"
)

func TestChangingTheAllocatorReissuesNoCode(t *testing.T) {
	t.Parallel()
	s := servicetest.Alone(t, "shortener")
	allot := s.StartAllot()
	toCluster := []string{"--allot", allot.Endpoints()[0]}
	made := newReceipts(s)
	var highest int64
	// Each stay ends on a deleted link, whose code only its tombstone keeps.
	stay := func(where string, flags ...string) {
		i := s.Start(flags...)
		first := made.add(i.Client, 1)
		if id, err := code.Decode(first.Code); err != nil || id <= highest {
			t.Errorf("on %s the first ID is %d (%v), and %d was used before", where, id, err, highest)
		}
		made.add(i.Client, 10)
		made.wantAllAt(i.Client)
		last := shorten(i.Client, "https://example.com/deleted")
		i.Do(http.MethodDelete, "/api/v1/links/"+last, nil).Want(http.StatusNoContent)
		s.Must(i.Terminate(s.Ctx))
		var err error
		highest, err = code.Decode(last)
		s.Must(err)
	}

	stay("the embedded allocator")
	s.Must(os.Rename(filepath.Join(s.Dir, "allot"), filepath.Join(t.TempDir(), "lost")))
	stay("one whose directory was lost")
	stay("a new cluster", toCluster...)
	stay("the embedded allocator, which is behind")

	behind := s.StartAllot()
	_, err := behind.Output(s.Ctx, "sequence", "create", "links", "--kind", "dense", "--range-size", "5")
	s.Must(err)
	stay("a cluster whose sequence is behind", "--allot", behind.Endpoints()[0])
}

func TestAllocatorFlagsThatCannotWorkAreRefused(t *testing.T) {
	t.Parallel()
	s := servicetest.Alone(t, "shortener")
	unused := s.Add().Address
	for phrase, flags := range map[string][]string{
		"--database needs --allot": {"--database", "postgres://test@" + unused + "/links"},
		"need --allot":             {"--allot-token", "allot_x"},
		"holds no PEM certificate": {"--allot", unused, "--allot-tls-ca", os.DevNull},
	} {
		i := s.Add(flags...)
		if exit, err := i.RunToEnd(s.Ctx); err != nil || exit == 0 || !strings.Contains(i.Log(), phrase) {
			t.Errorf("%s: exit code %d, %v, and\n%s", flags, exit, err, i.Log())
		}
	}
}

func TestSecuredClusterIsReachedWithATokenAndItsAuthority(t *testing.T) {
	t.Parallel()
	s := servicetest.Alone(t, "shortener")
	_, allot := clustertest.New(t)
	pem := func(name string) string { return filepath.Join(allot.Dir, "certs", name+".pem") }
	_, err := allot.Binary.Output(s.Ctx, "cert", "--dir", filepath.Join(allot.Dir, "certs"), "127.0.0.1")
	s.Must(err)
	node, err := allot.Add("--tls-ca", pem("ca"), "--tls-cert", pem("node"), "--tls-key", pem("node-key"))
	s.Must(err)
	unwaiting, cancel := context.WithCancel(s.Ctx)
	cancel()
	_ = node.Start(unwaiting) // it would wait for an answer without TLS
	admin := func(args ...string) (string, error) {
		return allot.Output(s.Ctx, append(args, "--tls-ca", pem("ca"), "--tls-cert", pem("admin"), "--tls-key", pem("admin-key"))...)
	}
	s.Await(func() error { _, err := admin("init"); return err })
	token, err := admin("token", "add", "shortener", "--sequences", "links")
	s.Must(err)
	reach := []string{"--allot", node.Address, "--allot-tls-ca", pem("ca")}

	i := s.Start(reach...)
	i.Do(http.MethodPost, "/api/v1/create", object{"longUrl": "https://example.com/a"}).Want(http.StatusServiceUnavailable, "allocator")
	if !strings.Contains(i.Log(), "token") {
		t.Errorf("the log does not tell of the missing token:\n%s", i.Log())
	}
	s.Must(i.Terminate(s.Ctx))

	i = s.Start(append(reach, "--allot-token", strings.TrimSpace(token))...)
	s.Must(leads(i.Client, shorten(i.Client, "https://example.com/a"), "https://example.com/a"))
}
