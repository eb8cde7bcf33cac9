package stack

import "syscall"

// StopWithParent makes a gateway stop, and stop its engines, when a test binary times out or is killed.
func StopWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
