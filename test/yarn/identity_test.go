//go:build linux

package yarn

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/cluster"
)

func (s *suite) twoUsers(ctx context.Context, t *testing.T) {
	queues := map[string]string{"alice": "root.analytics", "bob": "root.etl"}
	var clients sync.WaitGroup
	for user := range queues {
		clients.Go(func() {
			rows, err := s.Beeline(ctx, user, "", "SELECT current_user(), sum(id) FROM range(100)")
			assert.NoError(t, err)
			assert.Equal(t, []string{user + "\t4950"}, rows)
		})
	}
	clients.Wait()

	assert.Len(t, s.applications(ctx, t, every), 2)
	for user, queue := range queues {
		app := s.only(ctx, t, user)
		assert.Equal(t, queue, app.Queue)
		assert.Contains(t, app.Name, "kitsune personal "+user)
		assert.Subset(t, strings.Split(app.ApplicationTags, ","), []string{"service=sql", "cost_centre=4711"})
		for _, staged := range s.list(ctx, t, "/user/"+user+"/.sparkStaging/"+app.ID) {
			assert.Regexp(t, `^(__spark_conf__|kitsune-)`, staged.PathSuffix, "Spark's jars are not uploaded for each launch")
		}
	}
	assert.Len(t, s.list(ctx, t, "/kitsune/lib"), 1)

	executors, err := s.Exec(ctx, "nodemanager", "ps", "-ww", "-C", "java", "-o", "args=")
	require.NoError(t, err)
	assert.Contains(t, executors, "-Dspark.authenticate=true")
	assert.Contains(t, executors, "-Dspark.network.crypto.enabled=true")
}

func (s *suite) fileOwnership(ctx context.Context, t *testing.T) {
	const read = "SELECT * FROM parquet.`/user/alice/notes`"
	assert.Equal(t, []string{"private"},
		s.beeline(ctx, t, "alice", "", "INSERT OVERWRITE DIRECTORY '/user/alice/notes' USING parquet SELECT 'private' AS note", read))
	files := s.list(ctx, t, "/user/alice/notes")
	require.NotEmpty(t, files)
	for _, f := range files {
		assert.Equal(t, "alice", f.Owner, f.PathSuffix)
	}
	_, err := s.Beeline(ctx, "bob", "", read)
	assert.ErrorContains(t, err, "Permission denied: user=bob")
}

func (s *suite) keytabStaysHome(ctx context.Context, t *testing.T) {
	keytab, err := os.ReadFile(filepath.Join(s.Dir, "keys", "kitsune", "keytab"))
	require.NoError(t, err)
	shipped, err := s.Exec(ctx, "nodemanager", "find", "/var/yarn/usercache", "-type", "f", "-size", "-100k", "-exec", "sha256sum", "{}", "+")
	require.NoError(t, err)
	assert.Contains(t, shipped, "core-site.xml", "the listing holds what engines were given")
	assert.NotContains(t, shipped, fmt.Sprintf("%x", sha256.Sum256(keytab)))
}

func (s *suite) group(ctx context.Context, t *testing.T) {
	// This session keeps the engine from going idle between the two others.
	holder := s.session(ctx, t, "alice", map[string]string{"kyuubi.session.conf.profile": "team"})
	for _, user := range []string{"alice", "carol"} {
		assert.Equal(t, []string{user}, s.beeline(ctx, t, user, "?kyuubi.session.conf.profile=team", "SELECT current_user()"))
	}
	require.NoError(t, holder.Close(ctx))

	apps := s.awaitEnd(ctx, t, func(a application) bool { return strings.HasPrefix(a.Name, "kitsune shared") })
	require.Len(t, apps, 1)
	app := apps[0]
	assert.Equal(t, []string{"svc-analysts", "root.analytics", "SUCCEEDED"}, []string{app.User, app.Queue, app.FinalStatus})

	log, err := s.HDFS(ctx, "GET", "/kitsune/driver-logs/"+app.ID+"_driver.log?op=OPEN")
	require.NoError(t, err)
	assert.Contains(t, log, "the gateway stopped this engine")
	events := s.list(ctx, t, "/kitsune/events/eventlog_v2_"+app.ID+"_1")
	assert.Contains(t, events, file{"appstatus_" + app.ID + "_1", "svc-analysts"}, "the event log is complete")
}

func (s *suite) changedMapping(ctx context.Context, t *testing.T) {
	s.terraform(ctx, t, "apply", "-auto-approve", "-var", "analyst_queue=single")
	assert.Equal(t, []string{"alice"}, s.beeline(ctx, t, "alice", "", "SELECT current_user()"))
	apps := s.applications(ctx, t, func(a application) bool { return a.User == "alice" && a.live() })
	require.NotEmpty(t, apps)
	assert.Equal(t, "root.single", apps[len(apps)-1].Queue)
}

// tokens needs HDFS, the KMS and the metastore. The stack's metastore clients reconnect every ten seconds.
func (s *suite) tokens(ctx context.Context, t *testing.T) {
	s.beeline(ctx, t, "alice", "", "CREATE TABLE IF NOT EXISTS secrets (n BIGINT) USING parquet LOCATION '"+cluster.Vault+"/secrets'")
	app := s.only(ctx, t, "alice")
	const margin = 15 * time.Second
	time.Sleep(max(margin, time.Until(time.UnixMilli(app.StartedTime).Add(cluster.TokenLifetime+margin))))

	old, connections := s.executors(ctx, t, app), s.metastoreClients(t)
	s.killExecutors(ctx, t, old)
	assert.Equal(t, []string{"45"}, s.beeline(ctx, t, "alice", "", "INSERT OVERWRITE secrets SELECT id FROM range(10)", "SELECT sum(n) FROM secrets"))
	assert.Equal(t, app.ID, s.only(ctx, t, "alice").ID)
	fresh := s.executors(ctx, t, app)
	require.NotEmpty(t, fresh)
	assert.NotSubset(t, old, fresh)
	assert.NotSubset(t, connections, s.metastoreClients(t), "the engine connected to the metastore anew")
}

// metastoreClients returns the addresses that are connected to the metastore, as the kernel lists them.
func (s *suite) metastoreClients(t *testing.T) (clients []string) {
	t.Helper()
	const local, remote, state, established = 1, 2, 3, "01"
	table, err := os.ReadFile("/proc/net/tcp")
	require.NoError(t, err)
	for line := range strings.Lines(string(table)) {
		if f := strings.Fields(line); f[state] == established && strings.HasSuffix(f[local], fmt.Sprintf(":%04X", s.Ports["metastore"])) {
			clients = append(clients, f[remote])
		}
	}
	return clients
}
