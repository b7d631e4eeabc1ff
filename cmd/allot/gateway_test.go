//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/allot-ids/allot/server/servertest"
)

func TestGatewayServesBothProtocolsAndGivesBackOnSIGTERM(t *testing.T) {
	t.Parallel()
	endpoints := "--endpoints=" + strings.Join(servertest.Start(t).Endpoints(), ",")
	if output, err := allot(t, "sequence", "create", "seats", "--kind=dense", endpoints).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	gateway := allot(t, "gateway", endpoints, "--listen=127.0.0.1:0", "--redis-listen=127.0.0.1:0", "--log-format=json")
	log, _ := gateway.StderrPipe()
	if err := gateway.Start(); err != nil {
		t.Fatal(err)
	}
	var serving struct{ Address, Redis string }
	if err := json.NewDecoder(log).Decode(&serving); err != nil {
		t.Fatal(err)
	}

	if got := fetch(t, "http://"+serving.Address+"/v1/ids/seats"); got != "1\n" {
		t.Errorf("HTTP gave %q, want 1", got)
	}
	redis, err := net.Dial("tcp", serving.Redis)
	if err != nil {
		t.Fatal(err)
	}
	defer redis.Close()
	fmt.Fprint(redis, "INCR seats\r\n")
	if got, err := bufio.NewReader(redis).ReadString('\n'); got != ":2\r\n" {
		t.Errorf("INCR gave %q (%v), want 2", got, err)
	}

	if err := gateway.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := gateway.Wait(); err != nil {
		t.Fatalf("after SIGTERM: %v", err)
	}
	if got, err := allot(t, "next", "seats", endpoints).CombinedOutput(); string(got) != "3\n" {
		t.Errorf("next printed %q (%v), want 3", got, err)
	}
}

func fetch(t *testing.T, url string) string {
	t.Helper()
	reply, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}
