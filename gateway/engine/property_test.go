package engine_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// follows lists the states that may come directly after each state.
var follows = map[string][]string{
	"requested":  {"requested", "submitted", "stopped"},
	"submitted":  {"requested", "submitted", "starting", "registered", "stopped"},
	"starting":   {"requested", "starting", "registered", "stopped"},
	"registered": {"requested", "idle", "stopped"},
	"idle":       {"active", "stopped"},
	"active":     {"idle", "stopped"},
}

// TestRandomHistories drives two gateways with seeded arrivals, departures, edits, crashes, freezes
// and restarts, and checks what must hold whatever happens.
func TestRandomHistories(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			pool := api.EnginePool{
				MaxEngines: new(2 + random.IntN(3)), MaxReplicas: new(1 + random.IntN(2)), SessionsPerReplica: new(2),
				SpareEngines: new(random.IntN(2)), EngineIdleTimeout: "40s", DrainTimeout: "1m", LaunchTimeout: "30s",
			}
			share := api.SharePolicy{ShareLevel: []string{"USER", "USER", "CONNECTION"}[random.IntN(3)]}
			inWorld(t, config(pool, share), func(w world) {
				s := &simulation{nodes: []world{w, {w.T, w.Cluster, w.Manager()}}, random: random, pool: pool, share: share, owners: map[string]string{}}
				for range 60 {
					s.step()
					time.Sleep(time.Duration(random.IntN(6000)) * time.Millisecond)
					s.check()
				}
				s.sessions.Wait()
				w.Apply(api.Config{})
				time.Sleep(3 * time.Minute)
				s.check()
				s.nodes[0].requireEmptyCluster()
				records, err := w.Store.List(w.Context(), "registry/engines/")
				require.NoError(w, err)
				assert.Empty(w, records)
			})
		})
	}
}

type simulation struct {
	nodes    []world
	random   *rand.Rand
	pool     api.EnginePool
	share    api.SharePolicy
	edited   bool
	sessions sync.WaitGroup

	mu     sync.Mutex
	owners map[string]string // of every engine that has served a session
}

func (s *simulation) step() {
	i := s.random.IntN(len(s.nodes))
	w := s.nodes[i]
	var victim *enginetest.Engine
	if running, _ := w.List(w.Context()); len(running) > 0 {
		victim = w.Engine(running[s.random.IntN(len(running))])
	}
	switch roll := s.random.IntN(40); {
	case roll == 0 && victim != nil:
		victim.Crash("out of memory")
	case roll == 1 && victim != nil:
		victim.Freeze()
	case roll == 2:
		s.edited, s.pool.SparkConf = true, fated([]string{"crash", "wait", "fine", "good"}[s.random.IntN(4)])
		w.Apply(config(s.pool, s.share))
	case roll == 3:
		w.m.Close()
		s.nodes[i].m = w.Manager()
	default:
		user, id, stay := fmt.Sprint("user", s.random.IntN(5)), fmt.Sprint(s.random.Int()), time.Duration(s.random.IntN(30))*time.Second
		s.sessions.Go(func() { s.session(w, user, id, stay) })
	}
}

func (s *simulation) session(w world, user, id string, stay time.Duration) {
	ticket, err := w.acquire(user)
	if err != nil {
		return
	}
	defer ticket.Release()
	ctx, cancel := context.WithTimeout(w.Context(), 5*time.Minute)
	defer cancel()
	agent, err := ticket.Wait(ctx, func(string) {})
	assert.NoError(w, ctx.Err(), "a session waited without end")
	held := ticket.Engine()
	if err != nil || agent.OpenSession(held.Life, spark.Session{ID: id, Node: w.m.Node}) != nil {
		return
	}
	owner := user
	if s.share.ShareLevel == "CONNECTION" {
		owner = id
	}
	s.mu.Lock()
	if first, ok := s.owners[held.ID]; ok {
		assert.Equal(w, first, owner, "an engine served two owners")
	}
	s.owners[held.ID] = owner
	s.mu.Unlock()

	time.Sleep(stay)
	if cause := context.Cause(held.Life); cause != nil {
		assert.NotContains(w, cause.Error(), "idle", "an engine with a session was stopped as idle")
	}
	_ = agent.CloseSession(held.Life, spark.Ref{Session: id, Node: w.m.Node})
}

func (s *simulation) check() {
	w := s.nodes[0]
	serving := slices.DeleteFunc(w.m.Engines(), func(e api.Engine) bool { return e.Draining })
	if !s.edited {
		require.LessOrEqual(w, len(serving), *s.pool.MaxEngines)
	}
	replicas := map[string]int{}
	for _, e := range serving {
		if e.ShareLevel == "USER" {
			replicas[e.Owner+e.Fingerprint]++
			require.LessOrEqual(w, replicas[e.Owner+e.Fingerprint], *s.pool.MaxReplicas)
		}
	}
	for _, e := range w.m.StoppedEngines() {
		require.NotEmpty(w, e.StopReason)
		for i, event := range e.History[1:] {
			require.Contains(w, follows[e.History[i].State], event.State, "%+v", e.History)
		}
	}
}
