// Package container drives Podman or Docker for the suites, and builds their images from Debian's
// packages so that no image registry is needed. It knows nothing of what runs in them.
package container

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// CLI is the command line of Podman or Docker.
type CLI []string

// Limits are options for running and building that any host can grant, unlike the defaults.
var Limits = []string{"--ulimit", "nofile=4096:4096", "--ulimit", "nproc=4096:4096"}

// podman names the runtime and cgroup manager that also work without systemd and inside a sandbox.
var podman = CLI{"podman", "--runtime", "runc", "--cgroup-manager", "cgroupfs"}

const install = "apt-get install --no-install-recommends podman runc debootstrap"

// Find returns the one that KITSUNE_CONTAINERS names, or else the first that is installed.
func Find() (CLI, error) {
	candidates := []CLI{podman, {"docker"}}
	if name := os.Getenv("KITSUNE_CONTAINERS"); name != "" {
		candidates = slices.DeleteFunc(candidates, func(c CLI) bool { return c[0] != name })
	}
	for _, c := range candidates {
		if _, err := exec.LookPath(c[0]); err == nil {
			return c, nil
		}
	}
	return nil, fmt.Errorf("containers need podman or docker, and KITSUNE_CONTAINERS may name no other; on Debian, run: %s", install)
}

// Command prepares a subcommand.
func (c CLI) Command(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, c[0], slices.Concat(c[1:], args)...)
}

// Run returns a subcommand's standard output. Its error holds all that the command said.
func (c CLI) Run(ctx context.Context, args ...string) (string, error) {
	return tools.Output(c.Command(ctx, args...))
}
