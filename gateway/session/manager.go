// Package session owns what clients have open: sessions, their statements and their cursors. It
// asks the policy what a session may do and the engine manager where, answers status from memory,
// and knows nothing of any client's wire protocol.
package session

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const (
	sweepInterval = time.Second
	// deadRetention is how long a dead session can still tell its client why it died.
	deadRetention = 10 * time.Minute
	// A drain waits for a result that was touched this recently and is not yet read to its end.
	drainPatience = 10 * time.Second
	drainInterval = 100 * time.Millisecond
)

// The SQLSTATEs of the gateway's own errors.
const (
	stateRejected  = "08004"
	stateNoSession = "08003"
	stateUnknown   = "08007" // the statement's outcome
	stateForbidden = "42501"
	stateLimit     = "54000"
	stateCanceled  = "HY008"
	stateTimeout   = "HYT00"
)

var (
	errDraining    = &result.Error{Message: "this gateway is shutting down; connect again", SQLState: stateRejected}
	errNoSession   = &result.Error{Message: "Invalid SessionHandle: the session was closed, timed out, or is not yours; connect again", SQLState: stateNoSession}
	errNoOperation = &result.Error{Message: "Invalid OperationHandle: the statement was closed, timed out, or is not yours"}
)

// Options is what a Manager works with.
type Options struct {
	Snapshot  func() *policy.Snapshot
	Directory auth.Directory
	Engines   *engine.Manager
	Keyring   *keyring.Keyring
	// SparkVersions has each runtime's version, which clients ask for before an engine is up.
	SparkVersions map[string]string
	// SpoolDir holds results for clients that rewind. Empty means the system's temporary directory.
	SpoolDir string
	// Shared is the store, if other nodes use it too.
	Shared store.Store
	// Gate, if set, may refuse a session or a statement whatever the policy says.
	Gate     func(id auth.Identity, pool string) error
	Observer Observer // may be nil
	Log      *slog.Logger
}

// Manager is safe for concurrent use.
type Manager struct {
	Options
	ctx      context.Context // ends at Close
	cancel   context.CancelFunc
	workers  sync.WaitGroup
	draining atomic.Bool

	addresses  sync.Map // of every node seen, by id
	takingOver sync.Mutex

	slots     slots
	census    census
	queue     queue
	readAhead readAhead
	spools    spoolSpace

	mu         sync.RWMutex
	sessions   map[[16]byte]*Session
	operations map[[16]byte]*Operation
}

// Start returns a manager, which runs until Close.
func Start(o Options) *Manager {
	m := &Manager{Options: o, sessions: map[[16]byte]*Session{}, operations: map[[16]byte]*Operation{}}
	if o.Observer == nil {
		m.Observer = unobserved{}
	}
	m.spools.dir, m.slots.m, m.census.slots = o.SpoolDir, m, &m.slots
	m.ctx, m.cancel = context.WithCancel(context.Background())
	m.workers.Go(m.sweep)
	return m
}

// Open decides a client's session and finds its engine. It waits only for an engine that is
// already running. Otherwise statements wait, with the launch's progress in their log. The memo is
// the front end's own, and stays with the session if it moves to another node.
func (m *Manager) Open(ctx context.Context, p auth.Principal, config map[string]string, memo string) (*Session, error) {
	return m.openAs(ctx, &grants{principal: p, config: config}, memo)
}

func (m *Manager) openAs(ctx context.Context, g *grants, memo string) (*Session, error) {
	if m.draining.Load() {
		return nil, &Absent{err: errDraining}
	}
	began := time.Now()
	s, err := m.open(ctx, g, memo)
	if err != nil {
		m.Log.Info("session refused", "user", g.principal.Name, "client", g.principal.Address, "reason", err)
		m.refused(g, err)
		return nil, withState(err, stateRejected)
	}
	m.Observer.Opened(s.origin(), time.Since(began))
	return s, nil
}

