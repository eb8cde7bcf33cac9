//go:build linux

// Package kube runs a one-node Kubernetes cluster for the acceptance suite: etcd, the API server,
// the controllers, the scheduler, a kubelet and containerd. All of it, and the tests too, lives in
// namespaces and a cgroup of its own, so it changes nothing on the host and cannot outlive the tests.
package kube

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	// dirVariable names the cluster's directory, and is set only inside its namespaces.
	dirVariable = "KITSUNE_KUBE_DIR"
	cgroupMount = "/sys/fs/cgroup"
)

// Main is a suite's TestMain. It gets all that needs the network, and then runs this program again
// in isolation, where it calls run.
func Main(run func() int) {
	var err error
	if dir := os.Getenv(dirVariable); dir == "" {
		err = outside()
	} else if err = furnish(dir); err == nil {
		os.Exit(run())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func outside() (err error) {
	if os.Geteuid() != 0 {
		return errors.New("a kubelet needs root")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	dir, err := os.MkdirTemp("", "kitsune-kube-")
	if err != nil {
		return err
	}
	defer func() {
		if err == nil {
			err = os.RemoveAll(dir)
		} else {
			err = errors.Join(fmt.Errorf("%w; the cluster's logs are in %s", err, filepath.Join(dir, "log")), os.RemoveAll(filepath.Join(dir, "lib")))
		}
	}()
	env, err := provision(ctx, dir)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = slices.Concat(os.Environ(), env, []string{dirVariable + "=" + dir}), os.Stdout, os.Stderr
	// As the first process of its namespace, it takes all the others with it.
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags: unix.CLONE_NEWNS | unix.CLONE_NEWNET | unix.CLONE_NEWPID | unix.CLONE_NEWCGROUP, Pdeathsig: syscall.SIGKILL,
	}
	return inOwnCgroup(filepath.Base(dir), cmd)
}

// hierarchy is a tree of cgroups, and this process's place in it.
type hierarchy struct{ mount, kind, options, own string }

func hierarchies() ([]hierarchy, error) {
	text, err := os.ReadFile("/proc/self/cgroup")
	lines := strings.Fields(string(text))
	var all []hierarchy
	for _, line := range lines {
		switch parts := strings.SplitN(line, ":", 3); {
		case len(lines) == 1:
			all = append(all, hierarchy{cgroupMount, "cgroup2", "", parts[2]})
		case parts[1] != "":
			all = append(all, hierarchy{filepath.Join(cgroupMount, strings.TrimPrefix(parts[1], "name=")), "cgroup", parts[1], parts[2]})
		}
	}
	return all, err
}

func join(cgroup string) error {
	return os.WriteFile(filepath.Join(cgroup, "cgroup.procs"), []byte(strconv.Itoa(os.Getpid())), 0o600)
}

// inOwnCgroup runs a command in a new cgroup below this process's, and then removes that.
func inOwnCgroup(name string, cmd *exec.Cmd) error {
	all, err := hierarchies()
	for _, h := range all {
		parent := filepath.Join(h.mount, h.own)
		child := filepath.Join(parent, name)
		err = errors.Join(err, os.Mkdir(child, 0o755))
		if h.options == "cpuset" { // a new one has no CPUs, and takes no process
			for _, file := range []string{"cpuset.cpus", "cpuset.mems"} {
				value, readErr := os.ReadFile(filepath.Join(parent, file))
				err = errors.Join(err, readErr, os.WriteFile(filepath.Join(child, file), value, 0o600))
			}
		}
		err = errors.Join(err, join(child))
	}
	if err == nil {
		err = cmd.Run()
	}
	for _, h := range all {
		parent := filepath.Join(h.mount, h.own)
		err = errors.Join(err, join(parent), removeCgroup(filepath.Join(parent, name)))
	}
	return err
}

func removeCgroup(dir string) error {
	entries, err := os.ReadDir(dir)
	for _, entry := range slices.DeleteFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() }) {
		err = errors.Join(err, removeCgroup(filepath.Join(dir, entry.Name())))
	}
	return errors.Join(err, os.Remove(dir))
}

// kernelSettings are those of the whole machine that a kubelet changes unless it finds these values.
var kernelSettings = map[string]string{
	"vm/overcommit_memory": "1", "vm/panic_on_oom": "0", "kernel/panic": "10", "kernel/panic_on_oops": "1",
	"kernel/keys/root_maxkeys": "1000000", "kernel/keys/root_maxbytes": "25000000",
}

// furnish gives the new namespaces their own copy of every path that Kubernetes writes to.
func furnish(dir string) error {
	if os.Getpid() != 1 {
		return fmt.Errorf("%s is for the suite to set", dirVariable)
	}
	// Until this has worked, a mount could reach the host.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make mounts private: %w", err)
	}
	all, err := hierarchies()
	mount := func(source, target, kind string, flags uintptr, options string) {
		if err == nil {
			if err = unix.Mount(source, target, kind, flags, options); err != nil {
				err = fmt.Errorf("mount %s: %w", target, err)
			}
		}
	}
	mount("proc", "/proc", "proc", 0, "")
	err = errors.Join(err, unix.Unmount("/sys", unix.MNT_DETACH))
	mount("sysfs", "/sys", "sysfs", 0, "")
	mount("tmpfs", cgroupMount, "tmpfs", 0, "")
	for _, h := range all {
		err = errors.Join(err, os.MkdirAll(h.mount, 0o755))
		mount("cgroup", h.mount, h.kind, 0, h.options)
	}
	mount("tmpfs", "/run", "tmpfs", 0, "")
	for _, name := range []string{"lib", "log"} {
		err = errors.Join(err, os.MkdirAll(filepath.Join(dir, name), 0o755))
		mount(filepath.Join(dir, name), "/var/"+name, "", unix.MS_BIND, "")
	}
	for name, value := range kernelSettings {
		file := filepath.Join("/run", filepath.Base(name))
		err = errors.Join(err, os.WriteFile(file, []byte(value+"\n"), 0o600))
		mount(file, filepath.Join("/proc/sys", name), "", unix.MS_BIND, "")
	}
	mount("", "/", "", unix.MS_REC|unix.MS_SHARED, "") // among the cluster's own containers
	return err
}
