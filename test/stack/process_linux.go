package stack

import "syscall"

// stopWithParent makes a gateway stop, and stop its engines, when a test binary times out or is killed.
func stopWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
