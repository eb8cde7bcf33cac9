package stack

import (
	"context"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Process is a live process that the gateway started, such as an engine or the metastore.
type Process struct {
	PID     int
	Command string
}

func (p Process) String() string { return fmt.Sprintf("%d (%.200s)", p.PID, p.Command) }

// Processes lists what this gateway has started and still runs, even if the gateway itself has
// been killed. They are known by naming a path inside its data directory, which is unique to it.
func (g *Gateway) Processes() ([]Process, error) {
	out, err := exec.CommandContext(context.Background(), "ps", "-A", "-ww", "-o", "pid=", "-o", "args=").Output()
	if err != nil {
		return nil, fmt.Errorf("list processes with ps: %w", err)
	}
	var found []Process
	for line := range strings.Lines(string(out)) {
		id, command, _ := strings.Cut(strings.TrimSpace(line), " ")
		program, _, _ := strings.Cut(command, " ")
		// The launcher's steps are the gateway's binary and Java; a developer's tail on a log is neither.
		ours := strings.HasSuffix(program, "java") || strings.HasSuffix(program, "kitsune") || strings.Contains(command, "/bin/spark-")
		if pid, err := strconv.Atoi(id); err == nil && ours && strings.Contains(command, g.DataDir+"/") {
			found = append(found, Process{pid, command})
		}
	}
	return found, nil
}

// killLeftovers returns the processes that it had to kill, once they are gone.
func (g *Gateway) killLeftovers() ([]Process, error) {
	left, err := g.Processes()
	deadline := time.Now().Add(stopTimeout)
	for alive := left; len(alive) > 0; alive, err = g.Processes() {
		if time.Now().After(deadline) {
			return left, fmt.Errorf("processes survive SIGKILL: %v", alive)
		}
		for _, p := range alive {
			_ = syscall.Kill(p.PID, syscall.SIGKILL) // The next listing tells whether it worked.
		}
		time.Sleep(pollInterval)
	}
	return left, err
}
