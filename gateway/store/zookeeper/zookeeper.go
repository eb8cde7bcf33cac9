// Package zookeeper is the store that several gateways share, and the place where they advertise
// themselves to clients. It knows nothing of what the records or the advertisements mean.
//
// A key is a node under the chroot, and its version is the id of the transaction that last wrote it.
package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

const (
	// patience is how long after the loss of a connection calls wait for the next. It covers an
	// election. Later calls fail at once, so that an outage holds nobody up.
	patience = 8 * time.Second
	// callLimit bounds a call whose context does not.
	callLimit  = 20 * time.Second
	retryPause = 50 * time.Millisecond
)

var errClosed = errors.New("the store is closed")

// Store implements store.Store.
type Store struct {
	*ensemble
	log       *slog.Logger
	ctx       context.Context // ends at Close
	stop      context.CancelCauseFunc
	workers   sync.WaitGroup
	complaint atomic.Pointer[string]
	refused   chan error
	untidy    chan struct{} // signals that ended leases may have keys left

	// writing is held across each commit, and guards the fields under it.
	writing chan struct{}
	leased  map[string]*lease // by key

	mu        sync.Mutex
	current   *session      // nil while there is no connection
	replaced  chan struct{} // closed when current changes
	downSince time.Time
	watchers  map[chan struct{}]string // to the directory's path
	ended     []*lease                 // whose keys may still exist
}

var _ store.Store = (*Store)(nil)

// Open connects to the ensemble, and creates the chroot if need be.
func Open(ctx context.Context, settings Settings, log *slog.Logger) (*Store, error) {
	e, err := settings.resolve(log)
	if err != nil {
		return nil, fmt.Errorf("store.zookeeper: %w", err)
	}
	s := &Store{
		ensemble: e, log: log, refused: make(chan error, 1), untidy: make(chan struct{}, 1), writing: make(chan struct{}, 1),
		leased: map[string]*lease{}, replaced: make(chan struct{}), downSince: time.Now(), watchers: map[chan struct{}]string{},
	}
	s.ctx, s.stop = context.WithCancelCause(context.WithoutCancel(ctx))
	connected := s.replaced
	s.workers.Go(s.supervise)
	s.workers.Go(s.tidy)
	select {
	case <-connected:
		return s, nil
	case err = <-s.refused:
	case <-ctx.Done():
		err = ctx.Err()
	case <-time.After(patience):
		err = s.unavailable()
	}
	return nil, errors.Join(fmt.Errorf("open the store: %w", err), s.Close())
}

// Close implements store.Store.
func (s *Store) Close() error {
	s.mu.Lock()
	s.stop(errClosed)
	s.mu.Unlock()
	s.workers.Wait()
	return nil
}

func (s *Store) publish(n *session) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if n != s.current {
		close(s.replaced)
		s.current, s.replaced, s.downSince = n, make(chan struct{}), time.Now()
	}
}

// connected returns the session once it has a connection.
func (s *Store) connected(ctx context.Context) (*session, error) {
	for {
		s.mu.Lock()
		n, replaced, since := s.current, s.replaced, s.downSince
		s.mu.Unlock()
		switch {
		case s.ctx.Err() != nil:
			return nil, context.Cause(s.ctx)
		case n != nil:
			return n, nil
		}
		select {
		case <-replaced:
		case <-s.ctx.Done():
		case <-ctx.Done():
			return nil, s.interrupted(ctx)
		case <-time.After(time.Until(since.Add(patience))):
			return nil, s.unavailable()
		}
	}
}

// call runs requests, again whenever the connection fails under them. They may go on after it returns.
func call[T any](ctx context.Context, s *Store, requests func(context.Context, *session) (T, error)) (value T, err error) {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	for ctx.Err() == nil {
		n, err := s.connected(ctx)
		if err != nil {
			return value, err
		}
		got, err := await(ctx, func() (T, error) { return requests(ctx, n) })
		if err == nil || !transient(err) && ctx.Err() == nil {
			return got, s.explain(err)
		}
		wait.For(ctx, retryPause)
	}
	return value, s.interrupted(ctx)
}

func (s *Store) lastComplaint() string {
	if text := s.complaint.Load(); text != nil {
		return *text
	}
	return "no server has answered"
}

func (s *Store) unavailable() error {
	return fmt.Errorf("%w: no connection to %s (%s)", store.ErrUnavailable, s.ensemble, s.lastComplaint())
}

func (s *Store) interrupted(ctx context.Context) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	return fmt.Errorf("%w: %s did not answer in time: %w", store.ErrUnavailable, s.ensemble, ctx.Err())
}

func (s *Store) explain(err error) error {
	if errors.Is(err, zk.ErrNoAuth) {
		return fmt.Errorf("%s denies access: check that username and password_file are those that %s was created with, and that they may create nodes: %w", s.ensemble, s.root, err)
	}
	return err
}
