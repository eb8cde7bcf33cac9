package zookeeper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

// pipelined is how many reads one call has on the wire.
const pipelined = 64

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key string) (store.Entry, error) {
	if store.CheckOps([]store.Op{{Key: key}}) != nil {
		return store.Entry{}, fmt.Errorf("%s: %w", key, store.ErrNotFound)
	}
	return call(ctx, s, func(_ context.Context, n *session) (store.Entry, error) {
		// The server may be behind the one that took a commit.
		if _, err := n.Sync(s.root); err != nil {
			return store.Entry{}, err
		}
		value, stat, err := n.Get(s.keyPath(key))
		if errors.Is(err, zk.ErrNoNode) {
			return store.Entry{}, fmt.Errorf("%s: %w", key, store.ErrNotFound)
		} else if err != nil {
			return store.Entry{}, err
		}
		return store.Entry{Key: key, Value: value, Version: stat.Mzxid}, nil
	})
}

// List implements store.Store. It reads only the nodes that have changed since they were last listed.
func (s *Store) List(ctx context.Context, prefix string) ([]store.Entry, error) {
	if err := store.CheckPrefix(prefix); err != nil {
		return nil, err
	}
	return call(ctx, s, func(ctx context.Context, n *session) ([]store.Entry, error) {
		// Watches that earlier commits fired arrive before this answer does.
		if _, err := n.Sync(s.root); err != nil {
			return nil, err
		}
		entries, err := n.walk(ctx, n.cache.Load(), s.dirPath(prefix), prefix)
		slices.SortFunc(entries, func(a, b store.Entry) int { return cmp.Compare(a.Key, b.Key) })
		return entries, err
	})
}

// node is a key's or a directory's node as it was read. It holds until its watch fires, or until
// the connection is lost, since the library sets watches again only some time after it reconnects.
type node struct {
	watch    <-chan zk.Event
	children []string
	value    []byte
	version  int64
}

func cached(cache *sync.Map, path string) *node {
	known, _ := cache.Load(path)
	if n, ok := known.(*node); ok {
		select {
		case <-n.watch:
		default:
			return n
		}
	}
	return nil
}

func (n *session) walk(ctx context.Context, cache *sync.Map, dir, prefix string) ([]store.Entry, error) {
	names, err := n.children(cache, dir)
	if err != nil {
		return nil, err
	}
	found := make([][]store.Entry, len(names))
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(pipelined)
	for i, name := range names {
		escaped, isKey := strings.CutSuffix(name, keySuffix)
		segment, err := url.PathUnescape(escaped)
		if err != nil { // not a node that a gateway wrote
			continue
		}
		path := dir + "/" + name
		if known := cached(cache, path); isKey && known != nil {
			found[i] = known.entry(prefix + segment)
			continue
		}
		reads.Go(func() (err error) {
			switch {
			case ctx.Err() != nil:
				return ctx.Err()
			case isKey:
				found[i], err = n.read(cache, path, prefix+segment)
			default:
				found[i], err = n.walk(ctx, cache, path, prefix+segment+"/")
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return slices.Concat(found...), nil
}

func (n *node) entry(key string) []store.Entry {
	return []store.Entry{{Key: key, Value: bytes.Clone(n.value), Version: n.version}}
}

// read returns no entry for a key that has just been deleted.
func (n *session) read(cache *sync.Map, path, key string) ([]store.Entry, error) {
	value, stat, watch, err := n.GetW(path)
	if errors.Is(err, zk.ErrNoNode) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	fresh := &node{watch: watch, value: value, version: stat.Mzxid}
	cache.Store(path, fresh)
	return fresh.entry(key), nil
}

// children takes a missing directory for an empty one.
func (n *session) children(cache *sync.Map, dir string) ([]string, error) {
	if known := cached(cache, dir); known != nil {
		return known.children, nil
	}
	names, _, watch, err := n.ChildrenW(dir)
	if errors.Is(err, zk.ErrNoNode) {
		var exists bool
		if exists, _, watch, err = n.ExistsW(dir); exists {
			return n.children(cache, dir)
		}
	}
	if err == nil {
		cache.Store(dir, &node{watch: watch, children: names})
	}
	return names, err
}

// Watch implements store.Store. ZooKeeper's watches fire once and cover one node, so it lists the
// prefix to set them, and signals only then: no change can fall between the two.
func (s *Store) Watch(ctx context.Context, prefix string) <-chan struct{} {
	changes, fired := make(chan struct{}, 1), make(chan struct{}, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		close(changes)
		return changes
	}
	s.watchers[fired] = s.dirPath(prefix)
	s.workers.Go(func() {
		defer close(changes)
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.ctx, cancel)()
		for ctx.Err() == nil {
			var retry <-chan time.Time
			if _, err := s.List(ctx, prefix); err == nil {
				wait.Signal(changes)
			} else {
				retry = time.After(time.Second)
			}
			select {
			case <-ctx.Done():
			case <-fired:
			case <-retry:
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.watchers, fired)
	})
	return changes
}

// wake tells the watchers of a path, or all of them if it is empty.
func (s *Store) wake(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for fired, dir := range s.watchers {
		if path == "" || Within(path, dir) {
			wait.Signal(fired)
		}
	}
}
