package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/proof"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const proofCloseLimit = 10 * time.Second

// Prove returns once an engine has started with a pool's current settings and has reached each of
// the catalogs and Kafka clusters that it attaches, or with the reason why not. The engine stays as
// a spare if the pool wants one.
func (m *Manager) Prove(ctx context.Context, pool string) error {
	snapshot := m.Snapshot()
	p, ok := snapshot.Pool(pool)
	if !ok {
		return fmt.Errorf("engine pool %q does not exist", pool)
	}
	n, ok := spareNeed(snapshot, p)
	if !ok {
		return fmt.Errorf("engine pool %q does not fit the clusters and runtimes in the server's file", pool)
	}
	t := &Ticket{m: m, needs: []need{n}}
	m.mu.Lock()
	running := m.where(func(e *engine) bool {
		return e.Claim.Pool == pool && e.Revision == p.Revision && e.live() && e.ready()
	})
	if len(running) > 0 && len(p.Attached) == 0 {
		m.mu.Unlock()
		return nil
	}
	for _, e := range running {
		// Releasing a ticket would stop a connection's engine under its session.
		if t.engine == nil && e.open() && e.Claim.Level != api.LevelConnection {
			t.moveTo(e)
		}
	}
	held := t.engine != nil
	m.mu.Unlock()
	if !held {
		if err := m.take(ctx, n, t); err != nil {
			return err
		}
	}
	defer t.Release()
	agent, err := t.Wait(ctx, func(string) {})
	if err != nil || len(p.Attached) == 0 {
		return err
	}
	m.mu.Lock()
	session := spark.Session{ID: rand.Text(), Node: m.Node, User: cmp.Or(t.engine.RunAs, systemUser)}
	m.mu.Unlock()
	if err := agent.OpenSession(ctx, session); err != nil {
		return err
	}
	ref := spark.Ref{Session: session.ID, Node: m.Node}
	err = proof.All(ctx, agent, ref, p.Attached)
	// A session that is stuck in a hop closes only when the hop gives up, and the answer need not wait for that.
	closing, cancel := context.WithTimeout(m.ctx, proofCloseLimit)
	defer cancel()
	m.warn("cannot close the session of a proof", agent.CloseSession(closing, ref), "pool", pool)
	return err
}
