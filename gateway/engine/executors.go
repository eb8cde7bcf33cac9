package engine

import (
	"context"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

const (
	// leastSupplyPause bounds what a driver that answers at once can cost the cluster.
	leastSupplyPause = 100 * time.Millisecond
	// While executors end as soon as they start, the pause before the next ones doubles.
	firstSupplyPause, maxSupplyPause = time.Second, 30 * time.Second
	supplyTimeout                    = 30 * time.Second
	// resupplyInterval is how often executors are looked at although the driver has all that it wants.
	resupplyInterval = time.Minute
)

// ExecutorSource is a Launcher whose drivers hold no credential for the cluster, and so cannot
// start executors by themselves.
type ExecutorSource interface {
	// SetExecutors starts those of an engine's executors that are missing, and stops any others.
	// The numbers come from the driver, and so must be held to what its launch allowed.
	SetExecutors(ctx context.Context, id string, wanted []int) (spark.Supply, error)
}

// supplyExecutors gives a driver the executors that it asks for, until ctx ends. Every node offers
// to and the driver picks one, so this needs neither a leader nor the store.
func (m *Manager) supplyExecutors(ctx context.Context, e *engine, agent spark.Agent) {
	m.mu.Lock()
	source, ok := m.cluster(e).Launcher.(ExecutorSource)
	pool := e.Claim.Pool
	m.mu.Unlock()
	if !ok {
		return
	}
	s := supplier{node: m.Node, agent: agent, set: func(ctx context.Context, wanted []int) spark.Supply {
		supply, err := source.SetExecutors(ctx, e.id, wanted)
		if err != nil {
			supply.Trouble = err.Error()
		}
		launch, _ := m.Snapshot().Spare(pool)
		supply.Trouble = launch.Scrub(supply.Trouble)
		return supply
	}, warn: func(trouble string) { m.Log.Warn("an engine lacks executors", "engine", e.id, "reason", trouble) }}
	for wait.For(ctx, s.round(ctx)) {
		continue
	}
}

// supplier is one node's side of the exchange with one driver.
type supplier struct {
	node  string
	agent interface {
		Executors(context.Context, spark.Supply) (spark.Demand, error)
	}
	set  func(context.Context, []int) spark.Supply
	warn func(trouble string)

	last    spark.Supply
	met     []int     // the demand that was last met in full
	metAt   time.Time // zero if the cluster may have changed since
	backoff time.Duration
}

// round makes one exchange, and returns the pause before the next.
func (s *supplier) round(parent context.Context) time.Duration {
	ctx, cancel := context.WithTimeout(parent, supplyTimeout)
	defer cancel()
	before := s.last
	before.Node = s.node
	demand, err := s.agent.Executors(ctx, before)
	if err != nil || !demand.Yours {
		s.metAt = time.Time{}
		return probeInterval // whether the engine is dead is for its probe to say
	}
	if !demand.Starting {
		s.backoff = 0
		if slices.Equal(demand.IDs, s.met) && time.Since(s.metAt) < resupplyInterval {
			s.last = spark.Supply{}
			return leastSupplyPause
		}
	}
	if len(before.Ended) > 0 {
		s.backoff = min(max(firstSupplyPause, 2*s.backoff), maxSupplyPause)
		s.last.Ended = nil
		return s.backoff
	}
	s.last, s.met, s.metAt = s.set(ctx, demand.IDs), demand.IDs, time.Now()
	if s.last.Trouble != "" {
		s.metAt = time.Time{}
		if s.last.Trouble != before.Trouble && parent.Err() == nil {
			s.warn(s.last.Trouble)
		}
	}
	return leastSupplyPause
}
