package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Engines returns the engines that have not stopped, oldest first.
func (m *Manager) Engines() []api.Engine {
	m.mu.Lock()
	defer m.mu.Unlock()
	engines := []api.Engine{}
	for _, e := range m.where((*engine).live) {
		engines = append(engines, e.status())
	}
	return engines
}

// StoppedEngines returns the most recent that this node saw stop, oldest first.
func (m *Manager) StoppedEngines() []api.Engine {
	m.mu.Lock()
	defer m.mu.Unlock()
	return append([]api.Engine{}, m.stopped...)
}

func (e *engine) status() api.Engine {
	afterReady := slices.IndexFunc(e.History, func(event api.EngineEvent) bool { return event.State == idle }) + 1
	history := slices.Insert(slices.Clone(e.History), afterReady, e.activity...)
	s := api.Engine{
		ID: e.ID, Pool: e.Claim.Pool, Cluster: e.Cluster, Runtime: e.Runtime, State: e.shownState(),
		ShareLevel: e.Claim.Level, Owner: e.Claim.Owner, Subdomain: e.Claim.Subdomain, Queue: cmp.Or(e.Queue, e.Claim.Queue),
		Spare: e.spare(), Draining: e.draining(), Fingerprint: e.Fingerprint, Revision: e.Revision,
		DriverMemory: e.DriverMemory, ApplicationID: e.ApplicationID, SparkVersion: e.SparkVersion,
		Sessions: e.sessions(), CreatedAt: e.created(), History: history,
	}
	if e.state() == stopped {
		s.StopReason = e.last().Reason
	}
	return s
}

// StopEngine kills an engine, sessions and all, and returns when it is gone.
func (m *Manager) StopEngine(ctx context.Context, id string) (found bool, err error) {
	m.mu.Lock()
	e := m.engines[id]
	m.mu.Unlock()
	if e == nil || !e.live() {
		return false, nil
	}
	return true, m.kill(ctx, e, stoppedByAdministrator)
}

// Recycle drains a pool's engines, so that new sessions get new ones, and returns how many.
func (m *Manager) Recycle(pool string) (int, error) {
	p, ok := m.Snapshot().Pool(pool)
	if !ok {
		return 0, nil
	}
	m.mu.Lock()
	engines := m.where(func(e *engine) bool { return e.Claim.Pool == pool && e.open() })
	m.mu.Unlock()
	for i, e := range engines {
		if err := m.update(m.ctx, e, func(r *record) { r.drain(p.DrainTimeout, "an administrator recycled its pool") }); err != nil {
			return i, fmt.Errorf("only %d of the pool's %d engines are draining: %w", i, len(engines), err)
		}
	}
	return len(engines), nil
}
