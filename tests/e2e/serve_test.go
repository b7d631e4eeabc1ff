package e2e

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
)

func TestEveryLineOfAJSONLogIsAnObject(t *testing.T) {
	s := threeNodes(t, "--log-format", "json", "--log-level", "debug")
	// Losing peers makes the libraries speak too.
	for _, node := range s.Nodes() {
		must(t, node.Terminate(s.ctx))
	}

	for _, node := range s.Nodes() {
		log := node.Log()
		if log == "" {
			t.Errorf("%s logged nothing", node.Name)
		}
		for line := range strings.Lines(log) {
			var entry map[string]any
			err := json.Unmarshal([]byte(line), &entry)
			if err != nil || entry["@timestamp"] == nil || entry["@level"] == nil || entry["@message"] == nil {
				t.Errorf("%s logged %q", node.Name, line)
			}
		}
	}
}

func TestServeRefusesAPortOrDataDirectoryInUse(t *testing.T) {
	s := emptyScene(t)
	must(t, s.Form(s.ctx, 1))
	first := s.leader()
	s.allot("sequence", "create", "orders")
	s.wantLease("1 100")
	second, err := s.Add()
	must(t, err)

	s.refused(first.Address, "in use")(s.Binary.Run(s.ctx, "serve", "--name", second.Name, "--data", second.Dir, "--listen", first.Address))
	s.refused(first.Dir, "in use")(s.Binary.Run(s.ctx, "serve", "--name", first.Name, "--data", first.Dir, "--listen", second.Address))

	s.wantLease("101 200")
	if _, err := os.Stat(second.Dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the node that could not listen left a data directory (%v)", err)
	}
}
