package engine_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const startTime = 10 * time.Second

// world is one gateway node on an in-memory cluster, under a fake clock.
type world struct {
	*testing.T
	*enginetest.Cluster
	m *engine.Manager
}

func config(pool api.EnginePool, share api.SharePolicy, others ...api.EnginePool) api.Config {
	pool.Name, share.Name, share.Pool = "pool", "share", "pool"
	return api.Config{EnginePools: append(others, pool), SharePolicies: []api.SharePolicy{share}}
}

func inWorld(t *testing.T, cfg api.Config, test func(w world)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		c := enginetest.New(t, cfg)
		c.StartTime = startTime
		// A pool chooses how its launches go.
		c.Fate = func(spec engine.Spec) *engine.Status {
			return map[string]*engine.Status{
				"crash": {Phase: engine.Ended, Detail: "no such class"},
				"wait":  {Phase: engine.Waiting, Detail: "queue is full"},
			}[spec.Conf["spark.fate"]]
		}
		test(world{t, c, c.Manager()})
	})
}

func fated(fate string) map[string]string { return map[string]string{"spark.fate": fate} }

func (w world) acquire(user string, request ...policy.Request) (*engine.Ticket, error) {
	p, err := w.Snapshot().Decide(auth.Identity{User: user, Authenticated: user}, append(request, policy.Request{})[0])
	require.NoError(w, err)
	return w.m.Acquire(w.Context(), user, p)
}

// connect returns a ticket whose engine is ready, and what its client was told.
func (w world) connect(user string, request ...policy.Request) (*engine.Ticket, string, error) {
	var log []string
	ticket, err := w.acquire(user, request...)
	if err == nil {
		if _, err = ticket.Wait(w.Context(), func(line string) { log = append(log, line) }); err != nil {
			ticket.Release()
		}
	}
	return ticket, strings.Join(log, "\n"), err
}

func (w world) hold(user string, request ...policy.Request) *engine.Ticket {
	ticket, _, err := w.connect(user, request...)
	require.NoError(w, err)
	return ticket
}

// visit opens and closes a session, and returns its engine.
func (w world) visit(user string, request ...policy.Request) string {
	ticket := w.hold(user, request...)
	ticket.Release()
	return ticket.Engine().ID
}

func (w world) loads() (loads []int) {
	for _, e := range w.m.Engines() {
		loads = append(loads, e.Sessions)
	}
	return loads
}

func (w world) stopReason(id string) string {
	stopped := w.m.StoppedEngines()
	if i := slices.IndexFunc(stopped, func(e api.Engine) bool { return e.ID == id }); i >= 0 {
		return stopped[i].StopReason
	}
	return ""
}

func (w world) requireEmptyCluster() {
	running, err := w.List(w.Context())
	require.NoError(w, err)
	require.Empty(w, running)
	require.Empty(w, w.m.Engines())
}

func TestAnEngineGoesThroughEveryStateAndStopsWhenIdle(t *testing.T) {
	inWorld(t, config(api.EnginePool{EngineIdleTimeout: "1m", MaxReplicas: new(8)}, api.SharePolicy{}), func(w world) {
		id := w.visit("alice")
		assert.Equal(w, []string{id, id}, []string{w.visit("alice"), w.visit("alice")})
		time.Sleep(55 * time.Second)
		require.Len(w, w.m.Engines(), 1)
		time.Sleep(10 * time.Second)
		w.requireEmptyCluster()

		var states []string
		for _, event := range w.m.StoppedEngines()[0].History {
			states = append(states, event.State)
		}
		assert.Subset(w, states, []string{"requested", "submitted", "starting", "registered", "active", "idle", "stopped"})
		assert.Contains(w, w.stopReason(id), "engine_idle_timeout of 1m")
	})
}

