package engine

import (
	"context"
	"errors"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

const (
	// exitGrace is how long an engine that agreed to stop may take over it.
	exitGrace = 25 * time.Second
	// linger keeps a stopped record until other nodes have read its reason.
	linger       = 3 * time.Second
	reapInterval = time.Minute
)

// stop records that an engine has stopped, through any outage of the store. The leader then buries it.
func (m *Manager) stop(e *engine, reason string) {
	for {
		err := m.update(m.ctx, e, func(r *record) { r.enter(stopped, reason) })
		if err == nil {
			return
		}
		m.warn("cannot record that an engine stopped", err, "engine", e.id)
		e.end(errors.New("engine " + e.id + " stopped: " + reason))
		if !wait.For(m.ctx, upkeepInterval) {
			return
		}
	}
}

// retire stops an engine unless it is busy. The engine itself decides, as it alone knows of every
// node's sessions. The caller has set e.leaving.
func (m *Manager) retire(e *engine, agent spark.Agent, unless spark.Busy, reason string) {
	ctx, cancel := context.WithTimeout(e.ctx, probeInterval)
	defer cancel()
	if agreed, _ := agent.Stop(ctx, unless); agreed {
		m.stop(e, reason)
		return
	}
	wait.For(e.ctx, upkeepInterval)
	m.mu.Lock()
	defer m.mu.Unlock()
	e.leaving = false
}

// kill stops an engine and returns when it is gone.
func (m *Manager) kill(ctx context.Context, e *engine, reason string) error {
	if err := m.update(ctx, e, func(r *record) { r.enter(stopped, reason) }); err != nil {
		return err
	}
	return m.cluster(e).Kill(ctx, e.id)
}

// bury lets a stopped engine exit cleanly if it will, makes sure that it is gone, and deletes its
// record. Whatever fails is tried again at a later upkeep.
func (m *Manager) bury(e *engine, r record, alone bool) {
	ctx, cancel := context.WithTimeout(m.ctx, exitGrace)
	m.awaitExit(ctx, e, r)
	cancel()
	err := m.cluster(e).Kill(m.ctx, e.id)
	if err == nil && (alone || wait.For(m.ctx, linger)) {
		err = m.transact(m.ctx, func() error {
			ctx, cancel := context.WithTimeout(m.ctx, storeTimeout)
			defer cancel()
			_, err := m.Store.Commit(ctx, store.Op{Key: enginePrefix + e.id, Version: store.Any, Delete: true})
			return err
		})
	}
	if err != nil {
		m.warn("cannot remove a stopped engine", err, "engine", e.id)
		wait.For(m.ctx, probeInterval)
		m.mu.Lock()
		defer m.mu.Unlock()
		e.buried = false
	}
}

// awaitExit returns at once for an engine that never ran or is frozen.
func (m *Manager) awaitExit(ctx context.Context, e *engine, r record) {
	if r.Address == "" {
		return
	}
	agent, err := m.dial(r.ID, r.KeyID, r.Address)
	if err != nil {
		return
	}
	defer agent.Close()
	ask, cancel := context.WithTimeout(ctx, probeInterval)
	defer cancel()
	// One that is already on its way out refuses the call rather than ignore it.
	if _, err := agent.Stop(ask, spark.Never); err != nil && ask.Err() != nil {
		return
	}
	for {
		status, err := m.cluster(e).Status(ctx, e.id)
		if err == nil && status.Phase == Ended || !wait.For(ctx, statusInterval) {
			return
		}
	}
}

// reap kills whatever runs on a cluster under an id that the registry does not have.
func (m *Manager) reap() {
	for ok := true; ok; ok = wait.For(m.ctx, reapInterval) {
		m.sweepLogs()
		if !m.leading() {
			continue
		}
		for name, cluster := range m.Clusters {
			m.warn("cannot look for stray engines", m.reapCluster(cluster), "cluster", name)
		}
	}
}

func (m *Manager) reapCluster(cluster Cluster) error {
	ctx, cancel := context.WithTimeout(m.ctx, reapInterval)
	defer cancel()
	ids, err := cluster.List(ctx)
	if err != nil {
		return err
	}
	// A record is written before its engine is launched, so one read after the listing is enough.
	if err := m.sync(ctx); err != nil {
		return err
	}
	for _, id := range ids {
		m.mu.Lock()
		_, known := m.engines[id]
		m.mu.Unlock()
		if !known {
			m.Log.Info("killing a stray engine", "engine", id)
			err = errors.Join(err, cluster.Kill(ctx, id))
		}
	}
	return err
}
