package local

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/local"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// ownEngines is a gateway on which each user gets an engine.
type ownEngines struct{ *stack.Gateway }

const patience = 2 * time.Minute

func startOwnEngines(t *testing.T, o stack.Options, pool api.EnginePool) ownEngines {
	t.Helper()
	g := ownEngines{stack.Start(t, o)}
	require.NoError(t, g.Apply(t.Context(), pool, api.SharePolicy{Name: "everyone", Pool: pool.Name}))
	return g
}

func (g ownEngines) engines(t *testing.T, keep func(api.Engine) bool) []api.Engine {
	t.Helper()
	all, err := g.API.Engines(t.Context(), api.EngineFilter{})
	require.NoError(t, err)
	return slices.DeleteFunc(all, func(e api.Engine) bool { return !keep(e) })
}

func (g ownEngines) engineOf(t *testing.T, owner string) api.Engine {
	t.Helper()
	found := g.engines(t, func(e api.Engine) bool { return e.Owner == owner && !e.Draining })
	require.Len(t, found, 1)
	return found[0]
}

// pid returns the process of an engine, or of the metastore, or 0.
func (g ownEngines) pid(t *testing.T, name string) int {
	t.Helper()
	processes, err := g.Processes()
	require.NoError(t, err)
	for _, p := range processes {
		if strings.Contains(p.Command, "/"+name+"/tmp") {
			return p.PID
		}
	}
	return 0
}

func (g ownEngines) requireGone(t *testing.T, name string) {
	t.Helper()
	require.Eventually(t, func() bool { return g.pid(t, name) == 0 }, patience, 200*time.Millisecond, "%s is still running", name)
}

func (g ownEngines) requireStopped(t *testing.T, id, reason string) {
	t.Helper()
	g.requireGone(t, id)
	require.Eventually(t, func() bool {
		return slices.ContainsFunc(strings.Split(g.Log(), "\n"), func(line string) bool {
			return strings.Contains(line, `"engine stopped" engine=`+id) && strings.Contains(line, reason)
		})
	}, patience, 200*time.Millisecond, "engine %s did not stop because %s", id, reason)
}

func TestEngineFaults(t *testing.T) {
	pool := api.EnginePool{Name: "faults", InitSQL: []string{"CREATE GLOBAL TEMPORARY VIEW ready AS SELECT 42"}, SessionInitSQL: []string{"DECLARE greeting = 'hello'"}}
	g := ownEngines{stack.Start(t, stack.Options{Config: "engines: {probe_timeout: 8s}", Env: []string{"GATEWAY_ONLY=marker-in-environment"}})}
	require.NoError(t, g.Apply(t.Context(), pool, api.SharePolicy{Name: "everyone", Pool: pool.Name, Limits: &api.Limits{StatementTimeout: "1m"}}))
	s := g.Session(t, "alice", nil)
	require.Equal(t, [][]any{{int64(42), "hello"}}, stack.Query(t, s, "SELECT *, greeting FROM global_temp.ready"))
	first := g.engineOf(t, "alice")

	t.Run("SQL cannot reach the gateway's secrets", func(t *testing.T) { g.confined(t, first.ID) })
	t.Run("every port needs credentials", func(t *testing.T) { g.closedPorts(t, first.ID) })

	t.Run("a bad edit leaves the engine serving", func(t *testing.T) {
		broken := pool
		broken.LaunchRetries, broken.SparkConf = new(0), map[string]string{"spark.sql.shuffle.partitions": "4", "spark.memory.fraction": "7"}
		require.NoError(t, g.Apply(t.Context(), broken))
		op := start(t, g.Session(t, "alice", nil), "SELECT 1")
		require.NoError(t, op.Wait(t.Context()))
		log, err := op.Logs(t.Context())
		require.NoError(t, err)
		assert.Regexp(t, `Using running engine `+first.ID+` instead.*spark\.memory\.fraction`, strings.Join(log, " "))

		_, err = g.Session(t, "bob", nil).Query(t.Context(), "SELECT 1")
		require.ErrorContains(t, err, "spark.memory.fraction should be between 0 and 1")
		require.NoError(t, g.Apply(t.Context(), pool))
	})

	t.Run("killed under a session", func(t *testing.T) {
		op := start(t, s, endless)
		_, err := op.Status(t.Context())
		require.NoError(t, err)
		require.NoError(t, syscall.Kill(g.pid(t, first.ID), syscall.SIGKILL))
		require.ErrorContains(t, op.Wait(t.Context()), "its process ended")
		_, err = s.Query(t.Context(), "SELECT 1")
		require.ErrorContains(t, err, "Invalid SessionHandle")
		stack.Query(t, g.Session(t, "alice", nil), "SELECT 1")
		assert.NotEqual(t, first.ID, g.engineOf(t, "alice").ID)
	})

	t.Run("frozen", func(t *testing.T) {
		s, frozen := g.Session(t, "alice", nil), g.engineOf(t, "alice")
		require.NoError(t, g.Apply(t.Context(), api.SharePolicy{Name: "everyone", Pool: pool.Name, Limits: &api.Limits{StatementTimeout: "2s"}}))
		require.NoError(t, syscall.Kill(g.pid(t, frozen.ID), syscall.SIGSTOP))
		_, err := s.Query(t.Context(), "SELECT 1")
		require.ErrorContains(t, err, "statement_timeout of 2s")
		require.NoError(t, g.Apply(t.Context(), api.SharePolicy{Name: "everyone", Pool: pool.Name}))
		stack.Query(t, g.Session(t, "alice", nil), "SELECT 1")
		g.requireStopped(t, frozen.ID, "did not answer")
	})

	t.Run("force-stop with an open session", func(t *testing.T) {
		s, e := g.Session(t, "alice", nil), g.engineOf(t, "alice")
		require.NoError(t, g.API.StopEngine(t.Context(), e.ID))
		assert.Zero(t, g.pid(t, e.ID))
		assert.NoDirExists(t, filepath.Join(g.DataDir, "engines", e.ID))
		_, err := s.Query(t.Context(), "SELECT 1")
		require.ErrorContains(t, err, "an administrator stopped it")
	})
}