func TestReplicasGrowEvenlyAndShrink(t *testing.T) {
	inWorld(t, config(api.EnginePool{MaxReplicas: new(4), MaxSessionsPerEngine: new(11), EngineIdleTimeout: "1m"}, api.SharePolicy{ShareLevel: "SERVER"}), func(w world) {
		var tickets []*engine.Ticket
		for i := range 44 {
			if tickets = append(tickets, w.hold(fmt.Sprint("user", i))); i == 39 {
				assert.Equal(w, []int{10, 10, 10, 10}, w.loads())
			}
		}
		assert.Equal(w, []int{11, 11, 11, 11}, w.loads())
		_, err := w.acquire("late")
		require.ErrorContains(w, err, "max_sessions_per_engine")

		// A trickle of sessions must not keep every replica alive.
		for _, ticket := range tickets {
			ticket.Release()
		}
		for range 10 {
			a, b, c := w.hold("a"), w.hold("b"), w.hold("c")
			time.Sleep(10 * time.Second)
			a.Release()
			b.Release()
			c.Release()
		}
		assert.Len(w, w.m.Engines(), 1)
	})
}

func TestLaunchesQueueAndWarmSessionsDoNotWait(t *testing.T) {
	inWorld(t, config(api.EnginePool{MaxEngines: new(60), LaunchTimeout: "20s"}, api.SharePolicy{}), func(w world) {
		w.visit("warm")
		var all sync.WaitGroup
		for i := range 50 {
			all.Go(func() { w.visit(fmt.Sprint("user", i)) })
		}
		time.Sleep(time.Second)
		assert.Len(w, w.Launched(), 1+4)
		before := time.Now()
		w.visit("warm")
		assert.Zero(w, time.Since(before))
		all.Wait()
		assert.Len(w, w.Launched(), 51, "waiting for a turn does not count against the launch timeout")
	})
}

func TestTwoGatewaysLaunchOnceForOneUser(t *testing.T) {
	inWorld(t, config(api.EnginePool{}, api.SharePolicy{}), func(w world) {
		nodes := []world{w, {w.T, w.Cluster, w.Manager()}}
		var all sync.WaitGroup
		for i := range 50 {
			all.Go(func() { nodes[i%2].hold("alice") })
		}
		all.Wait()
		assert.Len(w, w.Launched(), 1)
	})
}

func TestIdleEnginesYieldAtTheCaps(t *testing.T) {
	share := api.SharePolicy{AllowedSubdomains: []string{"*"}, Limits: &api.Limits{MaxEnginesPerUser: new(1)}}
	inWorld(t, config(api.EnginePool{MaxEngines: new(2)}, share), func(w world) {
		oldest := w.visit("alice")
		w.visit("bob")
		carol := w.hold("carol")
		assert.Contains(w, w.stopReason(oldest), `made room for user "carol"`)
		w.hold("bob")
		_, err := w.acquire("dave")
		require.ErrorContains(w, err, "raise max_engines")

		_, err = w.acquire("carol", policy.Request{Subdomain: "etl"})
		require.ErrorContains(w, err, "max_engines_per_user")
		carol.Release()
		w.hold("carol", policy.Request{Subdomain: "etl"})
		assert.Len(w, w.m.Engines(), 2)
	})
}

func TestAConnectionEngineEndsWithItsConnection(t *testing.T) {
	inWorld(t, config(api.EnginePool{}, api.SharePolicy{ShareLevel: "CONNECTION"}), func(w world) {
		a, b := w.hold("alice"), w.hold("alice")
		assert.NotEqual(w, a.Engine().ID, b.Engine().ID)
		leaving, err := w.acquire("alice")
		require.NoError(w, err)
		time.Sleep(startTime / 2)
		for _, ticket := range []*engine.Ticket{a, b, leaving} {
			ticket.Release()
		}
		time.Sleep(time.Second)
		w.requireEmptyCluster()
	})
}

func TestASpareIsClaimedOnceAndRefilled(t *testing.T) {
	inWorld(t, config(api.EnginePool{SpareEngines: new(1), EngineIdleTimeout: "1m"}, api.SharePolicy{}), func(w world) {
		time.Sleep(time.Hour)
		require.Len(w, w.Launched(), 1, "a spare does not idle out")
		spare, before := w.m.Engines()[0].ID, time.Now()
		assert.Equal(w, spare, w.visit("alice"))
		assert.Zero(w, time.Since(before))
		assert.NotEqual(w, spare, w.visit("bob"))

		time.Sleep(5 * time.Minute)
		engines := w.m.Engines()
		require.Len(w, engines, 1)
		assert.True(w, engines[0].Spare)
		w.Apply(config(api.EnginePool{}, api.SharePolicy{}))
		time.Sleep(5 * time.Second)
		w.requireEmptyCluster()
	})
}

