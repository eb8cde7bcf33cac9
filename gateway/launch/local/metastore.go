package local

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark/agent"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/safefile"
)

const (
	metastoreStartLimit = 2 * time.Minute
	metastoreStopLimit  = 10 * time.Second
)

// metastore is a Hive metastore on embedded Derby, in a JVM that ends with the gateway.
//
// The gateway holds its address and forwards to it. So engines can start before it does, it can
// be started again after a crash, and engines that outlive a gateway find it where it was.
type metastore struct {
	l        *Launcher
	listener net.Listener
	ctx      context.Context
	cancel   context.CancelFunc
	workers  sync.WaitGroup

	mu  sync.Mutex
	jvm *metastoreJVM // the latest
}

type metastoreJVM struct {
	started, exited chan struct{}
	address         string
	err             error
}

func openMetastore(l *Launcher) (*metastore, error) {
	m := &metastore{l: l}
	m.ctx, m.cancel = context.WithCancel(context.Background())
	saved := l.path("metastore.address")
	var config net.ListenConfig
	last, _ := os.ReadFile(saved)
	_, port, err := net.SplitHostPort(string(last))
	if err == nil {
		m.listener, err = config.Listen(m.ctx, "tcp", "127.0.0.1:"+port)
	}
	if err != nil {
		if m.listener, err = config.Listen(m.ctx, "tcp", "127.0.0.1:0"); err != nil {
			return nil, fmt.Errorf("listen for the local metastore: %w", err)
		}
		if err = safefile.Write(saved, []byte(m.address())); err != nil {
			return nil, errors.Join(err, m.listener.Close())
		}
	}
	m.workers.Go(m.accept)
	return m, nil
}

func (m *metastore) address() string { return m.listener.Addr().String() }

func (m *metastore) close() error {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	err := m.listener.Close()
	m.workers.Wait()
	return err
}

func (m *metastore) accept() {
	for m.ctx.Err() == nil {
		conn, err := m.listener.Accept()
		if err != nil {
			time.Sleep(killPoll)
			continue
		}
		m.workers.Go(func() { m.forward(conn) })
	}
}

func (m *metastore) forward(engine net.Conn) {
	defer engine.Close()
	jvm := m.warm()
	select {
	case <-jvm.started:
	case <-m.ctx.Done():
		return
	}
	if jvm.err != nil {
		return
	}
	var dialer net.Dialer
	server, err := dialer.DialContext(m.ctx, "tcp", jvm.address)
	if err != nil {
		return
	}
	defer context.AfterFunc(m.ctx, func() { _ = engine.Close() })()
	m.workers.Go(func() {
		defer server.Close()
		_, _ = io.Copy(server, engine)
	})
	_, _ = io.Copy(engine, server)
}

// warm returns the JVM that is running or starting, and starts one if there is none.
func (m *metastore) warm() *metastoreJVM {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.jvm != nil {
		select {
		case <-m.jvm.exited:
		default:
			return m.jvm
		}
	}
	jvm := &metastoreJVM{started: make(chan struct{}), exited: make(chan struct{})}
	if m.ctx.Err() != nil {
		return jvm
	}
	m.jvm = jvm
	m.workers.Go(func() {
		defer close(jvm.exited)
		err := m.run(jvm)
		if jvm.address == "" {
			jvm.err = err
			close(jvm.started)
		}
		if m.ctx.Err() == nil {
			m.l.Log.Error("the local metastore is down; it is started again when an engine needs it", "error", err)
		}
	})
	return jvm
}

// run returns when the JVM has ended, with the reason.
func (m *metastore) run(jvm *metastoreJVM) error {
	runtime, err := m.l.Runtime("default")
	if err != nil {
		return err
	}
	dir, logPath := m.l.path("metastore"), m.l.path("logs", "metastore.log")
	// A gateway that was killed leaves a JVM that takes a moment to let go of the database.
	lock, err := os.OpenFile(m.l.path("metastore.lock"), os.O_RDONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer lock.Close()
	log, err := os.Create(logPath)
	if err != nil {
		return err
	}
	defer log.Close()
	if err := errors.Join(syscall.Flock(int(lock.Fd()), syscall.LOCK_EX), m.discardUnfinished(),
		os.MkdirAll(filepath.Join(dir, "tmp"), 0o700), os.WriteFile(filepath.Join(dir, "log4j2.properties"), []byte(submit.LogSettings), 0o600)); err != nil {
		return err
	}

	cmd, err := m.l.command(runtime, dir, nil, slices.Concat([]string{filepath.Join(runtime.JavaHome, "bin", "java")}, javaOptions(dir), []string{
		"-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:+ExitOnOutOfMemoryError",
		"-Djavax.jdo.option.ConnectionURL=jdbc:derby:db;create=true",
		"-Ddatanucleus.schema.autoCreateAll=true",
		"-Ddatanucleus.connectionPoolingType=DBCP", // Spark lacks Hive's default, without which dropping a schema fails
		"-Dhive.metastore.schema.verification=false",
		"-Dhive.metastore.warehouse.dir=" + m.l.warehouseURL(),
		"-cp", m.l.classPath(runtime),
		agent.MetastoreMain,
	})...)
	if err != nil {
		return err
	}
	cmd.Stderr, cmd.ExtraFiles, cmd.SysProcAttr = log, []*os.File{lock}, &syscall.SysProcAttr{Setsid: true}
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return err
	}
	kill := time.AfterFunc(metastoreStartLimit, func() { _ = cmd.Process.Kill() })
	defer kill.Stop()
	defer context.AfterFunc(m.ctx, func() {
		_ = stdin.Close()
		kill.Reset(metastoreStopLimit)
	})()

	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		if port, err := strconv.Atoi(strings.TrimSpace(lines.Text())); err == nil && jvm.address == "" && m.markFinished() == nil {
			kill.Stop()
			jvm.address = net.JoinHostPort("127.0.0.1", strconv.Itoa(port))
			close(jvm.started)
		}
	}
	_ = cmd.Wait()
	return fmt.Errorf("%s: %s (see %s)", cmd.ProcessState, submit.CauseIn(logPath), logPath)
}

// Derby cannot open a database whose creation was cut short. A marker, made before the database
// and removed before its first client, tells such a one from a real one.
func (m *metastore) discardUnfinished() error {
	db, marker := m.l.path("metastore", "db"), m.l.path("metastore.creating")
	if _, err := os.Stat(marker); err == nil {
		return os.RemoveAll(db)
	}
	if _, err := os.Stat(db); errors.Is(err, os.ErrNotExist) {
		return safefile.Write(marker, nil)
	}
	return nil
}

func (m *metastore) markFinished() error {
	if err := os.RemoveAll(m.l.path("metastore.creating")); err != nil {
		return err
	}
	// This syncs the directory, so that the marker cannot come back after a power cut.
	return safefile.Write(m.l.path("metastore.address"), []byte(m.address()))
}
