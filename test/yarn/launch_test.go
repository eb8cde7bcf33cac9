//go:build linux

package yarn

import (
	"cmp"
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
)

func (s *suite) forbiddenQueue(ctx context.Context, t *testing.T) {
	before := s.applications(ctx, t, every)
	_, err := s.Beeline(ctx, "alice", "?spark.yarn.queue=etl", "SELECT 1")
	assert.ErrorContains(t, err, `queue "etl" is not allowed for alice`)
	assert.Len(t, s.applications(ctx, t, every), len(before))
}

// launchIn starts a statement in a new pool, which is on the cluster "batch" unless it says otherwise.
func (s *suite) launchIn(ctx context.Context, t *testing.T, pool api.EnginePool, user, queue string) *hs2client.Operation {
	t.Helper()
	pool.Cluster = cmp.Or(pool.Cluster, "batch")
	match := &api.Match{Profiles: []string{pool.Name}}
	resources := []api.Resource{
		pool,
		api.SharePolicy{Name: pool.Name, Priority: new(1), Match: match, Pool: pool.Name},
		api.QueueMapping{Name: pool.Name, Priority: new(1), Match: match, Queue: queue},
	}
	require.NoError(t, s.gateway.Apply(ctx, resources...))
	op, err := s.session(ctx, t, user, map[string]string{"kyuubi.session.conf.profile": pool.Name}).Start(ctx, "SELECT 1")
	require.NoError(t, err)
	return op
}

func inPool(name string) func(application) bool {
	return func(a application) bool { return strings.HasPrefix(a.Name, "kitsune "+name+" ") }
}

func (s *suite) failedLaunches(ctx context.Context, t *testing.T) {
	for _, c := range []struct {
		pool        api.EnginePool
		user, queue string
		want        string
	}{
		{api.EnginePool{Name: "denied"}, "carol", "restricted", "YARN does not let carol use queue restricted"},
		{api.EnginePool{Name: "no-queue"}, "carol", "nowhere", "YARN has no queue nowhere"},
		{api.EnginePool{Name: "oversized", ExecutorMemory: "64g"}, "carol", "default", "a container would be larger than YARN allows"},
		{api.EnginePool{Name: "no-proxy"}, "dave", "default", "Hadoop does not let the gateway act as dave"},
		{
			api.EnginePool{Name: "crash", LaunchRetries: new(0), SparkConf: map[string]string{"spark.extraListeners": "com.example.Missing"}},
			"carol", "default", "ClassNotFoundException: com.example.Missing",
		},
	} {
		t.Run(c.pool.Name, func(t *testing.T) {
			op := s.launchIn(ctx, t, c.pool, c.user, c.queue)
			err := op.Wait(ctx)
			require.ErrorContains(t, err, c.want)
			t.Log(err)
			log, err := op.Logs(ctx)
			require.NoError(t, err)
			assert.NotContains(t, strings.Join(log, "\n"), "trying again")
			assert.Empty(t, s.applications(ctx, t, func(a application) bool { return inPool(c.pool.Name)(a) && a.live() }))
		})
	}
}

// launchTimeout finds the queue "single" taken by the engine of the step before.
func (s *suite) launchTimeout(ctx context.Context, t *testing.T) {
	op := s.launchIn(ctx, t, api.EnginePool{Name: "impatient", Cluster: "hadoop", LaunchTimeout: "45s"}, "bob", "single")
	err := op.Wait(ctx)
	require.ErrorContains(t, err, "launch_timeout of 45s")
	assert.ErrorContains(t, err, "Queue's AM resource limit exceeded")
	log, err := op.Logs(ctx)
	require.NoError(t, err)
	assert.Contains(t, strings.Join(log, "\n"), "is waiting in queue root.single at position 1: ")

	apps := s.awaitEnd(ctx, t, inPool("impatient"))
	require.Len(t, apps, 1)
	assert.Equal(t, "KILLED", apps[0].State)
	eventually(t, func(c *assert.CollectT) {
		assert.NotContains(c, s.list(ctx, c, "/user/bob/.sparkStaging"), file{apps[0].ID, "bob"})
	})
}
