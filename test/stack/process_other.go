//go:build !linux

package stack

import "syscall"

// stopWithParent has no equivalent here. The engines of a killed test stop when their leases lapse.
func stopWithParent() *syscall.SysProcAttr { return nil }
