package engine

import (
	"fmt"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// orphanGrace is how long a CONNECTION engine waits for a session that never came.
const orphanGrace = 30 * time.Second

// upkeep does the leader's work: it retires engines that have served their purpose, and launches
// those that should be ready ahead of need.
func (m *Manager) upkeep() {
	ticker := time.NewTicker(upkeepInterval)
	defer ticker.Stop()
	var warm prewarmed
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-m.wake:
		case <-ticker.C:
		}
		if !m.leading() {
			continue
		}
		snapshot := m.Snapshot()
		m.planPrewarm(snapshot, &warm)
		for _, step := range m.review(snapshot, &warm) {
			step()
		}
		m.supply(snapshot, &warm)
	}
}

// survey is what deciding about one engine needs to know of the others.
type survey struct {
	snapshot *policy.Snapshot
	warm     *prewarmed
	proven   map[string]bool // pools whose current settings have started an engine
	spares   map[string]int  // seen so far in each pool
}

// review starts what can go on in the background, and returns the writes that are due.
func (m *Manager) review(snapshot *policy.Snapshot, warm *prewarmed) (steps []func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	s := survey{snapshot, warm, m.provenPools(snapshot), map[string]int{}}
	for _, e := range m.where(func(*engine) bool { return true }) {
		if e.state() == stopped && !e.buried {
			e.buried = true
			r, alone := e.record, len(m.nodes) == 1
			m.spawn(func() { m.bury(e, r, alone) })
		}
		if !e.live() || e.leaving {
			continue
		}
		if grace, reason := s.drainReason(e); reason != "" && (!e.draining() || time.Now().Add(grace).Before(e.DrainBy)) {
			steps = append(steps, func() {
				m.warn("cannot drain an engine", m.update(m.ctx, e, func(r *record) { r.drain(grace, reason) }), "engine", e.id)
			})
			continue
		}
		unless, reason := m.stopReason(s, e)
		if reason == "" {
			continue
		}
		e.leaving = true
		if agent := e.agent; agent != nil {
			m.spawn(func() { m.retire(e, agent, unless, reason) })
		} else {
			m.spawn(func() { m.stop(e, reason) })
		}
	}
	return steps
}

// provenPools must be called with m.mu.
func (m *Manager) provenPools(snapshot *policy.Snapshot) map[string]bool {
	proven := map[string]bool{}
	for _, e := range m.engines {
		if pool, ok := snapshot.Pool(e.Claim.Pool); ok && e.live() && e.ready() && e.Revision == pool.Revision {
			proven[pool.Name] = true
		}
	}
	return proven
}

// drainReason says why an engine should take no more sessions, and how long its open ones may go on.
func (s survey) drainReason(e *engine) (time.Duration, string) {
	pool, ok := s.snapshot.Pool(e.Claim.Pool)
	if !ok {
		return 0, "its pool was deleted"
	}
	if e.spare() && !e.draining() && e.Revision == pool.Revision {
		s.spares[pool.Name]++
	}
	reason := ""
	switch {
	case e.ready() && e.Protocol != spark.Protocol:
		reason = fmt.Sprintf("its agent speaks protocol %d and the gateway %d", e.Protocol, spark.Protocol)
	case e.Revision != pool.Revision && (s.proven[pool.Name] || e.spare()):
		reason = "its pool's settings changed"
	case pool.MaxLifetime > 0 && time.Since(e.created()) >= pool.MaxLifetime:
		reason = fmt.Sprintf("it reached the pool's engine_max_lifetime of %s", pool.MaxLifetime)
	case e.spare() && s.spares[pool.Name] > pool.Spares && e.sessions() == 0 && (e.ready() || time.Since(e.created()) > pool.LaunchTimeout):
		reason = "the pool has enough spares"
	}
	return pool.DrainTimeout, reason
}

// stopReason says why an engine should stop now, and what would keep it after all.
func (m *Manager) stopReason(s survey, e *engine) (spark.Busy, string) {
	if _, launching := m.nodes[e.Node]; !e.ready() && !launching {
		return spark.Never, "the gateway that was launching it went away"
	}
	if e.draining() && !time.Now().Before(e.DrainBy) {
		return spark.WithStatements, e.DrainReason
	}
	if m.wanted(e) {
		return "", ""
	}
	if e.draining() {
		return spark.WithSessions, e.DrainReason
	}
	pool, _ := s.snapshot.Pool(e.Claim.Pool)
	unused := time.Since(e.lastUsed)
	switch {
	case !e.ready() || e.spare():
	case e.Claim.Level == api.LevelConnection && unused >= orphanGrace:
		return spark.WithSessions, "its connection is gone"
	case unused >= pool.IdleTimeout && !m.keptWarm(s.warm, e):
		return spark.WithSessions, fmt.Sprintf("it was idle for the pool's engine_idle_timeout of %s", pool.IdleTimeout)
	}
	return "", ""
}
