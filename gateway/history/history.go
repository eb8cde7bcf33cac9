// Package history keeps the record of who changed what through the admin API. An entry is written in
// the same commit as its change, so neither exists without the other.
package history

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Kept is how many of the latest changes the history holds.
const Kept = 10_000

const headKey = "history/head" // holds the id of the latest change

func key(id int64) string { return fmt.Sprintf("history/changes/%019d", id) }

// Log is the history in one store.
type Log struct {
	store store.Store
	mu    sync.Mutex // keeps this node's writers from conflicting over the head
}

// New returns the history in s.
func New(s store.Store) *Log { return &Log{store: s} }

func (l *Log) head(ctx context.Context) (id, version int64, err error) {
	e, err := l.store.Get(ctx, headKey)
	if errors.Is(err, store.ErrNotFound) {
		return 0, 0, nil
	} else if err != nil {
		return 0, 0, err
	}
	id, err = store.Decode[int64](e)
	return id, e.Version, err
}

// Commit applies ops and records the change, giving it its id and time. store.ErrConflict may also
// mean that another node recorded a change meanwhile, so the caller checks again and retries.
func (l *Log) Commit(ctx context.Context, change api.Change, ops ...store.Op) (int64, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	last, version, err := l.head(ctx)
	if err != nil {
		return 0, err
	}
	change.ID, change.At = last+1, time.Now().UTC()
	entry, entryErr := store.Encode(change)
	head, headErr := store.Encode(change.ID)
	if err := errors.Join(entryErr, headErr); err != nil {
		return 0, err
	}
	ops = append(slices.Clip(ops), store.Op{Key: headKey, Value: head, Version: version}, store.Op{Key: key(change.ID), Value: entry})
	if change.ID > Kept {
		ops = append(ops, store.Op{Key: key(change.ID - Kept), Version: store.Any, Delete: true})
	}
	return l.store.Commit(ctx, ops...)
}

// Read returns up to limit changes that keep accepts, newest first, starting below the id before.
// A before of 0 starts at the latest.
func (l *Log) Read(ctx context.Context, before int64, limit int, keep func(api.Change) bool) ([]api.Change, error) {
	id, _, err := l.head(ctx)
	if err != nil {
		return nil, err
	}
	if before > 0 {
		id = min(id, before-1)
	}
	changes := []api.Change{}
	for ; id > 0 && len(changes) < limit; id-- {
		e, err := l.store.Get(ctx, key(id))
		if errors.Is(err, store.ErrNotFound) {
			break
		} else if err != nil {
			return nil, err
		}
		change, err := store.Decode[api.Change](e)
		if err != nil {
			return nil, err
		}
		if keep(change) {
			changes = append(changes, change)
		}
	}
	return changes, nil
}
