package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

const (
	probeInterval = 3 * time.Second
	// reprobeInterval applies after a failed probe, when clients are waiting for the verdict.
	reprobeInterval = 250 * time.Millisecond
)

// watch renews a ready engine's lease, learns its load, and stops it when it is dead or frozen.
func (m *Manager) watch(e *engine, agent spark.Agent) {
	defer agent.Close()
	lease, patience := time.Duration(m.Lease), time.Duration(m.ProbeTimeout)
	for answered := time.Now(); e.live(); {
		m.mu.Lock()
		e.probes++
		m.mu.Unlock()
		sent := time.Now()
		ctx, cancel := context.WithTimeout(e.ctx, min(probeInterval, patience))
		load, err := agent.Renew(ctx, spark.Renewal{Node: m.Node, LeaseMillis: lease.Milliseconds()})
		cancel()
		if err != nil {
			m.judge(e, time.Since(answered) >= patience)
			wait.For(e.ctx, reprobeInterval)
			continue
		}
		answered = time.Now()

		m.mu.Lock()
		e.count(e.tickets, load.OtherSessions)
		m.metrics.probed(e, load)
		if used := sent.Add(-time.Duration(load.IdleMillis) * time.Millisecond); used.After(e.lastUsed) {
			e.lastUsed = used
		}
		e.answered = e.probes
		m.noteTokens(e, agent, load.TokensDue)
		e.signal()
		m.mu.Unlock()
		if err := m.copyLog(e.ctx, e, agent, load.Logged); e.live() {
			m.warn("cannot copy an engine's log", err, "engine", e.id)
		}

		select {
		case <-e.ctx.Done():
		case <-e.probeNow:
		case <-time.After(min(probeInterval, lease/4)):
		}
	}
}

// judge decides about an engine that failed a probe. Any node believes the cluster that it has
// ended. Only the leader takes silence for death, since the fault may be on this node's side.
func (m *Manager) judge(e *engine, overdue bool) {
	ctx, cancel := context.WithTimeout(e.ctx, probeInterval)
	defer cancel()
	status, err := m.cluster(e).Status(ctx, e.id)
	m.mu.Lock()
	leads, leaving, r := m.leads(), e.leaving, e.record
	m.mu.Unlock()
	switch {
	case err == nil && status.Phase == Ended && !leaving: // else it may have just been asked to
		m.stop(e, m.scrub(r, status.Detail))
	case overdue && leads:
		m.stop(e, fmt.Sprintf("it did not answer for %s", m.ProbeTimeout))
	}
}
