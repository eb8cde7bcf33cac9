package ha

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/cluster"
)

const launchLimit = 4 * time.Minute

// harm is the most that a fault may do to the workload.
type harm int

const (
	none     harm = iota
	calls         // those under way may fail, and say so
	sessions      // are lost with their engine
)

// trial is three gateways, Spark on YARN, and a workload that reaches them through a balancer.
type trial struct {
	*fleet
	hadoop   *cluster.Cluster
	balancer string
	admin    *api.Client
	// database is also the name of the workload's pool and the start of the other's, which tells this
	// run's applications from any others.
	database string
	load     *workload
}

// TestFaults starts a stack of its own, unless KITSUNE_STACK names the directory of one from `make stack`.
func TestFaults(t *testing.T) {
	r := startTrial(t)
	for _, step := range []struct {
		name    string
		allowed harm
		run     func(*testing.T)
	}{
		{"drivers find a node", none, r.drivers},
		{"a session limit holds across nodes", none, r.sessionLimit},
		{"an operator stops work on another node", none, r.operator},
		{"an idle gateway is killed", calls, r.killIdle},
		{"a gateway is killed mid-query", calls, r.killMidQuery},
		{"a gateway is killed mid-fetch", calls, r.killMidFetch},
		{"a gateway is killed mid-launch", calls, r.killMidLaunch},
		{"a rolling restart", none, r.rollingRestart},
		{"ZooKeeper loses its leader", none, r.loseLeader},
		{"ZooKeeper sessions expire", none, r.expireSessions},
		{"one gateway is cut off from ZooKeeper", none, r.partitionOne},
		{"all gateways are cut off from ZooKeeper", none, r.partitionAll},
		{"the engine is killed", sessions, func(t *testing.T) { r.loseEngine(t, "-KILL") }},
		{"the engine freezes", sessions, func(t *testing.T) { r.loseEngine(t, "-STOP") }},
	} {
		t.Run(step.name, func(t *testing.T) {
			before := r.engine(t)
			step.run(t)
			r.judge(t, step.allowed)
			assert.Equal(t, step.allowed == sessions, before.ID != r.engine(t).ID, "whether the engine was replaced")
		})
	}
	r.load.stop()
	r.load.audit(t, r.nodes[0].Session(t, "alice", nil), r.nodes)

	require.Len(t, r.applications(t), 1, "only the workload's engine is left")
	r.destroy(t)
}

func startTrial(t *testing.T) *trial {
	r := &trial{database: "ha" + strings.ToLower(rand.Text()[:8])}
	var err error
	if dir := os.Getenv("KITSUNE_STACK"); dir != "" {
		r.hadoop, err = cluster.Attach(dir)
		require.NoError(t, err)
	} else {
		r.hadoop, err = cluster.Start(t.Context())
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, r.hadoop.Close(t.Failed())) })
	}
	conf := filepath.Join(r.hadoop.Dir, "conf")
	r.fleet = &fleet{ensemble: zooKeeper(t), name: r.database, key: newKey(), spark: true}
	r.extra = "engines: {probe_timeout: 20s, lease: 1m}\n" + hadoop(filepath.Join(conf, "hadoop"), filepath.Join(r.hadoop.Dir, "keys", "kitsune", "keytab"),
		filepath.Join(conf, "krb5.conf"), "http://"+r.hadoop.Address("rm1"), "http://"+r.hadoop.Address("rm2"))
	r.start(t, 3)
	r.balancer, r.admin = balance(t, r.nodes), r.client(t, adminToken, r.nodes...)

	pool := api.EnginePool{
		Name: r.database, Cluster: "hadoop", MaxEngines: new(1), DriverMemory: "768m", ExecutorMemory: "512m", ExecutorCores: new(2), MaxExecutors: new(1),
		LaunchTimeout: launchLimit.String(), SparkConf: map[string]string{
			"spark.dynamicAllocation.minExecutors": "1",
			"spark.driver.extraJavaOptions":        "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
			"spark.executor.extraJavaOptions":      "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
		},
	}
	cold := pool
	cold.Name += "-cold"
	everyone := api.SharePolicy{Name: "everyone", Priority: new(200), Pool: pool.Name, ShareLevel: api.LevelServer, RunAs: "svc-analysts"}
	limited := everyone
	limited.Name, limited.Priority, limited.Match, limited.Limits = "limited", nil, &api.Match{Users: []string{"dave"}}, &api.Limits{MaxSessionsPerUser: new(2)}
	require.NoError(t, r.nodes[0].Apply(t.Context(), pool, cold, everyone, limited,
		api.SharePolicy{Name: "own", Pool: cold.Name, Match: &api.Match{Users: []string{"bob", "carol"}}},
		api.ConfigAllowlist{Name: "zone", Settings: map[string]api.SettingRule{"spark.sql.session.timeZone": {}}}))

	// Sessions on all nodes ask for the engine at once, and get the same one.
	var first []*hs2client.Session
	for _, n := range r.nodes {
		_, err = n.API.Route(t.Context(), api.RouteRequest{User: "alice"}) // brings the node up to date
		require.NoError(t, err)
		first = append(first, n.Session(t, "alice", nil))
	}
	for i, sql := range []string{"CREATE DATABASE @", "CREATE TABLE @.ledger (id BIGINT) USING parquet", "CREATE TABLE @.held (id BIGINT) USING parquet"} {
		stack.Query(t, first[i], strings.ReplaceAll(sql, "@", r.database))
		require.NoError(t, first[i].Close(t.Context()))
	}
	require.Len(t, r.applications(t), 1)
	r.load = startWorkload(t, r.balancer, r.database, r.admin)
	r.judge(t, none)
	return r
}

