package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const (
	// maxOperations bounds what a client that never closes its statements can hold.
	maxOperations = 10_000
	// openAttempts is how many engines a session tries, if each dies just as it is picked.
	openAttempts = 3
	reopenDelay  = 200 * time.Millisecond
	closeTimeout = 5 * time.Second
)

var errClosed = errors.New("the session was closed")

// Session is one client's state in an engine. It is safe for concurrent use.
type Session struct {
	// Frontend is for the front end's own state.
	Frontend atomic.Value

	m        *Manager
	handle   Handle
	id       string
	identity auth.Identity // as it was at the start
	memo     string
	durable  bool
	opened   time.Time
	used     usage
	grants   *grants
	launch   *Operation
	leave    func() // gives back its place under the policy's limits

	ctx context.Context // ends when the session dies, with the reason as its cause
	end context.CancelCauseFunc

	ticket atomic.Pointer[engine.Ticket]
	agent  spark.Agent // set before launch finishes

	// handing keeps a statement from being admitted while the session is handed over.
	handing sync.Mutex

	mu         sync.Mutex
	operations map[*Operation]struct{}
	statements int
	closed     bool
}

func newSession(m *Manager, g *grants, ticket *engine.Ticket, leave func(), memo string) *Session {
	s := &Session{m: m, grants: g, identity: g.identity, leave: leave, opened: time.Now(), operations: map[*Operation]struct{}{}}
	s.memo, s.durable = memo, g.principal.PerRequest && m.Engines.PeerAddress != ""
	s.ticket.Store(ticket)
	s.handle = m.newHandle(sessionHandle, ticket.Engine().ID, s.identity.Authenticated)
	s.id = s.handle.String()
	s.ctx, s.end = context.WithCancelCause(context.Background())
	s.used.touch()
	s.launch = s.newOperation("")
	return s
}

// Handle is what the client must present to use the session.
func (s *Session) Handle() Handle { return s.handle }

// Memo is what the front end gave Open.
func (s *Session) Memo() string { return s.memo }

// User is who the session acts as.
func (s *Session) User() string { return s.identity.User }

// SparkVersion is known even while the engine is starting.
func (s *Session) SparkVersion() string {
	return s.m.SparkVersions[s.grants.current().Engine.Launch.Runtime]
}

// Option returns a setting that the gateway itself reads, or "".
func (s *Session) Option(key string) string { return s.grants.option(key) }

// Launch is an operation that finishes when the session has its engine.
func (s *Session) Launch() *Operation { return s.launch }

// Err says why the session can run no statement, or is nil if it can.
func (s *Session) Err() error {
	err := context.Cause(s.ctx)
	if err == nil {
		err = s.ticket.Load().Engine().Retired
	}
	if err != nil {
		return &result.Error{Message: fmt.Sprintf("%v. Connect again (Invalid SessionHandle)", err), SQLState: stateNoSession}
	}
	if err := s.grants.decide(s.ctx, s.m.Snapshot(), s.m.Directory); err != nil {
		return withState(err, stateForbidden)
	}
	return nil
}

// Close ends the session and its operations. It does not wait for the engine.
func (s *Session) Close() {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.end(errClosed)
	for _, o := range append(s.openOperations(), s.launch) {
		o.Close()
	}
	s.leave()
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	delete(s.m.sessions, s.handle.ID)
}

// live attaches the session to its engine, and has it stay.
func (s *Session) live() {
	cold := !s.ticket.Load().Engine().Ready
	if err := s.attach(); err != nil {
		if s.agent == nil {
			err = inLayer(layerLaunch, err)
		} else {
			err = inLayer(layerEngine, err)
		}
		s.end(err)
		s.launch.abort(Failed, withState(err, stateRejected))
	} else {
		s.finishLaunch()
		if cold {
			s.m.Observer.Launched(s.origin(), time.Since(s.opened))
		}
	}
	s.stay()
}

// stay has everything given back once the session or its engine has ended. It does not wait for
// that, since a goroutine would be much of what an idle session costs.
func (s *Session) stay() {
	ticket := s.ticket.Load()
	life := ticket.Engine().Life
	unwatch := context.AfterFunc(life, func() { s.end(context.Cause(life)) })
	s.m.workers.Add(1)
	context.AfterFunc(s.ctx, func() {
		defer s.m.workers.Done()
		unwatch()
		s.giveBack(life, ticket)
	})
}

