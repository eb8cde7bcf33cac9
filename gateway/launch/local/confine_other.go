//go:build !linux

package local

import "errors"

var errNoLandlock = errors.New("only Linux has Landlock")

// CanConfine says why engines on this host cannot be confined.
func CanConfine() error { return errNoLandlock }

func confined(argv []string, _ access) ([]string, error) { return argv, nil }

// Confine is never called here.
func Confine([]string) error { return errNoLandlock }