func TestPrewarmFollowsItsSchedule(t *testing.T) {
	// The fake clock starts on a Saturday at midnight UTC, which is 01:00 in Berlin.
	prewarm := &api.Prewarm{Users: []string{"alice"}, Recent: "1d", Start: "03:00", End: "04:00", TimeZone: "Europe/Berlin"}
	inWorld(t, config(api.EnginePool{EngineIdleTimeout: "5m"}, api.SharePolicy{Prewarm: prewarm}), func(w world) {
		w.visit("bob")
		time.Sleep(110 * time.Minute)
		w.requireEmptyCluster()
		time.Sleep(time.Hour)
		var owners []string
		for _, e := range w.m.Engines() {
			owners = append(owners, e.Owner)
		}
		assert.ElementsMatch(w, []string{"alice", "bob"}, owners)
		assert.Len(w, w.Launched(), 3, "they are kept, not relaunched")
		time.Sleep(15 * time.Minute)
		w.requireEmptyCluster()
	})
}

func TestFailedLaunchesAreRetriedThenRefused(t *testing.T) {
	pool := api.EnginePool{SparkConf: fated("crash"), LaunchRetries: new(2), LaunchFailureLimit: new(2)}
	inWorld(t, config(pool, api.SharePolicy{}), func(w world) {
		_, log, err := w.connect("alice")
		require.ErrorContains(w, err, "no such class")
		assert.Regexp(w, `(?s)again in 1s.*again in 2s`, log)
		_, _, err = w.connect("bob")
		require.ErrorContains(w, err, "no such class")
		_, err = w.acquire("carol")
		require.ErrorContains(w, err, `the last 2 launches in pool "pool" failed`)
		assert.Len(w, w.Launched(), 6)

		w.Apply(config(api.EnginePool{}, api.SharePolicy{}))
		w.visit("carol")
	})
}

func TestALaunchTimesOutWithTheClustersReasonAndFallsBack(t *testing.T) {
	pool := api.EnginePool{SparkConf: fated("wait"), LaunchTimeout: "30s"}
	inWorld(t, config(pool, api.SharePolicy{}), func(w world) {
		_, log, err := w.connect("alice")
		require.ErrorContains(w, err, "launch_timeout of 30s: queue is full")
		assert.Contains(w, log, "is submitted: queue is full")
		time.Sleep(time.Second)
		w.requireEmptyCluster()

		w.Apply(config(pool, api.SharePolicy{FallbackPool: "other"}, api.EnginePool{Name: "other"}))
		ticket, log, err := w.connect("alice")
		require.NoError(w, err)
		assert.Equal(w, "other", ticket.Engine().Claim.Pool)
		assert.Contains(w, log, `Falling back to pool "other"`)
	})
}

func TestAnEditReplacesEnginesOnlyOnceItWorks(t *testing.T) {
	inWorld(t, config(api.EnginePool{MaxEngines: new(1), DriverMemory: "4g"}, api.SharePolicy{}), func(w world) {
		open := w.hold("alice")
		old := open.Engine().ID
		w.Apply(config(api.EnginePool{MaxEngines: new(1), DriverMemory: "4096m"}, api.SharePolicy{}))
		time.Sleep(time.Minute)
		require.Len(w, w.Launched(), 1, "a respelling is no change")

		w.Apply(config(api.EnginePool{MaxEngines: new(1), SparkConf: fated("crash")}, api.SharePolicy{}))
		time.Sleep(10 * time.Minute)
		assert.Equal(w, old, w.visit("alice"))

		w.Apply(config(api.EnginePool{MaxEngines: new(1), DriverMemory: "8g", DrainTimeout: "10m"}, api.SharePolicy{}))
		time.Sleep(time.Minute)
		before := time.Now()
		assert.NotEqual(w, old, w.visit("alice"))
		assert.Zero(w, time.Since(before), "the replacement was started unasked")
		require.NoError(w, open.Engine().Life.Err())
		time.Sleep(10 * time.Minute)
		require.ErrorContains(w, context.Cause(open.Engine().Life), "settings changed")
	})
}

