package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

// Ticket is one session's hold on an engine, which may still be starting.
type Ticket struct {
	m *Manager

	// Guarded by the manager's mu.
	engine *engine
	needs  []need // the one that engine meets, then its fallback
	notes  []string
}

// moveTo does nothing for a nil ticket. The caller holds the manager's mu.
func (t *Ticket) moveTo(e *engine) {
	if t == nil {
		return
	}
	if old := t.engine; old != nil {
		old.count(old.tickets-1, old.others)
	}
	if t.engine = e; e != nil {
		e.count(e.tickets+1, e.others)
	}
}

// substitute moves the ticket to the next best engine after its own could not be had.
func (t *Ticket) substitute(ctx context.Context, cause error) error {
	m := t.m
	for {
		m.mu.Lock()
		if e := m.standIn(t.needs[0]); e != nil {
			t.moveTo(e)
			t.notes = append(t.notes, fmt.Sprintf("Using running engine %s instead, because %v", e.id, cause))
			m.mu.Unlock()
			return nil
		}
		if len(t.needs) == 1 {
			m.mu.Unlock()
			return cause
		}
		t.needs = t.needs[1:]
		next := t.needs[0]
		t.notes = append(t.notes, fmt.Sprintf("Falling back to pool %q, because %v", next.Pool.Name, cause))
		m.mu.Unlock()
		err := m.take(ctx, next, t)
		if err == nil {
			return nil
		}
		cause = fmt.Errorf("%w; and in the fallback pool: %w", cause, err)
	}
}

// Wait returns the engine's agent once it is ready, and meanwhile passes its progress to log. If
// the launch fails the ticket moves to a stand-in or the fallback pool. Calls must not overlap.
func (t *Ticket) Wait(ctx context.Context, log func(string)) (spark.Agent, error) {
	var told time.Time
	for waited := false; ; waited = true {
		t.m.mu.Lock()
		e, notes := t.engine, t.notes
		agent, changed, history := e.agent, e.changed, e.History
		t.notes = nil
		t.m.mu.Unlock()

		for _, note := range notes {
			log(note)
		}
		if agent == nil || waited {
			for _, event := range history {
				if event.At.After(told) {
					log(progress(e.id, event))
				}
			}
			told = history[len(history)-1].At
		}
		if e.ctx.Err() != nil {
			if err := t.substitute(ctx, context.Cause(e.ctx)); err != nil {
				return nil, err
			}
			told = time.Time{}
			continue
		}
		if agent != nil {
			return agent, nil
		}
		select {
		case <-changed:
		case <-e.ctx.Done():
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func progress(id string, event api.EngineEvent) string {
	state := event.State
	if state == idle {
		state = "ready"
	}
	if event.Reason == "" {
		return fmt.Sprintf("Engine %s is %s", id, state)
	}
	return fmt.Sprintf("Engine %s is %s: %s", id, state, event.Reason)
}

// Holding is a ticket's engine at one moment.
type Holding struct {
	ID    string
	Claim policy.Claim
	Ready bool
	// ApplicationID is Spark's, once the engine is ready.
	ApplicationID string
	// Life ends when the engine does, with the reason as its cause.
	Life context.Context
	// Retired is set once a draining engine takes no more statements.
	Retired error
}

// Engine describes the ticket's engine.
func (t *Ticket) Engine() Holding {
	t.m.mu.Lock()
	defer t.m.mu.Unlock()
	e := t.engine
	h := Holding{ID: e.id, Claim: e.Claim, Ready: e.agent != nil, ApplicationID: e.ApplicationID, Life: e.ctx}
	if e.draining() && time.Now().After(e.DrainBy) {
		h.Retired = fmt.Errorf("engine %s of pool %q is stopping: %s", e.id, e.Claim.Pool, e.DrainReason)
	}
	return h
}

// Check is for when the engine did not answer. It has the engine probed at once, and returns nil
// if it answers that, or else why it stopped.
func (t *Ticket) Check(ctx context.Context) error {
	t.m.mu.Lock()
	e := t.engine
	sent := e.probes
	t.m.mu.Unlock()
	wait.Signal(e.probeNow)
	for {
		t.m.mu.Lock()
		answered, changed := e.answered > sent, e.changed
		t.m.mu.Unlock()
		if answered {
			return nil
		}
		select {
		case <-changed:
		case <-e.ctx.Done():
			return context.Cause(e.ctx)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// HandOver is Release for a session that lives on under another node.
func (t *Ticket) HandOver() {
	t.m.mu.Lock()
	defer t.m.mu.Unlock()
	t.engine.count(t.engine.tickets-1, t.engine.others+1)
}

// Release gives the engine back. It is the last call on a ticket, apart from Engine.
func (t *Ticket) Release() {
	m := t.m
	m.mu.Lock()
	defer m.mu.Unlock()
	e := t.engine
	e.count(e.tickets-1, e.others)
	if e.Claim.Level == api.LevelConnection {
		e.leaving = true
		m.spawn(func() { m.stop(e, stoppedWithConnection) })
	} else if e.draining() {
		wait.Signal(m.wake)
	}
}
