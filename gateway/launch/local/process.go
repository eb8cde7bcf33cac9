package local

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
)

const killPoll = 10 * time.Millisecond

// process is the path of a file that holds a process id, and that the process itself keeps locked.
// The lock proves that the id is still that process's, even to a gateway that did not start it.
type process string

// start runs the command in a process group of its own, so that it outlives the gateway and
// Ctrl-C does not reach it. It calls exited if the process ends before the gateway does.
func (p process) start(cmd *exec.Cmd, logPath string, exited func()) error {
	log, err := os.OpenFile(logPath, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	// Read-only, or the engine could name another process for the gateway to kill.
	lock, err := os.OpenFile(string(p), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = log, log, []*os.File{lock}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = cmd.Wait()
		exited()
	}()
	if err := os.WriteFile(string(p), []byte(strconv.Itoa(cmd.Process.Pid)), 0o600); err != nil {
		return errors.Join(err, cmd.Process.Kill())
	}
	return nil
}

func (p process) alive() (bool, error) {
	f, err := os.Open(string(p))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	defer f.Close()
	err = syscall.Flock(int(f.Fd()), syscall.LOCK_SH|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return true, nil
	}
	return false, err
}

// kill returns when the process and its children are gone.
func (p process) kill(ctx context.Context) error {
	for {
		if alive, err := p.alive(); !alive {
			return err
		}
		// The file is empty for a moment while the process starts.
		text, _ := os.ReadFile(string(p))
		if pid, err := strconv.Atoi(string(text)); err == nil && pid > 1 {
			if err := syscall.Kill(-pid, syscall.SIGKILL); err != nil && !errors.Is(err, syscall.ESRCH) {
				return fmt.Errorf("kill process %d: %w", pid, err)
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(killPoll):
		}
	}
}
