// Package config owns the resources that Terraform manages: it checks each write against the others
// and the host, stores it, and publishes the whole as one immutable policy snapshot. It knows nothing
// of HTTP, sessions or engines.
package config

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/history"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const (
	prefix         = "config/"
	resourcePrefix = prefix + "resources/"
	// Every write also swaps headKey, so a write that was checked against an outdated set of
	// resources cannot commit, on whichever node.
	headKey = prefix + "head"

	reloadPause = time.Second
)

// Registry is the gateway's configuration. It is safe for concurrent use.
type Registry struct {
	store   store.Store
	history *history.Log
	host    api.Host
	keys    *keyring.Keyring
	log     *slog.Logger

	mu    sync.Mutex // held by whoever replaces state
	state atomic.Pointer[state]
}

// Open loads the stored configuration. It fails rather than serve a part of it.
func Open(ctx context.Context, s store.Store, host api.Host, keys *keyring.Keyring, log *slog.Logger) (*Registry, error) {
	r := &Registry{store: s, history: history.New(s), host: host, keys: keys, log: log}
	r.state.Store(newState(nil, host))
	st, err := r.fresh(ctx)
	if err != nil {
		return nil, fmt.Errorf("load the configuration: %w", err)
	}
	for _, p := range st.whole().Check(host).Errors() {
		log.Warn("a stored resource does not fit this host, and sessions that reach it are refused", "problem", p.String())
	}
	return r, nil
}

// Snapshot returns the current policy. It never touches the store.
func (r *Registry) Snapshot() *policy.Snapshot { return r.state.Load().snapshot() }

// Changed returns a channel that is closed at the next change. Call it before Snapshot, so that no
// change falls between the two.
func (r *Registry) Changed() <-chan struct{} { return r.state.Load().replaced }

// Host returns what resources may refer to.
func (r *Registry) Host() api.Host { return r.host }

// History returns the log that the registry records its changes in.
func (r *Registry) History() *history.Log { return r.history }

// Run follows other nodes' writes until ctx ends or the store closes. While the store cannot be
// read, the last snapshot stays in force.
func (r *Registry) Run(ctx context.Context) {
	changes := r.store.Watch(ctx, prefix)
	for open := true; open; {
		var retry <-chan time.Time
		if err := r.Sync(ctx); err != nil && ctx.Err() == nil {
			r.log.Error("cannot reload the configuration; the last one stays in force", "error", err)
			retry = time.After(reloadPause)
		}
		select {
		case _, open = <-changes:
		case <-retry:
		}
	}
}

// Sync brings Snapshot up to every write that any node has acknowledged.
func (r *Registry) Sync(ctx context.Context) error {
	_, err := r.fresh(ctx)
	return err
}

// Get returns a resource.
func (r *Registry) Get(ctx context.Context, ref api.Ref) (Object, error) {
	st, err := r.fresh(ctx)
	if err != nil {
		return Object{}, err
	}
	if it := st.find(ref); it != nil {
		return it.Object, nil
	}
	return Object{}, notFound(ref)
}

// List returns the resources of a kind, sorted by name.
func (r *Registry) List(ctx context.Context, kind api.Kind) ([]api.Resource, error) {
	st, err := r.fresh(ctx)
	if err != nil {
		return nil, err
	}
	var resources []api.Resource
	for _, it := range st.items {
		if it.ref.Kind == kind {
			resources = append(resources, it.Resource)
		}
	}
	return resources, nil
}

// Count returns the number of resources of each kind in the current snapshot.
func (r *Registry) Count() map[api.Kind]int {
	counts := map[api.Kind]int{}
	for _, it := range r.state.Load().items {
		counts[it.ref.Kind]++
	}
	return counts
}

func notFound(ref api.Ref) error { return api.Errorf(api.CodeNotFound, "%s does not exist", ref) }

func (r *Registry) head(ctx context.Context) (int64, error) {
	e, err := r.store.Get(ctx, headKey)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	} else if err == nil {
		_, err = store.Decode[struct{}](e)
	}
	return e.Version, err
}

// fresh returns the state as the store has it. When nothing has changed that costs one read and no lock.
func (r *Registry) fresh(ctx context.Context) (*state, error) {
	head, err := r.head(ctx)
	if st := r.state.Load(); err != nil || st.head == head {
		return st, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reload(ctx)
}

// reload is fresh for a caller that holds mu. A list may show part of a commit, so it counts only if
// the head is the same before and after.
func (r *Registry) reload(ctx context.Context) (*state, error) {
	current := r.state.Load()
	for st := current; ; {
		head, err := r.head(ctx)
		if err != nil {
			return nil, err
		}
		if head == st.head {
			if st != current {
				r.publish(st)
			}
			return st, nil
		}
		if st, err = r.load(ctx, current); err != nil {
			return nil, err
		}
		st.head = head
	}
}

func (r *Registry) load(ctx context.Context, known *state) (*state, error) {
	entries, err := r.store.List(ctx, resourcePrefix)
	if err != nil {
		return nil, err
	}
	unchanged := make(map[string]*item, len(known.items))
	for _, it := range known.items {
		unchanged[keyOf(it.ref)] = it
	}
	items := make([]*item, len(entries))
	for i, e := range entries {
		if items[i] = unchanged[e.Key]; items[i] == nil || items[i].version != e.Version {
			if items[i], err = r.decode(e); err != nil {
				return nil, err
			}
		}
	}
	return newState(sorted(items), r.host), nil
}

func (r *Registry) publish(st *state) { close(r.state.Swap(st).replaced) }