// judge waits until the workload has recovered, and checks what it suffered.
func (r *trial) judge(t *testing.T, allowed harm) {
	t.Helper()
	failures, lost := r.load.settle(t)
	for _, err := range failures {
		t.Logf("the workload saw: %.300s", err)
		assert.NotRegexp(t, "^the engine did not answer", err.Error(), "a lost statement says why, and that it may have taken effect")
		if allowed == calls {
			// The last is a statement that its node had not yet sent to the engine.
			assert.Regexp(t, "the balancer got no answer|is unknown|Invalid OperationHandle", err.Error())
		}
	}
	if allowed == none {
		assert.Empty(t, failures, "failed statements")
	}
	if allowed != sessions {
		assert.Zero(t, lost, "lost sessions")
	}
}

// engine returns the workload's.
func (r *trial) engine(t *testing.T) api.Engine {
	t.Helper()
	engines, err := r.admin.Engines(t.Context(), api.EngineFilter{Pool: r.database})
	require.NoError(t, err)
	require.Len(t, engines, 1)
	return engines[0]
}

type application struct{ ID, Name string }

// applications returns those of this run that YARN has not ended.
func (r *trial) applications(t *testing.T) []application {
	var reply struct{ Apps struct{ App []application } }
	require.NoError(t, r.hadoop.YARN(t.Context(), "/apps?states=NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING", &reply))
	time.Sleep(pace) // each question starts several processes, and callers poll
	return slices.DeleteFunc(reply.Apps.App, func(a application) bool { return !strings.Contains(a.Name, r.database) })
}

// processes returns the ids, in the NodeManager's container, of an application's JVMs with a main class.
func (r *trial) processes(t *testing.T, applicationID, class string) (pids []string) {
	out, err := r.hadoop.Exec(t.Context(), "nodemanager", "ps", "-A", "-ww", "-o", "pid=,comm=,args=")
	require.NoError(t, err)
	for line := range strings.Lines(out) {
		if fields := strings.Fields(line); fields[1] == "java" && strings.Contains(line, applicationID) && strings.Contains(line, class) {
			pids = append(pids, fields[0])
		}
	}
	return pids
}

func (r *trial) signal(t *testing.T, signal string, pids []string) {
	require.NotEmpty(t, pids)
	_, err := r.hadoop.Exec(t.Context(), "nodemanager", append([]string{"kill", signal}, pids...)...)
	require.NoError(t, err)
}

func (r *trial) destroy(t *testing.T) {
	last := r.engine(t)
	for _, name := range []string{"everyone", "limited"} {
		require.NoError(t, api.For[api.SharePolicy](r.admin).Delete(t.Context(), name, ""))
	}
	require.NoError(t, api.For[api.EnginePool](r.admin).Delete(t.Context(), r.database, ""))
	eventually(t, "no engine is left", func() bool { return len(r.applications(t))+len(r.processes(t, last.ApplicationID, "")) == 0 })
}
