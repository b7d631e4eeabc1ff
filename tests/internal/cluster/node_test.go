package cluster

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCloseReportsWhatWentWrongInANode(t *testing.T) {
	for name, test := range map[string]struct{ script, want string }{
		"a data race": {"echo '" + raceReport + "'; exec sleep 600", "n1 had a data race"},
		"a crash":     {"echo 'panic: oh no'; exit 2", "n1 ended by itself (exit status 2):\npanic: oh no"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			c := &Cluster{Binary: Binary(filepath.Join(dir, "allot")), Dir: dir}
			if err := os.WriteFile(string(c.Binary), []byte("#!/bin/sh\n"+test.script), 0o700); err != nil {
				t.Fatal(err)
			}
			node, err := c.Add()
			if err != nil {
				t.Fatal(err)
			}
			started, err := node.launch()
			if err != nil {
				t.Fatal(err)
			}
			err = Await(t.Context(), func() error {
				if started.ended() || strings.Contains(node.Log(), raceReport) {
					return nil
				}
				return errors.New("the script has not run yet")
			})
			if err != nil {
				t.Fatal(err)
			}

			if err := c.Close(); err == nil || !strings.Contains(err.Error(), test.want) {
				t.Errorf("Close = %v, want %q", err, test.want)
			}
			if !started.ended() {
				t.Error("the process outlived Close")
			}
		})
	}
}
