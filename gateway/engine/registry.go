package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
)

const (
	registryPrefix = "registry/"
	enginePrefix   = registryPrefix + "engines/"
	nodePrefix     = registryPrefix + "nodes/"
	// guardKey is rewritten by every launch and claim, so two nodes cannot both take the last
	// place under a cap, or both launch for one owner.
	guardKey = "registry-guard"

	storeTimeout = 10 * time.Second
)

// refresh makes the local copy match the store. The caller holds m.writing.
func (m *Manager) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	// Read first, so that the copy is at least as new as the guard says.
	guard, err := m.Store.Get(ctx, guardKey)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return err
	}
	entries, err := m.Store.List(ctx, registryPrefix)
	if err != nil {
		return err
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	listed := make(map[string]bool, len(entries))
	nodes := map[string]Node{}
	for _, entry := range entries {
		if node, ok := strings.CutPrefix(entry.Key, nodePrefix); ok {
			if nodes[node], err = store.Decode[Node](entry); err != nil {
				return err
			}
			continue
		}
		id := strings.TrimPrefix(entry.Key, enginePrefix)
		listed[id] = true
		if e := m.engines[id]; e != nil && e.version == entry.Version {
			continue
		}
		r, err := store.Decode[record](entry)
		if err != nil {
			return err
		}
		m.apply(r, entry.Version)
	}
	for id, e := range m.engines {
		if !listed[id] {
			m.forget(e)
		}
	}
	m.guard, m.nodes = guard.Version, nodes
	return nil
}

// commit writes records over the versions in the local copy, then updates the copy and calls
// then, both under m.mu. The caller holds m.writing, and refreshes after a conflict.
func (m *Manager) commit(ctx context.Context, guarded bool, records []record, then func()) error {
	var ops []store.Op
	if guarded {
		ops = append(ops, store.Op{Key: guardKey, Version: m.guard})
	}
	for _, r := range records {
		value, err := store.Encode(r)
		if err != nil {
			return err
		}
		op := store.Op{Key: enginePrefix + r.ID, Value: value}
		if e := m.engines[r.ID]; e != nil {
			op.Version = e.version
		}
		ops = append(ops, op)
	}
	// A write must not be abandoned just because the client that caused it has left.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	version, err := m.Store.Commit(ctx, ops...)
	if err != nil {
		return fmt.Errorf("write to the engine registry: %w", err)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if guarded {
		m.guard = version
	}
	for _, r := range records {
		m.apply(r, version)
	}
	if then != nil {
		then()
	}
	return nil
}

// transact runs a read-decide-commit step, again on a fresh copy whenever another node got in first.
func (m *Manager) transact(ctx context.Context, step func() error) error {
	m.writing.Lock()
	defer m.writing.Unlock()
	for {
		if err := step(); !errors.Is(err, store.ErrConflict) {
			return err
		}
		if err := m.refresh(ctx); err != nil {
			return err
		}
	}
}

// update changes an engine's record, unless the engine has stopped, which is final.
func (m *Manager) update(ctx context.Context, e *engine, change func(*record)) error {
	return m.transact(ctx, func() error {
		r := e.record
		if r.state() == stopped {
			return nil
		}
		change(&r)
		return m.commit(ctx, false, []record{r}, nil)
	})
}
