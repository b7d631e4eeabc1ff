package stores

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// Freeze stops the server and its children: their sockets stay open, and nothing answers.
func (s *Server) Freeze() {
	s.t.Helper()
	must(s.t, s.process.Signal(syscall.SIGSTOP))
	s.frozen = append(childrenOf(s.process.Pid), s.process.Pid)
	for _, pid := range s.frozen {
		_ = syscall.Kill(pid, syscall.SIGSTOP) // it fails only if the child has ended
	}
}

// Thaw undoes Freeze.
func (s *Server) Thaw() {
	for _, pid := range s.frozen {
		_ = syscall.Kill(pid, syscall.SIGCONT)
	}
	s.frozen = nil
}

// childrenOf reads Linux's /proc, since each child of PostgreSQL has a process group of its own.
func childrenOf(parent int) (children []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/status")
	for _, path := range paths {
		if status, _ := os.ReadFile(path); strings.Contains(string(status), "\nPPid:\t"+strconv.Itoa(parent)+"\n") {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			children = append(children, pid)
		}
	}
	return children
}
