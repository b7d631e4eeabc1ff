package cluster

import "syscall"

// childAttributes keeps Ctrl-C from a child, which its parent stops instead, and
// has the kernel kill it should the parent panic or be killed first.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
