//go:build linux

package yarn

import (
	"context"
	"encoding/json"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/cluster"
)

const (
	patience = 2 * time.Minute
	// stepLimit makes a step that hangs fail while there is still time to keep the logs.
	stepLimit = 5 * time.Minute
)

// suite is one stack and one gateway. An engine takes long to start, so the steps share them.
type suite struct {
	*cluster.Cluster
	gateway   *stack.Gateway
	workspace string
	since     time.Time // applications from before are an earlier run's
}

// TestYARN starts a stack of its own, unless KITSUNE_STACK names the directory of one from `make stack`.
func TestYARN(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s := start(ctx, t)
	for _, step := range []struct {
		name string
		run  func(context.Context, *testing.T)
	}{
		{"two users get two applications", s.twoUsers},
		{"a file belongs to its writer", s.fileOwnership},
		{"the keytab is not shipped", s.keytabStaysHome},
		{"a forbidden queue is refused before submission", s.forbiddenQueue},
		{"each failed launch has its own error", s.failedLaunches},
		{"a group shares an engine, which ends as succeeded and leaves its logs", s.group},
		{"an operator inspects an engine", s.inspection},
		{"a large ORDER BY streams in order", s.orderBy},
		{"an executor is killed mid-fetch", s.executorLoss},
		{"an engine outlives its first tokens", s.tokens},
		{"the standby ResourceManager takes over", s.failover},
		{"a restarted gateway adopts engines and reaps strays", s.restart},
		{"a changed mapping moves the next session", s.changedMapping},
		{"a launch times out in a full queue", s.launchTimeout},
		{"destroy leaves nothing running", s.destroy},
		{"the death of the gateway leaves nothing running", s.gatewayDeath},
	} {
		require.NoError(t, ctx.Err())
		t.Run(step.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(ctx, stepLimit)
			defer cancel()
			step.run(ctx, t)
		})
	}
}

func start(ctx context.Context, t *testing.T) *suite {
	t.Helper()
	s := &suite{workspace: t.TempDir(), since: time.Now()}
	var err error
	if dir := os.Getenv("KITSUNE_STACK"); dir != "" {
		s.Cluster, err = cluster.Attach(dir)
		require.NoError(t, err)
	} else {
		s.Cluster, err = cluster.Start(ctx)
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, s.Close(t.Failed())) })
	}
	s.gateway, err = s.StartGateway(ctx)
	require.NoError(t, err)
	t.Cleanup(s.gateway.API.Close)
	root, err := stack.Root()
	require.NoError(t, err)
	require.NoError(t, os.CopyFS(s.workspace, os.DirFS(filepath.Join(root, "examples", "yarn"))))
	s.terraform(ctx, t, "init")
	s.terraform(ctx, t, "apply", "-auto-approve")
	return s
}

func (s *suite) terraform(ctx context.Context, t *testing.T, args ...string) {
	t.Helper()
	_, err := s.gateway.Terraform(ctx, s.workspace, args...)
	require.NoError(t, err)
}

func (s *suite) beeline(ctx context.Context, t *testing.T, user, urlSuffix string, statements ...string) []string {
	t.Helper()
	rows, err := s.Beeline(ctx, user, urlSuffix, statements...)
	require.NoError(t, err)
	return rows
}

// session logs in by password, for steps that need more control than beeline gives.
func (s *suite) session(ctx context.Context, t *testing.T, user string, config map[string]string) *hs2client.Session {
	t.Helper()
	session, err := hs2client.Open(ctx, s.gateway.SQL, hs2client.Options{User: user, Password: user + "-pw", Config: config})
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Conn.Close() })
	return session
}

type application struct {
	ID, User, Name, Queue, State, FinalStatus, ApplicationTags string
	StartedTime                                                int64
}

func (a application) live() bool { return a.FinalStatus == "UNDEFINED" }

// applications returns those that the ResourceManager has had in this run, oldest first.
func (s *suite) applications(ctx context.Context, t require.TestingT, keep func(application) bool) []application {
	var reply struct{ Apps struct{ App []application } }
	require.NoError(t, s.YARN(ctx, "/apps", &reply))
	slices.SortFunc(reply.Apps.App, func(a, b application) int { return strings.Compare(a.ID, b.ID) })
	return slices.DeleteFunc(reply.Apps.App, func(a application) bool { return a.StartedTime < s.since.UnixMilli() || !keep(a) })
}

// only returns a user's one live application.
func (s *suite) only(ctx context.Context, t *testing.T, user string) application {
	t.Helper()
	apps := s.applications(ctx, t, func(a application) bool { return a.live() && a.User == user })
	require.Len(t, apps, 1)
	return apps[0]
}

// awaitEnd waits until no application that matches is live, and returns them all.
func (s *suite) awaitEnd(ctx context.Context, t *testing.T, keep func(application) bool) (apps []application) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		apps = s.applications(ctx, c, keep)
		require.NotEmpty(c, apps)
		for _, app := range apps {
			assert.Contains(c, []string{"FINISHED", "FAILED", "KILLED"}, app.State, app.Name)
		}
	})
	return apps
}

func every(application) bool { return true }

func eventually(t *testing.T, condition func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, condition, patience, time.Second)
}

type file struct{ PathSuffix, Owner string }

func (s *suite) list(ctx context.Context, t require.TestingT, dir string) []file {
	body, err := s.HDFS(ctx, "GET", dir+"?op=LISTSTATUS")
	require.NoError(t, err)
	var reply struct{ FileStatuses struct{ FileStatus []file } }
	require.NoError(t, json.Unmarshal([]byte(body), &reply))
	return reply.FileStatuses.FileStatus
}

// executors returns the process ids of an application's executors in the NodeManager's container.
func (s *suite) executors(ctx context.Context, t require.TestingT, app application) (pids []string) {
	out, err := s.Exec(ctx, "nodemanager", "ps", "-ww", "-C", "java", "-o", "pid=,args=")
	require.NoError(t, err)
	for line := range strings.Lines(out) {
		if strings.Contains(line, "--app-id "+app.ID) {
			pids = append(pids, strings.Fields(line)[0])
		}
	}
	return pids
}

func (s *suite) killExecutors(ctx context.Context, t *testing.T, pids []string) {
	t.Helper()
	for _, pid := range pids {
		_, _ = s.Exec(ctx, "nodemanager", "kill", "-KILL", pid) // Spark may have let it go already
	}
}
