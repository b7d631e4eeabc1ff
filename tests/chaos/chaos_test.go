package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/allot-ids/allot/tests/chaos/check"
	"github.com/allot-ids/allot/tests/chaos/fault"
	"github.com/allot-ids/allot/tests/internal/cluster"
	"github.com/allot-ids/allot/tests/internal/clustertest"
)

const (
	seed    = 1
	bugMark = "planted bug: answering before the commit"
)

// earlyAnswer has a leader grant from its own state, and commit afterwards. All
// goes well until a leader fails.
var earlyAnswer = cluster.Patch{
	File: "server/batch.go",
	Old:  "result, err := b.group.propose(ctx, command)",
	New: `defer b.group.propose(ctx, command)
	println("` + bugMark + `")
	var err error
	result, state := fsm.Result{Grants: make([]fsm.Grant, len(batch))}, b.group.fsm.State()
	for sequence := range state.Sequences("") {
		for i, request := range command.Requests {
			if request.Sequence == sequence.Name {
				result.Grants[i].Range, result.Grants[i].Err = sequence.Allocate(request.Request)
				if sequence.Kind == "dense" {
					result.Grants[i].LeaseID = "never committed"
				}
			}
		}
	}`,
}

func planOf(t *testing.T, names ...string) plan {
	faults, err := fault.Named(names...)
	clustertest.Must(t, err)
	return inTurn(faults, seed)
}

func TestChaos(t *testing.T) {
	built, err := build(t.Context(), t.TempDir())
	clustertest.Must(t, err)

	for _, names := range [][]string{
		{"kill-leader", "freeze-leader", "isolate-leader", "drop-replies", "disk-fills", "kill-all"},
		{"wipe-one", "recover-laggard", "wipe-all"},
	} {
		t.Run("no ID is issued twice through "+strings.Join(names, ","), func(t *testing.T) {
			t.Parallel()
			figures, err := built.run(t.Context(), "", seed, planOf(t, names...))
			if err != nil || len(figures.Faults) != len(names) {
				t.Errorf("%+v: %v", figures, err)
			}
		})
	}

	t.Run("a planted bug is caught and is not in the shipped binary", func(t *testing.T) {
		t.Parallel()
		buggy, err := cluster.BuildPatched(t.Context(), t.TempDir(), earlyAnswer)
		clustertest.Must(t, err)
		if !marked(t, buggy) || marked(t, built.allot) {
			t.Error("the bug's mark must be in the patched build, and only there")
		}

		kept := t.TempDir()
		figures, err := binaries{allot: buggy}.run(t.Context(), kept, seed, planOf(t, "isolate-leader", "mute-leader", "isolate-leader"))
		if !errors.Is(err, check.ErrOverlap) || figures.Overlaps == 0 {
			t.Fatalf("the run found no overlap: %+v: %v", figures, err)
		}
		if !strings.Contains(err.Error(), "the seed was 1") {
			t.Errorf("the failure does not give its seed: %v", err)
		}
		for _, name := range []string{"history.jsonl", "n1.log"} {
			if files, _ := filepath.Glob(filepath.Join(kept, "*", name)); len(files) != 1 {
				t.Errorf("the failure did not keep %s", name)
			}
		}
	})
}

func marked(t *testing.T, binary cluster.Binary) bool {
	code, err := os.ReadFile(string(binary))
	clustertest.Must(t, err)
	return bytes.Contains(code, []byte(bugMark))
}

func TestASeedDecidesAMixThatLeavesNoFaultOut(t *testing.T) {
	deal := func(seed uint64) (names []string) {
		for blow := range mixed(fault.All, seed, time.Hour) {
			if names = append(names, blow.fault.Name); len(names) == len(fault.All) {
				break
			}
		}
		return names
	}
	if !slices.Equal(deal(1), deal(1)) || slices.Equal(deal(1), deal(2)) {
		t.Errorf("seed 1 gave %s and then %s, and seed 2 %s", deal(1), deal(1), deal(2))
	}
	if distinct := slices.Compact(slices.Sorted(slices.Values(deal(1)))); len(distinct) != len(fault.All) {
		t.Errorf("a deck held only %s", distinct)
	}
}
