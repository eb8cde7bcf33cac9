package ha

import (
	"context"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/beltran/gohive"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

func (r *trial) drivers(t *testing.T) {
	quorum := strings.Join(r.addresses(), ",")
	url := "jdbc:hive2://" + quorum + "/default;serviceDiscoveryMode=zooKeeper;zooKeeperNamespace=" + r.name
	driver := func(coordinate string) string {
		return get(t, tools.Tool{Name: "jdbc", Want: coordinate, Sources: []tools.Source{tools.MavenOnly(coordinate)}})
	}
	for jars, class := range map[string]string{
		filepath.Join(get(t, tools.Spark), "jars"):                 "org.apache.hive.jdbc.HiveDriver",
		driver("org.apache.hive:hive-jdbc:4.0.1:standalone"):       "org.apache.hive.jdbc.HiveDriver",
		driver("org.apache.kyuubi:kyuubi-hive-jdbc-shaded:1.13.0"): "org.apache.kyuubi.jdbc.KyuubiHiveDriver",
	} {
		out, err := exec.CommandContext(t.Context(), filepath.Join(get(t, tools.JDK), "bin", "java"), "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
			"-cp", filepath.Join(jars, "*"), "testdata/Discover.java", class, url, url+"-http").CombinedOutput()
		assert.NoError(t, err, jars)
		assert.Equal(t, 2, strings.Count(string(out), "user=alice\n"), "%s: %s", jars, out)
	}

	for namespace, mode := range map[string]string{r.name: "binary", r.name + "-http": "http"} {
		configuration := gohive.NewConnectConfiguration()
		configuration.Username, configuration.Password = "alice", "any"
		configuration.ZookeeperNamespace, configuration.TransportMode = namespace, mode
		conn, err := gohive.ConnectZookeeper(quorum, "NONE", configuration)
		require.NoError(t, err)
		cursor := conn.Cursor()
		cursor.Exec(t.Context(), "SELECT current_user() AS name")
		require.NoError(t, cursor.Err)
		assert.Equal(t, map[string]any{"name": "alice"}, cursor.RowMap(t.Context()))
		cursor.Close()
		assert.NoError(t, conn.Close())
	}
}

func (r *trial) sessionLimit(t *testing.T) {
	for _, n := range r.nodes[:2] {
		stack.Query(t, n.Session(t, "dave", nil), "SELECT 1")
	}
	_, err := r.nodes[2].Open(t.Context(), "dave", nil)
	require.ErrorContains(t, err, "max_sessions_per_user")
}

// ownedBy opens a furnished session on a node, whose later calls go through the balancer.
func (r *trial) ownedBy(t *testing.T, n *node) *hs2client.Session {
	s, err := furnish(t.Context(), n.http, r.database)
	require.NoError(t, err)
	require.NoError(t, s.Conn.Close())
	s.Conn, err = hs2client.Dial(t.Context(), r.balancer, hs2client.Options{User: "alice", Transport: hs2client.HTTP, FetchSize: 250})
	require.NoError(t, err)
	return s
}

// intact checks that a session has all that furnish gave it, and closes it.
func (r *trial) intact(t *testing.T, s *hs2client.Session) {
	t.Helper()
	require.NoError(t, (&checksummed{database: r.database}).run(t.Context(), t, s))
	require.NoError(t, s.Close(t.Context()))
}

// kill leaves a node dead until the step ends.
func kill(t *testing.T, n *node) {
	n.Kill()
	t.Cleanup(func() { assert.NoError(t, n.Restart(context.Background())) })
}

func (r *trial) killIdle(t *testing.T) {
	n := r.nodes[0]
	s, binary := r.ownedBy(t, n), n.Session(t, "alice", nil)
	stack.Query(t, binary, "SELECT 1")
	kill(t, n)
	r.intact(t, s)

	_, err := binary.Query(t.Context(), "SELECT 1")
	require.Error(t, err)
	stack.Query(t, r.nodes[1].Session(t, "alice", nil), "SELECT 1")
	r.awaitDiscovery(t, r.nodes[1:]...)
}

// killMidQuery freezes the executor, so that the statement cannot end before its gateway does.
func (r *trial) killMidQuery(t *testing.T) {
	s, executor := r.ownedBy(t, r.nodes[1]), r.processes(t, r.engine(t).ApplicationID, "ExecutorBackend")
	r.signal(t, "-STOP", executor)
	op := func() *hs2client.Operation {
		defer r.signal(t, "-CONT", executor)
		op, err := s.Start(t.Context(), "INSERT INTO held SELECT id FROM numbers")
		require.NoError(t, err)
		running := func() {
			status, err := op.Status(t.Context())
			require.NoError(t, err)
			require.Equal(t, tcli.OperationState_RUNNING, status.GetOperationState(), status.GetErrorMessage())
		}
		running()
		running()
		kill(t, r.nodes[1])
		running()
		return op
	}()
	_, err := op.Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, [][]any{{int64(resultRows), int64(resultRows)}}, stack.Query(t, s, "SELECT count(*), count(DISTINCT id) FROM held"))
	r.intact(t, s)
}

