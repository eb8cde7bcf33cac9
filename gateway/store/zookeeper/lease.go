package zookeeper

import (
	"context"
	"errors"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

// lease is a share of one session. Its keys are that session's ephemeral nodes.
type lease struct {
	store   *Store
	session *session
	ctx     context.Context
	end     context.CancelFunc
	keys    map[string]bool // that it may have created; guarded by store.writing
	queued  bool            // whether it has been added to store.ended; guarded by store.mu
}

// Lease implements store.Store.
func (s *Store) Lease(ctx context.Context) (store.Lease, error) {
	n, err := s.connected(ctx)
	if err != nil {
		return nil, err
	}
	l := &lease{store: s, session: n, keys: map[string]bool{}}
	l.ctx, l.end = context.WithCancel(n.ctx)
	context.AfterFunc(l.ctx, l.queue)
	return l, nil
}

func (l *lease) Done() <-chan struct{} { return l.ctx.Done() }

// Release leaves the keys that it cannot delete to be deleted when ZooKeeper is back.
func (l *lease) Release(ctx context.Context) error {
	l.end()
	l.queue()
	if _, err := l.store.Commit(ctx); !errors.Is(err, errClosed) {
		return err
	}
	return nil
}

func (l *lease) queue() {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	if !l.queued {
		l.queued, l.store.ended = true, append(l.store.ended, l)
		wait.Signal(l.store.untidy)
	}
}

// track notes which lease each key belongs to after a commit. The caller holds s.writing.
func (s *Store) track(ops []store.Op, before []*zk.Stat, inDoubt bool) {
	for i, op := range ops {
		created := before[i] == nil && !op.Delete && !op.CheckOnly
		if old := s.leased[op.Key]; old != nil && (created || op.Delete && !inDoubt) {
			delete(old.keys, op.Key)
			delete(s.leased, op.Key)
		}
		if l, ok := op.Lease.(*lease); ok && created {
			l.keys[op.Key], s.leased[op.Key] = true, l
		}
	}
}

// tidy sweeps when no commit comes to do it.
func (s *Store) tidy() {
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-s.untidy:
		}
		if _, err := s.Commit(s.ctx); err != nil && wait.For(s.ctx, time.Second) {
			wait.Signal(s.untidy)
		}
	}
}

// sweep deletes the keys of ended leases. ZooKeeper would keep them for as long as it keeps their
// session, which it may do after this node has given that up. The caller holds s.writing.
func (s *Store) sweep(ctx context.Context) error {
	s.mu.Lock()
	ended := s.ended
	s.mu.Unlock()
	for _, l := range ended {
		for key := range l.keys {
			if err := s.drop(ctx, key, l.session.id); err != nil {
				return err
			}
			delete(l.keys, key)
			delete(s.leased, key)
		}
		s.mu.Lock()
		s.ended = s.ended[1:]
		s.mu.Unlock()
	}
	return nil
}

// drop deletes a key if it is a session's.
func (s *Store) drop(ctx context.Context, key string, owner int64) error {
	for {
		stat, err := call(ctx, s, func(_ context.Context, n *session) (*zk.Stat, error) {
			if _, err := n.Sync(s.root); err != nil {
				return nil, err
			}
			return n.stat(s.keyPath(key))
		})
		if stat == nil || stat.EphemeralOwner != owner {
			return err
		}
		if _, err = s.commit(ctx, []store.Op{{Key: key, Version: stat.Mzxid, Delete: true}}); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}