func TestEnginesEndWithTheirLifetimeOrTheirPool(t *testing.T) {
	inWorld(t, config(api.EnginePool{EngineMaxLifetime: "10m"}, api.SharePolicy{}), func(w world) {
		first := w.hold("alice")
		time.Sleep(11 * time.Minute)
		second := w.hold("alice")
		require.NotEqual(w, first.Engine().ID, second.Engine().ID)
		first.Release()
		time.Sleep(time.Second)
		assert.Contains(w, w.stopReason(first.Engine().ID), "engine_max_lifetime")

		w.Apply(api.Config{})
		time.Sleep(3 * time.Second)
		assert.Contains(w, w.stopReason(second.Engine().ID), "pool was deleted")
		w.requireEmptyCluster()
	})
}

func TestARestartAdoptsRunningEnginesAndReapsTheRest(t *testing.T) {
	inWorld(t, config(api.EnginePool{}, api.SharePolicy{}), func(w world) {
		running := w.visit("alice")
		_, err := w.acquire("bob")
		require.NoError(w, err)
		stray := w.visit("carol")
		_, err = w.acquire("dave")
		require.NoError(w, err)
		time.Sleep(time.Second)
		w.m.Close()
		_, err = w.Store.Commit(w.Context(), store.Op{Key: "registry/engines/" + stray, Version: store.Any, Delete: true})
		require.NoError(w, err)

		w.m = w.Manager()
		time.Sleep(2 * time.Second)
		assert.Equal(w, running, w.visit("alice"))
		left, err := w.List(w.Context())
		require.NoError(w, err)
		assert.Len(w, left, 2, "alice's and bob's")
		assert.NotContains(w, left, stray)
	})
}

func TestAnEngineThatFreezesAsItIsRetiredIsKilled(t *testing.T) {
	for phase := range 8 { // of the probes against the attempts to stop it
		inWorld(t, config(api.EnginePool{EngineIdleTimeout: "10s"}, api.SharePolicy{}), func(w world) {
			id := w.visit("alice")
			time.Sleep(5*time.Second + time.Duration(phase)*500*time.Millisecond)
			w.Engine(id).Freeze()
			time.Sleep(75 * time.Second)
			w.requireEmptyCluster()
		})
	}
}

func TestAnEngineOfAnotherProtocolIsDrained(t *testing.T) {
	inWorld(t, config(api.EnginePool{}, api.SharePolicy{}), func(w world) {
		old := w.visit("alice")
		w.m.Close()
		entry, err := w.Store.Get(w.Context(), "registry/engines/"+old)
		require.NoError(w, err)
		value := strings.Replace(string(entry.Value), `"protocol":1`, `"protocol":99`, 1)
		_, err = w.Store.Commit(w.Context(), store.Op{Key: entry.Key, Value: []byte(value), Version: entry.Version})
		require.NoError(w, err)

		w.m = w.Manager()
		assert.NotEqual(w, old, w.visit("alice"))
		assert.Contains(w, w.stopReason(old), "its agent speaks protocol 99")
	})
}

func TestProveAndRecycle(t *testing.T) {
	inWorld(t, config(api.EnginePool{SparkConf: fated("crash")}, api.SharePolicy{}), func(w world) {
		require.ErrorContains(w, w.m.Prove(w.Context(), "pool"), "no such class")
		w.Apply(config(api.EnginePool{}, api.SharePolicy{}))
		require.NoError(w, w.m.Prove(w.Context(), "pool"))
		time.Sleep(3 * time.Second)
		w.requireEmptyCluster()

		old := w.visit("alice")
		drained, err := w.m.Recycle("pool")
		require.NoError(w, err)
		assert.Equal(w, 1, drained)
		assert.NotEqual(w, old, w.visit("alice"))
	})
}

// unwritable is a store that can be made to refuse writes.
type unwritable struct {
	store.Store
	down atomic.Bool
}

func (s *unwritable) Commit(ctx context.Context, ops ...store.Op) (int64, error) {
	if s.down.Load() {
		return 0, errors.New("the disk is full")
	}
	return s.Store.Commit(ctx, ops...)
}

func TestARecycleThatCannotBeStoredFails(t *testing.T) {
	inWorld(t, config(api.EnginePool{}, api.SharePolicy{}), func(w world) {
		w.m.Close()
		s := &unwritable{Store: w.Store}
		w.Store = s
		w.m = w.Manager()
		w.visit("alice")

		s.down.Store(true)
		_, err := w.m.Recycle("pool")
		require.ErrorContains(w, err, "the disk is full")
	})
}
