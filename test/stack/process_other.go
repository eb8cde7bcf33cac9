//go:build !linux

package stack

import "syscall"

// StopWithParent has no equivalent here. The engines of a killed test stop when their leases lapse.
func StopWithParent() *syscall.SysProcAttr { return nil }