func (r *trial) killMidFetch(t *testing.T) {
	s, query := r.ownedBy(t, r.nodes[2]), checksummed{database: r.database}
	op, err := s.Start(t.Context(), query.sql())
	require.NoError(t, err)
	require.NoError(t, op.Wait(t.Context()))
	batch, err := op.Next(t.Context())
	require.NoError(t, err)
	query.see(batch)
	kill(t, r.nodes[2])
	require.ErrorContains(t, query.finish(t.Context(), t, op), "how many of its rows were received is unknown")
	r.intact(t, s)
}

func (r *trial) killMidLaunch(t *testing.T) {
	cold := func() []api.Engine {
		engines, err := r.nodes[1].API.Engines(t.Context(), api.EngineFilter{Pool: r.database + "-cold"})
		require.NoError(t, err)
		return engines
	}
	r.nodes[0].Session(t, "bob", nil)
	eventually(t, "YARN has the application", func() bool { return len(r.applications(t)) == 2 })

	// The pool's one place is taken, whichever node is asked.
	_, err := r.nodes[1].Open(t.Context(), "carol", nil)
	require.ErrorContains(t, err, "all in use")
	engines := cold()
	require.Len(t, engines, 1)
	require.Equal(t, "bob", engines[0].Owner)
	require.NotContains(t, []string{"idle", "active"}, engines[0].State)

	kill(t, r.nodes[0])
	eventually(t, "the half-launched engine is gone", func() bool { return len(cold()) == 0 && len(r.applications(t)) == 1 })
}

func (r *trial) rollingRestart(t *testing.T) {
	s := r.ownedBy(t, r.nodes[0])
	for i, n := range r.nodes {
		if i == 0 {
			require.NoError(t, kitsune(t, adminToken, "drain", "gateway", n.Endpoint))
			require.NoError(t, n.Wait())
		}
		require.NoError(t, n.Restart(t.Context()))
		r.judge(t, none)
	}
	r.intact(t, s)
}

func (r *trial) loseLeader(t *testing.T) {
	r.leader(t).kill()
	r.leader(t)
	r.judge(t, none)
	r.revive(t)
}

func (r *trial) expireSessions(t *testing.T) {
	before := r.awaitDiscovery(t, r.nodes...)
	for _, n := range r.nodes {
		n.link.expire(t)
	}
	eventually(t, "all nodes registered again", func() bool {
		return !slices.ContainsFunc(r.awaitDiscovery(t, r.nodes...), func(entry string) bool { return slices.Contains(before, entry) })
	})
}

func (r *trial) partitionOne(t *testing.T) {
	s := r.ownedBy(t, r.nodes[0])
	r.nodes[0].link.partitioned.Store(true)
	defer r.cutOff(false)
	r.awaitDiscovery(t, r.nodes[1:]...)
	r.judge(t, none)
	r.intact(t, s)
	r.cutOff(false)
	r.awaitDiscovery(t, r.nodes...)
}

func (r *trial) partitionAll(t *testing.T) {
	s := r.ownedBy(t, r.nodes[0])
	r.cutOff(true)
	defer r.cutOff(false)
	r.awaitDiscovery(t)
	r.judge(t, none)
	r.intact(t, s)
	r.intact(t, r.ownedBy(t, r.nodes[1]))
	_, err := r.nodes[2].API.IssueToken(t.Context(), api.TokenRequest{Name: "late"})
	require.ErrorContains(t, err, "the store is unavailable")
	r.cutOff(false)
	r.awaitDiscovery(t, r.nodes...)
}

func (r *trial) loseEngine(t *testing.T, signal string) {
	s, old := r.ownedBy(t, r.nodes[0]), r.engine(t)
	r.signal(t, signal, r.processes(t, old.ApplicationID, "ApplicationMaster"))
	_, err := s.Query(t.Context(), "SELECT 1")
	require.Error(t, err)
	eventually(t, "its processes are gone", func() bool {
		time.Sleep(time.Second)
		return len(r.processes(t, old.ApplicationID, "")) == 0
	})
}