func (m *Manager) open(ctx context.Context, g *grants, memo string) (_ *Session, err error) {
	if g.request, err = policy.ParseRequest(g.config); err != nil {
		return nil, inLayer(layerPolicy, err)
	}
	g.request.SparkConnect = g.connect
	if err := g.decide(ctx, m.Snapshot(), m.Directory); err != nil {
		return nil, inLayer(layerDirectory, err)
	}
	identity, placement := g.identity, g.placement
	if err := m.barred(identity, placement.Engine.Claim.Pool); err != nil {
		return nil, err
	}
	leave, err := m.census.enter(ctx, identity, placement)
	if err != nil {
		return nil, inLayer(layerLimits, err)
	}
	ticket, err := m.Engines.Acquire(ctx, identity.User, placement)
	if err != nil {
		leave()
		return nil, inLayer(layerLaunch, err)
	}

	held := ticket.Engine()
	s := newSession(m, g, ticket, leave, memo)
	m.mu.Lock()
	m.sessions[s.handle.ID] = s
	m.operations[s.launch.handle.ID] = s.launch
	m.mu.Unlock()
	m.Log.Debug("session opened", "session", s.id, "user", identity.User, "policy", placement.Policy, "engine", held.ID)
	m.workers.Go(s.live)

	if held.Ready {
		if status := s.launch.Wait(ctx); status.Err != nil {
			s.Close()
			return nil, status.Err
		}
	}
	return s, nil
}

// Session returns the session behind a handle, if it is this principal's.
func (m *Manager) Session(p auth.Principal, h Handle) (*Session, error) {
	m.mu.RLock()
	s := m.sessions[h.ID]
	m.mu.RUnlock()
	if s == nil || !m.opens(sessionHandle, s.handle, h, s, p) {
		return nil, &Absent{h, errNoSession}
	}
	s.used.touch()
	return s, nil
}

// Operation returns the operation behind a handle, if it is this principal's.
func (m *Manager) Operation(p auth.Principal, h Handle) (*Operation, error) {
	m.mu.RLock()
	o := m.operations[h.ID]
	m.mu.RUnlock()
	if o == nil || !m.opens(operationHandle, o.handle, h, o.session, p) {
		return nil, &Absent{h, errNoOperation}
	}
	o.touch()
	return o, nil
}

// Sessions describes the live sessions, oldest first.
func (m *Manager) Sessions() []api.Session {
	return slices.SortedFunc(m.SessionsAfter(""), func(a, b api.Session) int { return a.OpenedAt.Compare(b.OpenedAt) })
}

// SessionsAfter describes, in the order of their ids, as many live sessions past an id as are taken.
func (m *Manager) SessionsAfter(id string) iter.Seq[api.Session] {
	return func(yield func(api.Session) bool) {
		rest := slices.DeleteFunc(snapshotOf(m, m.sessions), func(s *Session) bool { return s.id <= id })
		slices.SortFunc(rest, func(a, b *Session) int { return strings.Compare(a.id, b.id) })
		for _, s := range rest {
			if s.ctx.Err() == nil && !yield(s.status()) {
				return
			}
		}
	}
}

// Drain refuses new sessions and statements, and returns when those under way have been run and
// read, or when ctx ends. Durable sessions are handed to other nodes instead, each at its next pause.
func (m *Manager) Drain(ctx context.Context) {
	m.draining.Store(true)
	for {
		busy := false
		for _, s := range snapshotOf(m, m.sessions) {
			if s.durable && s.ctx.Err() == nil {
				busy = !s.handOver(ctx) || busy
			} else {
				busy = busy || slices.ContainsFunc(s.openOperations(), (*Operation).underWay)
			}
		}
		if !busy {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(drainInterval):
		}
	}
}

// Close closes every session but the durable ones, which stay open in their engines. No other call
// may overlap or follow it.
func (m *Manager) Close() {
	for _, s := range snapshotOf(m, m.sessions) {
		if s.durable {
			s.abandon()
		} else {
			s.Close()
		}
	}
	m.cancel()
	m.workers.Wait()
}

// sweep closes what clients have abandoned.
func (m *Manager) sweep() {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-m.ctx.Done():
			return
		case <-ticker.C:
		}
		for _, s := range snapshotOf(m, m.sessions) {
			s.expire()
		}
	}
}

func snapshotOf[T any](m *Manager, all map[[16]byte]T) []T {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.Collect(maps.Values(all))
}

// withState gives an error a SQLSTATE, unless it has one.
func withState(err error, state string) error {
	if known, ok := errors.AsType[*result.Error](err); ok && known.SQLState != "" {
		state = known.SQLState
	}
	if l, ok := errors.AsType[layered](err); ok {
		return layered{&result.Error{Message: faultOf(err, "").Error, SQLState: state}, l.layer}
	}
	return &result.Error{Message: err.Error(), SQLState: state}
}
