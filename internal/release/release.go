// Package release says which version of Kitsune this is. The gateway, the provider and their
// packages all take it from the file VERSION, however they were built.
package release

import (
	_ "embed" // VERSION
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

//go:embed VERSION
var version string

// Version is a semantic version with no leading v.
func Version() string { return strings.TrimSpace(version) }

// Describe adds what tells two builds of one version apart: the commit, if Go recorded it, and the platform.
func Describe() string {
	var details []string
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			switch {
			case s.Key == "vcs.revision":
				details = append(details, fmt.Sprintf("commit %.12s", s.Value))
			case s.Key == "vcs.modified" && s.Value == "true":
				details = append(details, "modified")
			}
		}
	}
	details = append(details, runtime.Version()+" "+runtime.GOOS+"/"+runtime.GOARCH)
	return Version() + " (" + strings.Join(details, ", ") + ")"
}
