//go:build unix

package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

const patience = time.Minute

func TestDevStopsOnCtrlCAndContinuesAboveTheLastID(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := startDev(t, dir)
	first.expectNext("1\n")

	// A terminal signals the whole process group.
	first.stop(-first.process.Process.Pid, syscall.SIGINT)

	moved := startDev(t, dir)
	moved.expectNext("2\n")
	if got := fetch(t, moved.await(`curl (\S+/v1/ids/demo)`)[1]); got != "3\n" {
		t.Errorf("the suggested URL gave %q, want 3", got)
	}
	moved.stop(moved.process.Process.Pid, syscall.SIGTERM)
}

func TestDevRestartsAKilledLeaderAndNoNodeOutlivesIt(t *testing.T) {
	t.Parallel()
	dev := startDev(t, t.TempDir())
	dev.expectNext("1\n")
	leader, _ := strconv.Atoi(dev.await(`kill -9 (\d+)`)[1])
	dev.signal(leader, syscall.SIGKILL)
	dev.expectNext("2\n")
	dev.await(`n\d ended \(signal: killed\) and was restarted`)

	dev.signal(dev.process.Process.Pid, syscall.SIGKILL)
	eventually(t, "the nodes to stop", func() bool { return portsAreFree(dev.port) })
}

func TestDevLeavesAloneWhatIsInUse(t *testing.T) {
	t.Parallel()
	dir, unborn := t.TempDir(), filepath.Join(t.TempDir(), "data")
	dev := startDev(t, dir)
	for cause, args := range map[string][]string{
		"address already in use": {"dev", "--data", unborn, "--port", fmt.Sprint(dev.port)},
		filepath.Join(dir, "n1"): {"dev", "--data", dir, "--port", fmt.Sprint(freePorts())},
	} {
		output, err := allot(t, args...).CombinedOutput()
		if exitCode(err) != 1 || !strings.Contains(string(output), cause) || !strings.Contains(string(output), "in use") {
			t.Errorf("%v: %v, want exit 1 and %q:\n%s", args, err, cause, output)
		}
	}
	if _, err := os.Stat(unborn); err == nil {
		t.Error("a run that could not start wrote data")
	}
	dev.expectNext("1\n")
}

type devRun struct {
	t       *testing.T
	process *exec.Cmd
	port    int
	output  string
}

func allot(t *testing.T, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "allot", args...)
	// The nodes of dev would fail if they were to see the last variable.
	cmd.Env = []string{"GORACE=" + raceOptions, "ALLOT_ADVERTISE=not an address"}
	return cmd
}

func startDev(t *testing.T, dir string) *devRun {
	t.Helper()
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	d := &devRun{t: t, port: freePorts(), output: output.Name()}
	d.process = allot(t, "dev", "--data", dir, "--port", fmt.Sprint(d.port))
	d.process.Stdout, d.process.Stderr = output, output
	d.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	d.process.Cancel = func() error { return syscall.Kill(-d.process.Process.Pid, syscall.SIGKILL) }
	if err := d.process.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.process.Wait() })
	d.await("Ctrl-C stops all three")
	return d
}

func (d *devRun) await(pattern string) (match []string) {
	d.t.Helper()
	eventually(d.t, pattern, func() bool {
		output, _ := os.ReadFile(d.output)
		if strings.Contains(string(output), "allot: ") {
			d.t.Fatalf("dev failed:\n%s", output)
		}
		match = regexp.MustCompile(pattern).FindStringSubmatch(string(output))
		return match != nil
	})
	return match
}

// expectNext takes an ID from the endpoints that dev printed.
func (d *devRun) expectNext(want string) {
	d.t.Helper()
	next := allot(d.t, "next", "demo", "--timeout", patience.String())
	next.Env = append(next.Env, d.await(`export (\S+)`)[1])
	if got, err := next.CombinedOutput(); err != nil || string(got) != want {
		d.t.Fatalf("next printed %q (%v), want %q", got, err, want)
	}
}

func (d *devRun) signal(pid int, signal syscall.Signal) {
	d.t.Helper()
	if err := syscall.Kill(pid, signal); err != nil {
		d.t.Fatal(err)
	}
}

func (d *devRun) stop(pid int, signal syscall.Signal) {
	d.t.Helper()
	d.signal(pid, signal)
	if err := d.process.Wait(); err != nil {
		d.t.Fatalf("after %v: %v", signal, err)
	}
	if !portsAreFree(d.port) {
		d.t.Fatalf("after %v, a node still listens", signal)
	}
}

// freePorts picks below the ports that the kernel hands out by itself.
func freePorts() int {
	for {
		if port := 10_000 + devNodes*rand.N(3000); portsAreFree(port) {
			return port
		}
	}
}

func portsAreFree(first int) bool {
	// A child that is forked meanwhile would hold the listener until it execs.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for port := first; port < first+devNodes; port++ {
		listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			return false
		}
		listener.Close()
	}
	return true
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
