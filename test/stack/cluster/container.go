package cluster

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
)

// containers is the command line of Podman or Docker.
type containers []string

// podman names the runtime and cgroup manager that also work without systemd and inside a sandbox.
var podman = containers{"podman", "--runtime", "runc", "--cgroup-manager", "cgroupfs"}

func findContainers() (containers, error) {
	candidates := []containers{podman, {"docker"}}
	if name := os.Getenv("KITSUNE_CONTAINERS"); name != "" {
		candidates = slices.DeleteFunc(candidates, func(c containers) bool { return c[0] != name })
	}
	for _, c := range candidates {
		if _, err := exec.LookPath(c[0]); err == nil {
			return c, nil
		}
	}
	return nil, fmt.Errorf("the stack needs podman or docker, and KITSUNE_CONTAINERS may name no other; on Debian, run: %s", install)
}

const install = "apt-get install --no-install-recommends podman runc debootstrap"

func (c containers) command(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, c[0], slices.Concat(c[1:], args)...)
}

func (c containers) run(ctx context.Context, args ...string) (string, error) {
	return output(c.command(ctx, args...))
}

// output returns a command's standard output. Its error holds all that the command said.
func output(cmd *exec.Cmd) (string, error) {
	var stdout, stderr bytes.Buffer
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%.300s: %w\n%s%s", cmd, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}
