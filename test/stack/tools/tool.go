// Package tools finds the programs and libraries that development needs, and installs pinned
// versions into the user's cache where the machine has none. It needs no root and changes nothing
// outside that cache. A suite declares further tools as Tool values in its own files.
package tools

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Tool is something that lives in one directory. Programs are in its bin.
type Tool struct {
	Name string
	// Want says what to install by hand, such as "Java 17 or 21".
	Want string
	// HomeVariable is the environment variable that names the directory, if there is one.
	HomeVariable string
	// Find returns the directory of a suitable copy that the machine has, or "". It may be nil.
	Find func(context.Context) string
	// Sources are tried in order, skipping those whose installer the machine lacks.
	Sources []Source
}

// Get returns the tool's directory, installing it first if need be. It is safe to call from several
// processes at once, and an install that was interrupted starts again from nothing.
func (t Tool) Get(ctx context.Context) (string, error) {
	if t.Find != nil {
		if dir := t.Find(ctx); dir != "" {
			return dir, nil
		}
	}
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	for _, s := range t.Sources {
		if dir := t.dir(cache, s); complete(dir) {
			return filepath.Join(dir, s.home), nil
		}
	}
	var installers []string
	var failures []error
	for _, s := range t.Sources {
		installers = append(installers, s.installer)
		if s.probe != nil && exec.CommandContext(ctx, s.probe[0], s.probe[1:]...).Run() != nil {
			continue
		}
		dir := t.dir(cache, s)
		if err = t.install(ctx, s, dir); err == nil {
			return filepath.Join(dir, s.home), nil
		}
		failures = append(failures, fmt.Errorf("install %s with %s: %w", t.Name, s.installer, err))
	}
	want := t.Want
	if want == "" {
		want = t.Name
	}
	if failures != nil {
		return "", errors.Join(append(failures, fmt.Errorf("install %s yourself, or try again", want))...)
	}
	return "", fmt.Errorf("%s is missing: install %s, or install %s so that it can be fetched", t.Name, want, strings.Join(installers, " or "))
}

// Env gets the tools and returns the variables that make programs use them: PATH, and their homes.
func Env(ctx context.Context, tools ...Tool) ([]string, error) {
	var env, path []string
	for _, t := range tools {
		dir, err := t.Get(ctx)
		if err != nil {
			return nil, err
		}
		if t.HomeVariable != "" {
			env = append(env, t.HomeVariable+"="+dir)
		}
		// A tool that was found on PATH adds nothing, so /usr/bin never jumps ahead of the user's own.
		if found, _ := exec.LookPath(t.Name); filepath.Dir(filepath.Dir(found)) != dir {
			path = append(path, filepath.Join(dir, "bin"))
		}
	}
	return append(env, "PATH="+strings.Join(append(path, os.Getenv("PATH")), string(os.PathListSeparator))), nil
}

func cacheDir() (string, error) {
	if dir := os.Getenv("KITSUNE_TOOLS"); dir != "" {
		return filepath.Abs(dir)
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a directory for tools; set KITSUNE_TOOLS to one: %w", err)
	}
	return filepath.Join(dir, "kitsune"), nil
}

// dir changes with the pinned versions, so branches that pin different ones do not disturb each other.
func (t Tool) dir(cache string, s Source) string {
	sum := sha256.Sum256([]byte(strings.Join(s.packages, " ")))
	return filepath.Join(cache, fmt.Sprintf("%s-%s-%x", t.Name, s.installer, sum[:4]))
}

const completeMark = ".complete"

func complete(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, completeMark))
	return err == nil
}

// install works in place and marks the end, since a conda prefix cannot be moved.
func (t Tool) install(ctx context.Context, s Source, dir string) error {
	lock, err := Lock(ctx, dir+".lock")
	if err != nil {
		return err
	}
	defer lock.Close()
	if complete(dir) {
		return nil
	}
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "==> Installing %s with %s into %s\n", strings.Join(s.packages, " "), s.installer, dir)
	cmd, err := s.command(ctx, dir)
	if err != nil {
		return err
	}
	// The installer shares the lock, so that it still holds if this process is killed first.
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = os.Stderr, os.Stderr, []*os.File{lock}
	if err := cmd.Run(); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, s.home)); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, completeMark), nil, 0o600)
}

// Lock takes a lock that other processes respect, and holds it until the file is closed.
func Lock(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	for waited := false; ; waited = true {
		if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
			return file, nil
		}
		if !errors.Is(err, unix.EWOULDBLOCK) || ctx.Err() != nil {
			return nil, errors.Join(fmt.Errorf("lock %s: %w", path, err), ctx.Err(), file.Close())
		}
		if !waited {
			fmt.Fprintf(os.Stderr, "==> Waiting for another process to release %s\n", path)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// Program gets the tool and returns the path of one of its programs.
func (t Tool) Program(ctx context.Context, name string) (string, error) {
	dir, err := t.Get(ctx)
	if err != nil {
		return "", err
	}
	if path, err := exec.LookPath(filepath.Join(dir, "bin", name)); err == nil {
		return path, nil
	}
	return exec.LookPath(name) // A version manager's shim is on PATH but in no bin.
}
