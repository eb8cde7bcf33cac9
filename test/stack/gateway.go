// Package stack runs the real gateway binary, Spark, beeline and Terraform for the acceptance
// suites, the benchmark and the demo. It sees the gateway only from outside, as a user does.
package stack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const (
	startTimeout = time.Minute
	stopTimeout  = time.Minute
	pollInterval = 20 * time.Millisecond
	anyPort      = "127.0.0.1:0"
)

// Options say how to start a gateway. The zero value is `kitsune serve` with no config.
type Options struct {
	// Config is the server's YAML file. If it has no listeners, or no admin.listen, free loopback
	// ports are used.
	Config string
	// Binary is the kitsune to run, if not the one that this tree builds.
	Binary string
	// Env holds further KEY=value pairs for the gateway.
	Env []string
	// NoSpark neither installs nor offers Spark, for tests of the admin API alone.
	NoSpark bool
	// Prepare, if set, fills the data directory before the first start.
	Prepare func(dataDir string) error
	// Connection changes how API reaches the gateway, as TLS requires.
	Connection func(*api.Connection)
}

// Gateway is a `kitsune serve` process with a data directory of its own. Its methods that start and
// stop it must not be called concurrently.
type Gateway struct {
	// Options apply at the next start.
	Options Options

	Dir      string // temporary; holds DataDir, the config and the log
	DataDir  string
	SQL      string // host:port of the first listener
	Endpoint string // URL of the admin API
	Token    string
	API      *api.Client

	admin   string
	process *os.Process
	exited  chan struct{}
	exit    error // set before exited is closed
}

var sparkEnv = sync.OnceValues(func() ([]string, error) {
	return tools.Env(context.Background(), tools.Java, tools.Spark)
})

// Launch starts a gateway and waits until it serves. The caller must Close it. Tests use Start.
func Launch(ctx context.Context, o Options) (*Gateway, error) {
	dir, err := os.MkdirTemp("", "kitsune-")
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	g := &Gateway{Options: o, Dir: dir, DataDir: filepath.Join(dir, "data"), SQL: anyPort, admin: anyPort}
	if o.Prepare != nil {
		if err = os.Mkdir(g.DataDir, 0o700); err == nil {
			err = o.Prepare(g.DataDir)
		}
	}
	if err == nil {
		err = g.Restart(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, g.Close())
	}
	return g, nil
}

func (g *Gateway) command(ctx context.Context) (*exec.Cmd, error) {
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(context.WithoutCancel(ctx), cmp.Or(g.Options.Binary, binary), "serve", "--data-dir", g.DataDir)
	var own struct {
		Listeners []any
		Admin     struct{ Listen string }
	}
	if g.Options.Config != "" {
		path := filepath.Join(g.Dir, "kitsune.yaml")
		if err := os.WriteFile(path, []byte(g.Options.Config), 0o600); err != nil {
			return nil, err
		}
		cmd.Args = append(cmd.Args, "--config", path)
		_ = yaml.Unmarshal([]byte(g.Options.Config), &own) // A bad file is for the gateway to report.
	}
	if own.Listeners == nil {
		cmd.Args = append(cmd.Args, "--listen", g.SQL)
	}
	if own.Admin.Listen == "" {
		cmd.Args = append(cmd.Args, "--admin-listen", g.admin)
	}
	env := []string{"SPARK_HOME="}
	if !g.Options.NoSpark {
		if env, err = sparkEnv(); err != nil {
			return nil, err
		}
	}
	cmd.Dir, cmd.Env, cmd.SysProcAttr = g.Dir, slices.Concat(os.Environ(), env, g.Options.Env), StopWithParent()
	return cmd, nil
}

// readyLine is in either of the log's formats.
var readyLine = regexp.MustCompile(`"kitsune is ready".*\bsql(?:=|":)"?([^\s",]+).*\badmin(?:=|":)"?([^\s"]+).*\n`)

// Restart starts the gateway again on the same data directory and ports, after a Terminate if it
// is still running. If it exits instead of serving, the error holds what it logged.
func (g *Gateway) Restart(ctx context.Context) error {
	if g.running() {
		if err := g.Terminate(); err != nil {
			return err
		}
	}
	cmd, err := g.command(ctx)
	if err != nil {
		return err
	}
	earlier := len(g.Log())
	log, err := os.OpenFile(g.logPath(), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	g.process, g.exited = cmd.Process, make(chan struct{})
	go func() {
		g.exit = cmd.Wait()
		close(g.exited)
	}()

	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for {
		if m := readyLine.FindStringSubmatch(g.Log()[earlier:]); m != nil {
			return g.connect(m[1], m[2])
		}
		select {
		case <-g.exited:
			return fmt.Errorf("the gateway exited instead of serving: %w\n%s", g.exit, g.Log()[earlier:])
		case <-ctx.Done():
			return fmt.Errorf("wait for the gateway: %w\n%s", ctx.Err(), g.Log()[earlier:])
		case <-time.After(pollInterval):
		}
	}
}

func (g *Gateway) connect(sql, admin string) error {
	token, err := os.ReadFile(filepath.Join(g.DataDir, "admin.token"))
	if err != nil {
		return err
	}
	g.SQL, g.admin, g.Token = sql, admin, strings.TrimSpace(string(token))
	conn := api.Connection{Endpoints: []string{"http://" + admin}, Token: g.Token}
	if g.Options.Connection != nil {
		g.Options.Connection(&conn)
	}
	if g.API != nil {
		g.API.Close()
	}
	g.Endpoint = conn.Endpoints[0]
	g.API, err = api.NewClient(conn)
	return err
}

func (g *Gateway) logPath() string { return filepath.Join(g.Dir, "gateway.log") }

// Log returns all that the gateway has written, across restarts.
func (g *Gateway) Log() string {
	text, _ := os.ReadFile(g.logPath())
	return string(text)
}

func (g *Gateway) running() bool {
	select {
	case <-g.exited:
		return false
	default:
		return g.process != nil
	}
}

// PID is the gateway's process id.
func (g *Gateway) PID() int { return g.process.Pid }

// Signal sends a signal and does not wait.
func (g *Gateway) Signal(signal os.Signal) error { return g.process.Signal(signal) }

// Wait waits for the gateway to exit, and fails unless it does so cleanly and within a minute.
func (g *Gateway) Wait() error {
	select {
	case <-g.exited:
		if g.exit != nil {
			return fmt.Errorf("the gateway exited: %w", g.exit)
		}
		return nil
	case <-time.After(stopTimeout):
		g.Kill()
		return fmt.Errorf("the gateway did not exit within %s", stopTimeout)
	}
}

// Terminate sends SIGTERM and waits.
func (g *Gateway) Terminate() error { return errors.Join(g.Signal(syscall.SIGTERM), g.Wait()) }

// Kill is kill -9. Engines are left as they are.
func (g *Gateway) Kill() {
	_ = g.process.Kill() // It fails only if the process has gone.
	<-g.exited
}

// Close stops the gateway and whatever it started, and removes Dir. It is an error if a gateway that
// was asked to stop leaves a process behind.
func (g *Gateway) Close() error {
	var errs []error
	graceful := g.running()
	if graceful {
		errs = append(errs, g.Terminate())
	}
	if g.API != nil {
		g.API.Close()
	}
	left, err := g.killLeftovers()
	if graceful && len(left) > 0 {
		errs = append(errs, fmt.Errorf("the gateway left processes behind: %v", left))
	}
	return errors.Join(append(errs, err, os.RemoveAll(g.Dir))...)
}
