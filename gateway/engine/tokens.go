package engine

import (
	"context"
	"errors"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

// While an engine's tokens stay due, as when a service is down, the pause between tries doubles.
const (
	firstTokenPause = 10 * time.Second
	maxTokenPause   = 15 * time.Minute
)

// TokenSource is a Launcher whose engines hold credentials that expire.
type TokenSource interface {
	// Tokens obtains new ones for an engine that was launched this way.
	Tokens(ctx context.Context, launch policy.Launch) ([]byte, error)
}

// tokenState is how this node is getting on with replacing an engine's tokens.
type tokenState struct {
	busy  bool
	pause time.Duration
}

// noteTokens has the leader replace an engine's tokens if they are due. The caller holds m.mu.
func (m *Manager) noteTokens(e *engine, agent spark.Agent, due bool) {
	source, ok := m.cluster(e).Launcher.(TokenSource)
	if !due {
		e.tokens.pause = 0
	}
	if !due || !ok || e.tokens.busy || !m.leads() {
		return
	}
	e.tokens = tokenState{busy: true, pause: min(max(firstTokenPause, 2*e.tokens.pause), maxTokenPause)}
	r, delay := e.record, e.tokens.pause
	m.spawn(func() {
		if err := m.replaceTokens(e.ctx, source, agent, r); e.live() {
			m.warn("cannot replace an engine's delegation tokens", err, "engine", e.id, "user", r.RunAs)
		}
		wait.For(e.ctx, delay)
		m.mu.Lock()
		defer m.mu.Unlock()
		e.tokens.busy = false
	})
}

// replaceTokens goes by the record and the pool. The engine has no say in whose tokens it gets, or
// in which services the gateway logs in to.
func (m *Manager) replaceTokens(ctx context.Context, source TokenSource, agent spark.Agent, r record) error {
	launch, ok := m.Snapshot().Spare(r.Claim.Pool)
	if !ok {
		return errors.New("its pool is gone or misconfigured")
	}
	if launch.Cluster != r.Cluster {
		launch.Conf = nil // these were checked for another cluster
	}
	launch.Cluster, launch.Runtime, launch.RunAs, launch.Queue = r.Cluster, r.Runtime, r.RunAs, r.Queue
	tokens, err := source.Tokens(ctx, launch)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(m.ProbeTimeout))
	defer cancel()
	if err = agent.SetTokens(ctx, tokens); err == nil {
		m.Log.Info("replaced an engine's delegation tokens", "engine", r.ID, "user", r.RunAs)
	}
	return err
}
