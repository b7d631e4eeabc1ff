package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/allot-ids/allot/tests/internal/cluster"
)

const (
	samples  = 10
	mebibyte = 1 << 20
)

func measureFootprint(ctx context.Context, c *cluster.Cluster) error {
	leader, err := c.AwaitLeader(ctx)
	if err != nil {
		return err
	}
	nodes := []*cluster.Node{leader, c.Running(leader)[0]}
	fmt.Printf("Resident memory and data directory, in MiB, with %d callers:\n", *callers)
	fmt.Printf("%10s %8s %13s %13s %13s %13s\n", "grants", "seconds", "leader RSS", "leader disk", "follower RSS", "follower disk")
	return underLoad(ctx, c.Endpoints(), func(ctx context.Context, granted *atomic.Int64) error {
		began := time.Now()
		for sample := range int64(samples + 1) {
			for granted.Load() < *grants*sample/samples && ctx.Err() == nil {
				pause(ctx, 10*time.Millisecond)
			}
			if err := ctx.Err(); err != nil {
				return err
			}
			row := fmt.Sprintf("%10d %8.0f", granted.Load(), time.Since(began).Seconds())
			for _, node := range nodes {
				resident, err := residentBytes(node)
				if err != nil {
					return err
				}
				row += fmt.Sprintf(" %13.1f %13.1f", float64(resident)/mebibyte, float64(directoryBytes(node.Dir))/mebibyte)
			}
			fmt.Println(row)
		}
		return nil
	})
}

// residentBytes finds the node among this program's children, by its data directory.
func residentBytes(node *cluster.Node) (int, error) {
	lists, _ := filepath.Glob("/proc/self/task/*/children") // the pattern is well formed
	for _, list := range lists {
		children, _ := os.ReadFile(list) // threads come and go
		for pid := range strings.FieldsSeq(string(children)) {
			arguments, _ := os.ReadFile("/proc/" + pid + "/cmdline")
			if !strings.Contains(string(arguments), node.Dir+"\x00") {
				continue
			}
			pages, err := os.ReadFile("/proc/" + pid + "/statm")
			if err != nil {
				return 0, err
			}
			var mapped, resident int
			_, err = fmt.Sscan(string(pages), &mapped, &resident)
			return resident * os.Getpagesize(), err
		}
	}
	return 0, errors.New("cannot find " + node.Name + " in /proc; this part needs Linux")
}

func directoryBytes(dir string) (total int64) {
	// Snapshots come and go meanwhile, so a file that has vanished is no error.
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
			total += info.Size()
		}
		return nil
	})
	return total
}
