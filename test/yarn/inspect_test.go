//go:build linux

package yarn

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/cluster"
)

// inspection has an engine of its own, which it kills.
func (s *suite) inspection(ctx context.Context, t *testing.T) {
	const name, secret = "inspected", "correct-horse-battery"
	g := s.gateway
	pool, _, err := api.For[api.EnginePool](g.API).Get(ctx, "personal")
	require.NoError(t, err)
	pool.Name, pool.MaxExecutors = name, new(1)
	pool.SecretSparkConf, pool.SecretSparkConfVersion = map[string]string{"spark.hadoop.example.motto": secret}, new(1)
	require.NoError(t, g.Apply(ctx, pool, api.SharePolicy{Name: name, Pool: name, Priority: new(1), Match: &api.Match{Profiles: []string{name}}}))
	defer func() {
		assert.NoError(t, api.For[api.SharePolicy](g.API).Delete(ctx, name, ""))
		assert.NoError(t, api.For[api.EnginePool](g.API).Delete(ctx, name, ""))
	}()
	bob := s.session(ctx, t, "bob", map[string]string{"kyuubi.session.conf.profile": name})
	stack.Query(t, bob, "SELECT sum(id) AS inspected FROM range(100)")
	engines, err := g.API.Engines(ctx, api.EngineFilter{Pool: name})
	require.NoError(t, err)
	require.Len(t, engines, 1)
	id, app := engines[0].ID, engines[0].ApplicationID
	driver := s.driver(ctx, t, app)

	ports := s.listening(ctx, t, driver)
	require.NotEmpty(t, ports)
	jobs := g.SparkPage(t, id, "jobs/")
	assert.Contains(t, jobs, "AS inspected")
	assert.Contains(t, jobs, `href="./../stages/"`, "links do not go through YARN's proxy")
	assert.NotContains(t, jobs, "/logs/")
	assert.Contains(t, g.SparkPage(t, id, "api/v1/applications/"+app+"/allexecutors"), `"id" : "1"`)
	environment := g.SparkPage(t, id, "environment/")
	assert.Contains(t, environment, "spark.hadoop.example.motto")
	assert.NotContains(t, environment, secret)
	assert.Equal(t, ports, s.listening(ctx, t, driver), "the UI has no port")

	_, err = bob.Query(ctx, "INSERT OVERWRITE DIRECTORY '"+cluster.Vault+"/bob' USING parquet SELECT 1 AS n")
	assert.ErrorContains(t, err, "[layer: encryption keys]")

	_, err = bob.Query(ctx, "SELECT raise_error('quoted: "+secret+"') FROM range(1)")
	require.Error(t, err)
	checkLog := func() {
		log, err := g.API.EngineLog(ctx, id, 10_000)
		require.NoError(t, err)
		assert.Contains(t, log.Text, "quoted: (secret)")
		assert.NotContains(t, log.Text, secret)
		assert.Contains(t, log.Note, "`yarn logs -applicationId "+app+" -appOwner bob`")
	}
	checkLog()
	_, err = s.Exec(ctx, "nodemanager", "kill", "-KILL", driver)
	require.NoError(t, err)
	s.awaitEnd(ctx, t, func(a application) bool { return a.ID == app })
	eventually(t, func(c *assert.CollectT) {
		stopped, _ := g.API.Engines(ctx, api.EngineFilter{Pool: name, State: "stopped"})
		assert.Len(c, stopped, 1)
	})
	checkLog()
}

// driver returns the process id of an application's driver in the NodeManager's container.
func (s *suite) driver(ctx context.Context, t *testing.T, app string) string {
	out, err := s.Exec(ctx, "nodemanager", "ps", "-ww", "-C", "java", "-o", "pid=,args=")
	require.NoError(t, err)
	for line := range strings.Lines(out) {
		if strings.Contains(line, app) && strings.Contains(line, "ApplicationMaster") {
			return strings.Fields(line)[0]
		}
	}
	require.FailNow(t, "no driver", out)
	return ""
}

// listening returns the TCP addresses on which a process there listens, as the kernel lists them.
func (s *suite) listening(ctx context.Context, t *testing.T, pid string) (addresses []string) {
	const local, state, inode, listen = 1, 3, 9, "0A"
	open, _ := s.Exec(ctx, "nodemanager", "find", "/proc/"+pid+"/fd", "-ignore_readdir_race", "-printf", "%l\n")
	table, err := s.Exec(ctx, "nodemanager", "cat", "/proc/net/tcp", "/proc/net/tcp6")
	require.NoError(t, err)
	for line := range strings.Lines(table) {
		if f := strings.Fields(line); len(f) > inode && f[state] == listen && strings.Contains(open, "socket:["+f[inode]+"]") {
			addresses = append(addresses, f[local])
		}
	}
	return addresses
}