func (g ownEngines) confined(t *testing.T, id string) {
	s := g.Session(t, "alice", nil)
	read := func(path string) string {
		rows, err := s.Query(t.Context(), "SELECT * FROM text.`file:"+path+"`")
		return fmt.Sprint(rows, err)
	}
	assert.NoFileExists(t, filepath.Join(g.DataDir, "engines", id, "bootstrap.json"))
	assert.Equal(t, [][]any{{"${env:HOME}"}}, stack.Query(t, s, "SELECT '${env:HOME}'"))
	if cause := local.CanConfine(); cause != nil {
		require.Contains(t, g.Log(), "local engines are not confined")
		return
	}
	environment, err := os.ReadFile(fmt.Sprintf("/proc/%d/environ", g.pid(t, id)))
	require.NoError(t, err)
	assert.NotContains(t, string(environment), "marker-in-environment")

	neighbour := filepath.Join(g.DataDir, "logs", "neighbour")
	require.NoError(t, os.WriteFile(neighbour, []byte("private"), 0o600))
	assert.Contains(t, read(filepath.Join(g.DataDir, "engines", id, "log4j2.properties")), "rootLogger", "its own directory is readable")
	for _, path := range []string{"admin.token", "keyring", "store.db", "logs/neighbour", "metastore/log4j2.properties"} {
		assert.Contains(t, read(filepath.Join(g.DataDir, path)), "FAILED_READ_FILE", path)
	}
	_, err = s.Query(t.Context(), "INSERT OVERWRITE DIRECTORY 'file:"+filepath.Join(g.DataDir, "lib")+"' USING text SELECT 'x'")
	require.Error(t, err)
	jars, err := filepath.Glob(filepath.Join(g.DataDir, "lib", "*.jar"))
	require.NoError(t, err)
	assert.Len(t, jars, 1)
}

func (g ownEngines) closedPorts(t *testing.T, id string) {
	s := g.Session(t, "alice", nil)
	for key, want := range map[string]string{"spark.authenticate": "true", "spark.ui.enabled": "false", "spark.driver.bindAddress": "127.0.0.1"} {
		assert.Equal(t, want, stack.Query(t, s, "SET "+key)[0][1], key)
	}
	store, err := os.ReadFile(filepath.Join(g.DataDir, "store.db"))
	require.NoError(t, err)
	address := engineAddress.FindSubmatch(store)
	require.NotNil(t, address, "engine %s has no address in the store", id)
	dialer := tls.Dialer{Config: &tls.Config{InsecureSkipVerify: true, NextProtos: []string{"h2"}}}
	conn, err := dialer.DialContext(t.Context(), "tcp", string(address[1]))
	if err == nil { // under TLS 1.3 the refusal follows the handshake
		defer conn.Close()
		_, err = conn.Read(make([]byte, 1))
	}
	require.ErrorContains(t, err, "certificate")
}

var engineAddress = regexp.MustCompile(`"address":"(127\.0\.0\.1:\d+)"`)

func TestSparesAndReplacement(t *testing.T) {
	pool := api.EnginePool{Name: "warm", SpareEngines: new(1), MaxEngines: new(1), DriverMemory: "600m"}
	g := startOwnEngines(t, stack.Options{}, pool)
	isReadySpare := func(e api.Engine) bool { return e.Spare && e.State == "idle" }
	require.Eventually(t, func() bool { return len(g.engines(t, isReadySpare)) == 1 }, patience, 200*time.Millisecond)
	spare := g.engines(t, isReadySpare)[0]

	s := g.Session(t, "alice", nil)
	assert.Equal(t, [][]any{{"alice"}}, stack.Query(t, s, "SELECT current_user()"))
	assert.Equal(t, spare.ID, g.engineOf(t, "alice").ID)
	_, err := g.Open(t.Context(), "bob", nil)
	require.ErrorContains(t, err, `pool "warm" has its 1 engines, all in use`)

	// A result stays open on the old engine while the new settings take over.
	var seq sequence
	op := start(t, s, "SELECT id FROM range(3000000)")
	seq.begin(t, op)
	pool.SpareEngines, pool.DriverMemory, pool.EngineIdleTimeout = new(0), "700m", "5s"
	require.NoError(t, g.Apply(t.Context(), pool))
	next := g.Session(t, "alice", nil)
	assert.Equal(t, "700m", stack.Query(t, next, "SET spark.driver.memory")[0][1])
	require.Eventually(t, func() bool { return len(g.engines(t, func(e api.Engine) bool { return e.Draining })) == 1 }, patience, 100*time.Millisecond)
	require.NoError(t, op.Each(t.Context(), seq.visit))
	assert.Equal(t, sequence{next: 3000000}, seq)
	require.NoError(t, s.Close(t.Context()))
	g.requireStopped(t, spare.ID, "settings changed")

	// Probes come more often than the idle timeout, and do not hold it off.
	replacement := g.engineOf(t, "alice")
	require.NoError(t, next.Close(t.Context()))
	g.requireStopped(t, replacement.ID, "engine_idle_timeout of 5s")
}
