package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

// Node is a gateway that is running on this store. Its record lasts as long as its store lease.
type Node struct {
	ID       string    `json:"id"`
	Address  string    `json:"address,omitempty"`
	Joined   time.Time `json:"joined"`
	Draining bool      `json:"draining,omitempty"`
}

// Nodes returns the live nodes, this one included, as last read from the store.
func (m *Manager) Nodes() []Node {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.nodes))
}

// StoreLease ties a key to this node's life. It is nil while the store cannot be reached.
func (m *Manager) StoreLease() store.Lease {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lease
}

// AnnounceDrain tells the other nodes to send this one no new work, and gives up leading.
func (m *Manager) AnnounceDrain(ctx context.Context) {
	m.mu.Lock()
	m.self.Draining = true
	m.mu.Unlock()
	if lease := m.StoreLease(); lease != nil {
		m.warn("cannot tell other nodes that this one is draining", m.announce(ctx, lease))
	}
}

// AwaitLaunches returns when this node is launching no engine that sessions on others may be
// waiting for, or when ctx ends. No other node can finish a launch.
func (m *Manager) AwaitLaunches(ctx context.Context) {
	launching := func() bool {
		m.mu.Lock()
		defer m.mu.Unlock()
		return len(m.where(func(e *engine) bool { return e.Node == m.Node && e.live() && !e.ready() && !e.spare() })) > 0
	}
	for ctx.Err() == nil && launching() {
		wait.For(ctx, statusInterval)
	}
}

// wanted reports whether an engine has sessions, or may have some that wait for it on the node that
// launches it. Those cannot be counted until it runs. The caller holds m.mu.
func (m *Manager) wanted(e *engine) bool {
	return e.sessions() > 0 || !e.ready() && !e.spare() && e.Node != m.Node
}

func (m *Manager) join(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	lease, err := m.Store.Lease(ctx)
	if err != nil {
		return err
	}
	m.mu.Lock()
	m.self.Joined = time.Now().Round(0)
	m.mu.Unlock()
	if err := m.announce(ctx, lease); err != nil {
		return errors.Join(err, lease.Release(ctx))
	}
	m.setLease(lease)
	return nil
}

func (m *Manager) announce(ctx context.Context, lease store.Lease) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	m.mu.Lock()
	value, err := store.Encode(m.self)
	m.mu.Unlock()
	if err == nil {
		_, err = m.Store.Commit(ctx, store.Op{Key: nodePrefix + m.Node, Value: value, Version: store.Any, Lease: lease})
	}
	return err
}

func (m *Manager) setLease(lease store.Lease) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.lease = lease
}

// follow keeps the local copy current and this node announced, through any outage of the store.
func (m *Manager) follow(changes <-chan struct{}) {
	var retry <-chan time.Time
	for {
		var expired <-chan struct{}
		lease := m.StoreLease()
		if lease != nil {
			expired = lease.Done()
		}
		select {
		case <-m.ctx.Done():
			if lease != nil {
				ctx, cancel := context.WithTimeout(context.WithoutCancel(m.ctx), time.Second)
				_ = lease.Release(ctx) // otherwise it lapses
				cancel()
			}
			return
		case <-expired:
			m.setLease(nil)
		case <-changes:
		case <-retry:
		}
		var err error
		if m.StoreLease() == nil {
			err = m.join(m.ctx)
		}
		retry = nil
		if err = errors.Join(err, m.sync(m.ctx)); err != nil {
			m.warn("cannot read the engine registry", err)
			retry = time.After(upkeepInterval)
		}
	}
}

// leads reports whether this node does the upkeep: the longest-standing one that is not draining.
// Two nodes that both think so do no harm, since every change is a compare-and-swap. A node that
// has lost the store does not lead, as the others may be using what it takes for idle or dead.
// The caller holds m.mu.
func (m *Manager) leads() bool {
	if _, joined := m.nodes[m.Node]; !joined || m.lease == nil {
		return false
	}
	rank := map[bool]int{true: 1}
	return slices.MinFunc(slices.Collect(maps.Values(m.nodes)), func(a, b Node) int {
		return cmp.Or(cmp.Compare(rank[a.Draining], rank[b.Draining]), a.Joined.Compare(b.Joined), cmp.Compare(a.ID, b.ID))
	}).ID == m.Node
}

// leading is leads for a caller that does not hold m.mu.
func (m *Manager) leading() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.leads()
}
