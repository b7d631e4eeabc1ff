//go:build !linux

package cluster

import "syscall"

// childAttributes leaves a child in its parent's process group: without a signal
// on the parent's death, Ctrl-C must reach both.
func childAttributes() *syscall.SysProcAttr { return nil }
