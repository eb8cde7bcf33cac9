package local

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

const (
	classList = "classes.lst"
	// A list that has this class is from an engine that has run a Spark job.
	landmarkClass = "org/apache/spark/scheduler/ResultTask"
	listInterval  = 20 * time.Second
)

// classArchives makes a class-data-sharing archive for each runtime, with which a JVM starts
// without parsing and verifying Spark's classes again.
//
// An engine only lists the classes that it loads. A separate JVM builds the archive from the jars,
// so no engine can put code into another.
type classArchives struct {
	l        *Launcher
	ctx      context.Context
	cancel   context.CancelFunc
	workers  sync.WaitGroup
	tried    sync.Map // archives that a build was started for
	building sync.Mutex
}

func newClassArchives(l *Launcher) *classArchives {
	a := &classArchives{l: l}
	a.ctx, a.cancel = context.WithCancel(context.Background())
	a.clean()
	return a
}

func (a *classArchives) builder() process { return process(a.l.path("run", "classes")) }
func (a *classArchives) dir() string      { return a.l.path("lib", "building") }

// clean ends a build, this gateway's or a killed one's. What it cannot remove is only a waste.
func (a *classArchives) clean() {
	ctx, cancel := context.WithTimeout(context.Background(), listInterval)
	defer cancel()
	_ = a.builder().kill(ctx)
	_ = os.RemoveAll(a.dir())
}

func (a *classArchives) close() {
	a.cancel()
	a.workers.Wait()
}

// option returns the JVM option for the engine in dir: to use the archive, or else to list classes for it.
func (a *classArchives) option(runtime spark.Runtime, dir string) string {
	archive := a.pathFor(runtime)
	if _, err := os.Stat(archive); err == nil {
		return "-XX:SharedArchiveFile=" + archive
	}
	a.workers.Go(func() {
		list := a.awaitList(dir)
		if list == nil {
			return
		}
		if _, taken := a.tried.LoadOrStore(archive, true); taken {
			return
		}
		if err := a.build(runtime, list, archive); err != nil && a.ctx.Err() == nil {
			a.l.Log.Warn("cannot archive Spark's classes, so engines start more slowly", "error", err)
		}
	})
	return "-XX:DumpLoadedClassList=" + classList
}

// pathFor names the runtime, and then everything that must not change under an archive.
func (a *classArchives) pathFor(runtime spark.Runtime) string {
	state := []byte(a.l.jar)
	for _, path := range []string{filepath.Join(runtime.JavaHome, "lib", "modules"), filepath.Join(runtime.SparkHome, "jars")} {
		if info, err := os.Stat(path); err == nil {
			state = fmt.Append(state, info.ModTime().UnixNano())
		}
	}
	return a.l.path("lib", fmt.Sprintf("classes-%.6x-%.6x.jsa", sha256.Sum256(fmt.Append(nil, runtime)), sha256.Sum256(state)))
}

// awaitList returns nil if the engine ends before it has done any work.
func (a *classArchives) awaitList(dir string) []byte {
	for {
		select {
		case <-a.ctx.Done():
			return nil
		case <-time.After(listInterval):
		}
		root, err := os.OpenRoot(dir)
		if err != nil {
			return nil
		}
		list, _ := fs.ReadFile(root.FS(), classList)
		_ = root.Close()
		// A source would have the build read classes from elsewhere than the jars.
		if bytes.Contains(list, []byte(landmarkClass)) && !bytes.Contains(list, []byte("source:")) {
			return list[:bytes.LastIndexByte(list, '\n')+1]
		}
	}
}

func (a *classArchives) build(runtime spark.Runtime, list []byte, archive string) error {
	a.building.Lock()
	defer a.building.Unlock()
	defer a.clean()
	dir, log := a.dir(), a.l.path("logs", "classes.log")
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, classList), list, 0o600)); err != nil {
		return err
	}
	cmd, err := a.l.command(runtime, dir, nil, filepath.Join(runtime.JavaHome, "bin", "java"), "-Xshare:dump", "-Xmx1g", "-XX:-UsePerfData",
		"-XX:SharedClassListFile="+classList, "-XX:SharedArchiveFile=new.jsa", "-cp", a.l.classPath(runtime))
	if err != nil {
		return err
	}
	exited := make(chan struct{})
	if err := a.builder().start(cmd, log, func() { close(exited) }); err != nil {
		return err
	}
	select {
	case <-a.ctx.Done():
		return a.ctx.Err()
	case <-exited:
	}
	if !cmd.ProcessState.Success() {
		return fmt.Errorf("%s; see %s", cmd.ProcessState, log)
	}

	outdated, _ := filepath.Glob(archive[:strings.LastIndexByte(archive, '-')] + "-*.jsa")
	for _, old := range outdated {
		_ = os.Remove(old) // engines that have it mapped keep it
	}
	// A JVM does not check an archive's content, so a crash must not leave half of one.
	built, err := os.Open(filepath.Join(dir, "new.jsa"))
	if err != nil {
		return err
	}
	if err := errors.Join(built.Sync(), built.Close()); err != nil {
		return err
	}
	return os.Rename(built.Name(), archive)
}
