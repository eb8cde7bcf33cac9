package engine

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// IDBytes is the length of an engine's id, which is written in hex.
const IDBytes = 6

var errClosing = errors.New("the gateway is shutting down")

// Acquire finds or launches the engine for a placement, and does not wait for it to start.
func (m *Manager) Acquire(ctx context.Context, user string, p *policy.Placement) (*Ticket, error) {
	t := &Ticket{m: m, needs: []need{needOf(p.Engine, p.Limits.MaxEnginesPerUser)}}
	if p.Fallback != nil {
		t.needs = append(t.needs, needOf(*p.Fallback, p.Limits.MaxEnginesPerUser))
	}
	if err := m.take(ctx, t.needs[0], t); err != nil {
		if err = t.substitute(ctx, err); err != nil {
			return nil, err
		}
	}
	m.noteActive(p.Policy, user)
	return t, nil
}

// take meets a need and moves the ticket to the engine.
func (m *Manager) take(ctx context.Context, n need, t *Ticket) error {
	// Reuse needs neither the store nor the lock that waits for it.
	m.mu.Lock()
	_, settled, err := m.reuse(n, t)
	m.mu.Unlock()
	if settled {
		return err
	}
	return m.transact(ctx, func() error {
		m.mu.Lock()
		c, settled, err := m.reuse(n, t)
		if settled {
			m.mu.Unlock()
			return err
		}
		return m.carryOut(ctx, n, c, t)
	})
}

// reuse settles a need that is refused, or that an engine meets as it is. The choice for any other
// has yet to be carried out. The caller holds m.mu.
func (m *Manager) reuse(n need, t *Ticket) (c choice, settled bool, err error) {
	if c, err = m.place(n); c.use != nil {
		t.moveTo(c.use)
	}
	return c, err != nil || c.use != nil, err
}

// carryOut stores a claim or a launch. It is called with m.writing and m.mu, and releases m.mu.
func (m *Manager) carryOut(ctx context.Context, n need, c choice, t *Ticket) error {
	r := m.newRecord(n)
	if c.claim != nil {
		r = c.claim.record
		r.Claim = n.Claim
	}
	records := []record{r}
	for _, e := range c.yield {
		e.leaving = true
		yielded := e.record
		yielded.drain(n.Pool.DrainTimeout, "it was idle and made room for "+describe(n.Claim))
		records = append(records, yielded)
	}
	m.mu.Unlock()

	err := m.commit(ctx, true, records, func() {
		e := m.engines[r.ID]
		t.moveTo(e)
		if c.claim != nil {
			m.lastClaim, e.lastUsed = time.Now(), time.Now()
		} else {
			m.spawn(func() { m.launch(e, n) })
		}
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range c.yield {
		e.leaving = false
	}
	return err
}

func (m *Manager) newRecord(n need) record {
	id := make([]byte, IDBytes)
	rand.Read(id)
	r := record{
		ID: hex.EncodeToString(id), Node: m.Node, KeyID: m.authority.KeyID, Claim: n.Claim,
		Fingerprint: n.fingerprint, Revision: n.Pool.Revision, Overrides: n.Overrides,
		Cluster: n.Launch.Cluster, Runtime: n.Launch.Runtime, RunAs: n.Launch.RunAs, Queue: n.Launch.Queue,
		DriverMemory: n.Launch.Conf["spark.driver.memory"],
	}
	r.Secrets = m.sealSecrets(r.ID, n.Launch)
	r.enter(requested, "for "+describe(n.Claim))
	return r
}

// Running returns the agent of each ready engine, by id.
func (m *Manager) Running() map[string]spark.Agent {
	m.mu.Lock()
	defer m.mu.Unlock()
	agents := map[string]spark.Agent{}
	for id, e := range m.engines {
		if e.agent != nil && e.live() {
			agents[id] = e.agent
		}
	}
	return agents
}

// Hold returns a ticket for a session that is already open in an engine.
func (m *Manager) Hold(id string) (*Ticket, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.engines[id]
	if e == nil || !e.live() {
		return nil, fmt.Errorf("engine %s has stopped", id)
	}
	t := &Ticket{m: m}
	t.moveTo(e)
	return t, nil
}