func (s *Session) giveBack(life context.Context, ticket *engine.Ticket) {
	s.leave()
	defer s.observeEnd()
	if s.handedOver() {
		ticket.HandOver()
		return
	}
	// The place is free at once, so a client that reconnects does not count twice.
	ticket.Release()
	if s.agent == nil {
		return
	}
	ctx, cancel := context.WithTimeout(life, closeTimeout)
	defer cancel()
	if err := s.agent.CloseSession(ctx, s.ref()); err != nil && life.Err() == nil {
		s.m.Log.Warn("cannot close a session in its engine", "session", s.id, "error", err)
	}
}

func (s *Session) handedOver() bool { return errors.Is(context.Cause(s.ctx), errHandedOver) }

func (s *Session) attach() error {
	for attempt := 1; ; attempt++ {
		ticket := s.ticket.Load()
		agent, err := ticket.Wait(s.ctx, s.launch.log.add)
		if err != nil {
			return err
		}
		s.agent = agent
		if err = s.openIn(ticket.Engine()); !errors.Is(err, spark.ErrUnreachable) || attempt == openAttempts {
			return err
		}
		if cause := ticket.Check(s.ctx); s.ctx.Err() != nil {
			return cause
		} else if cause == nil {
			time.Sleep(reopenDelay)
		}
		s.launch.log.add("The engine did not answer; finding another")
		next, err := s.m.Engines.Acquire(s.ctx, s.identity.User, s.grants.current())
		if err != nil {
			return err
		}
		s.agent = nil
		s.ticket.Swap(next).Release()
	}
}

func (s *Session) openIn(held engine.Holding) error {
	p := s.grants.settle(held.Claim)
	for _, note := range p.Notes {
		s.launch.log.add(note)
	}
	session := spark.Session{ID: s.id, Node: s.m.Engines.Node, User: s.identity.User, Settings: s.grants.engineSettings(p), Record: s.record()}
	if s.durable {
		session.KeepMillis = cmp.Or(p.Limits.SessionIdleTimeout, defaultKeep).Milliseconds()
	}
	// Opening is never abandoned halfway, or the engine could get the close before the open.
	err := s.agent.OpenSession(held.Life, session)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(held.Life)
	defer cancel()
	defer context.AfterFunc(s.ctx, cancel)()

	for i, sql := range p.Engine.Pool.SessionInitSQL {
		if err := spark.Run(ctx, s.agent, s.ref(), sql); err != nil {
			return fmt.Errorf("session_init_sql[%d] of pool %q: %w", i, p.Engine.Pool.Name, err)
		}
	}
	var use []string
	if p.Catalog != "" {
		use = append(use, "SET CATALOG "+Quote(p.Catalog))
	}
	// Drivers send "default" unasked, and selecting it would put the metastore in every query's way.
	if p.Database != "" && !strings.EqualFold(p.Database, "default") {
		use = append(use, "USE "+Quote(p.Database))
	}
	for _, sql := range use {
		if err := spark.Run(ctx, s.agent, s.ref(), sql); errors.Is(err, spark.ErrUnreachable) {
			return err
		} else if err != nil {
			return inLayer(layerCatalog, err)
		}
	}
	return nil
}

// Quote makes any name one identifier in Spark's SQL.
func Quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (s *Session) openOperations() []*Operation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.operations))
}

// expire applies the policy's idle timeouts. A running statement keeps its session open.
func (s *Session) expire() {
	limits, running := s.grants.current().Limits, false
	for _, o := range s.openOperations() {
		if o.used.idle(limits.OperationIdleTimeout) {
			s.m.Log.Info("closing an abandoned statement", "session", s.id, "operation", o.handle, "user", s.identity.User)
			o.Close()
		} else if o.Status().State == Running {
			running = true
		}
	}
	if (!running && s.used.idle(limits.SessionIdleTimeout)) || (s.ctx.Err() != nil && s.used.idle(deadRetention)) {
		s.m.Log.Info("closing an abandoned session", "session", s.id, "user", s.identity.User)
		s.Close()
	}
}

func (s *Session) status() api.Session {
	p, held := s.grants.current(), s.ticket.Load().Engine()
	status := api.Session{
		ID: s.id, Name: p.Name, User: s.identity.User, AuthenticatedUser: s.identity.Authenticated,
		Policy: p.Policy, Pool: held.Claim.Pool, Engine: held.ID,
		OpenedAt: s.opened, LastUsedAt: s.used.time(), Operations: len(s.openOperations()),
	}
	if s.identity.Address.IsValid() {
		status.ClientAddress = s.identity.Address.String()
	}
	return status
}
