//go:build linux

package auth

import (
	"bytes"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	install = "apt-get install --no-install-recommends krb5-kdc krb5-admin-server krb5-user libkrb5-dev slapd sasl2-bin libpam-wrapper haproxy"

	patience = 30 * time.Second
	nobody   = 65534
)

// program finds one of the servers' programs, which Debian keeps off an ordinary user's PATH.
func program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + name)
	}
	require.NoError(t, err, "%s is missing; on Debian, run: %s", name, install)
	return path
}

// home is the directory and the environment of one server and its tools.
type home struct {
	dir string
	env []string
}

func newHome(t *testing.T) *home {
	t.Helper()
	dir, err := os.MkdirTemp("", "kitsune-auth-") //nolint:usetesting // t.TempDir is closed to other users, and too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return &home{dir: dir}
}

func (h *home) path(name string) string { return filepath.Join(h.dir, name) }

func (h *home) write(t *testing.T, name, format string, args ...any) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	require.NoError(t, os.WriteFile(h.path(name), fmt.Appendf(nil, format, args...), 0o600))
	return h.path(name)
}

// adopt copies files into the directory, one after another in one file.
func (h *home) adopt(t *testing.T, name string, paths ...string) string {
	t.Helper()
	var all []byte
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		all = append(all, text...)
	}
	return h.write(t, name, "%s", all)
}

// command runs as nobody if the suite runs as root.
func (h *home) command(t *testing.T, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(program(t, name), args...)
	cmd.Dir, cmd.Env = h.dir, h.env
	// Each has its own process group, because saslauthd signals its whole group when it stops.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
		require.NoError(t, filepath.WalkDir(h.dir, func(path string, _ fs.DirEntry, _ error) error { return os.Lchown(path, nobody, nobody) }))
	}
	return cmd
}

func (h *home) run(t *testing.T, input, name string, args ...string) {
	t.Helper()
	cmd := h.command(t, name, args...)
	cmd.Stdin = strings.NewReader(input)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s: %s", name, out)
}

// serve starts a server and waits until it listens at address, a port or the path of a socket. It
// runs until stop or the end of the test.
func (h *home) serve(t *testing.T, address, name string, args ...string) (stop func()) {
	t.Helper()
	var out bytes.Buffer
	cmd := h.command(t, name, args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	require.NoError(t, cmd.Start())
	stop = sync.OnceFunc(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		_ = cmd.Wait()
	})
	t.Cleanup(func() {
		if stop(); t.Failed() {
			t.Logf("%s said:\n%s", name, &out)
		}
	})
	network := "tcp"
	if filepath.IsAbs(address) {
		network = "unix"
	}
	await(t, name+" to listen", func() bool {
		conn, err := net.Dial(network, address)
		return err == nil && conn.Close() == nil
	})
	return stop
}

func await(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(50 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}
