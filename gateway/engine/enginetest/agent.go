package enginetest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// SparkVersion is what every engine reports.
const SparkVersion = "4.1.2"

var errMoved = &result.Error{Message: "the session is another node's", SQLState: "08003"}

// Script runs one statement. Its ctx ends when the statement is cancelled.
type Script func(ctx context.Context, s spark.Statement, out *Output) error

// Engine is a running engine, and its spark.Agent.
type Engine struct {
	script Script
	stuck  *engine.Status
	life   context.Context
	end    context.CancelCauseFunc
	frozen atomic.Bool

	mu         sync.Mutex
	sessions   map[string]*session
	statements int
	emptySince time.Time
	tokensDue  bool
	tokens     []byte
	log        string
}

func newEngine(script Script) *Engine {
	e := &Engine{script: script, sessions: map[string]*session{}, emptySince: time.Now()}
	e.life, e.end = context.WithCancelCause(context.Background())
	return e
}

// Crash ends the engine's process.
func (e *Engine) Crash(reason string) { e.end(errors.New(reason)) }

// Freeze makes every later call hang.
func (e *Engine) Freeze() { e.frozen.Store(true) }

// Sessions counts those open in the engine.
func (e *Engine) Sessions() int {
	e.mu.Lock()
	defer e.mu.Unlock()
	return len(e.sessions)
}

func (e *Engine) call(ctx context.Context, f func()) error {
	if e.frozen.Load() {
		select {
		case <-ctx.Done():
		case <-e.life.Done():
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := errors.Join(ctx.Err(), e.life.Err()); err != nil {
		return fmt.Errorf("%w: %w", spark.ErrUnreachable, err)
	}
	f()
	return nil
}

// Renew implements spark.Agent.
func (e *Engine) Renew(ctx context.Context, r spark.Renewal) (load spark.Load, err error) {
	err = e.call(ctx, func() {
		for _, s := range e.sessions {
			if s.Node != r.Node {
				load.OtherSessions++
			}
		}
		load.TokensDue, load.Logged = e.tokensDue, int64(len(e.log))
		if load.Statements = e.statements; len(e.sessions) == 0 {
			load.IdleMillis = time.Since(e.emptySince).Milliseconds()
		}
	})
	return load, err
}

// AgeTokens makes the engine ask for new ones.
func (e *Engine) AgeTokens() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.tokensDue = true
}

// Tokens returns the last that it was given.
func (e *Engine) Tokens() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return string(e.tokens)
}

// SetTokens implements spark.Agent.
func (e *Engine) SetTokens(ctx context.Context, tokens []byte) error {
	return e.call(ctx, func() { e.tokens, e.tokensDue = tokens, false })
}

// Stop implements spark.Agent.
func (e *Engine) Stop(ctx context.Context, unless spark.Busy) (stopped bool, err error) {
	err = e.call(ctx, func() {
		busy := (unless == spark.WithSessions && len(e.sessions) > 0) || (unless == spark.WithStatements && e.statements > 0)
		if stopped = !busy; stopped {
			e.Crash("it exited")
		}
	})
	return stopped, err
}

// OpenSession implements spark.Agent.
func (e *Engine) OpenSession(ctx context.Context, s spark.Session) error {
	return e.call(ctx, func() { e.sessions[s.ID] = &session{s, map[string]*Output{}} })
}

// CloseSession implements spark.Agent.
func (e *Engine) CloseSession(ctx context.Context, r spark.Ref) error {
	return e.owned(ctx, r, func(s *session) {
		for _, o := range s.operations {
			o.cancel()
		}
		delete(e.sessions, r.Session)
		e.emptySince = time.Now()
	})
}

// Close implements spark.Agent.
func (*Engine) Close() error { return nil }

// owned runs f on a session, if it is the calling node's.
func (e *Engine) owned(ctx context.Context, r spark.Ref, f func(*session)) (refusal error) {
	err := e.call(ctx, func() {
		if s := e.sessions[r.Session]; s != nil && s.Node == r.Node {
			f(s)
		} else {
			refusal = errMoved
		}
	})
	return errors.Join(err, refusal)
}

// Execute implements spark.Agent.
func (e *Engine) Execute(ctx context.Context, s spark.Statement) (spark.Execution, error) {
	if e.frozen.Load() {
		return &stream{Output: newOutput(e, nil, s), ctx: ctx}, nil
	}
	var attached *stream
	err := e.owned(ctx, s.Ref, func(owner *session) {
		if !s.Resume {
			owner.operations[s.Operation] = newOutput(e, owner, s)
			e.statements++
			go owner.operations[s.Operation].run()
		}
		attached = &stream{Output: owner.operations[s.Operation], ctx: ctx}
	})
	return attached, err
}

// Begin implements spark.Agent.
func (e *Engine) Begin(ctx context.Context, r spark.Ref) error {
	return e.owned(ctx, r, func(s *session) { s.operations[r.Operation].begun = true })
}

// Release implements spark.Agent.
func (e *Engine) Release(ctx context.Context, r spark.Ref) error {
	return e.owned(ctx, r, func(s *session) {
		s.operations[r.Operation].cancel()
		delete(s.operations, r.Operation)
	})
}

// Locate implements spark.Agent.
func (e *Engine) Locate(ctx context.Context, id string) (found spark.Found, err error) {
	err = e.call(ctx, func() {
		for _, s := range e.sessions {
			if s.Record != nil && (s.ID == id || s.operations[id] != nil) {
				found = s.describe()
			}
		}
	})
	return found, err
}

// Transfer implements spark.Agent.
func (e *Engine) Transfer(ctx context.Context, id, from, to string) (found spark.Found, err error) {
	err = e.owned(ctx, spark.Ref{Session: id, Node: from}, func(s *session) {
		s.Node = to
		found = s.describe()
	})
	return found, err
}

type session struct {
	spark.Session
	operations map[string]*Output
}

func (s *session) describe() spark.Found {
	found := spark.Found{Session: s.ID, Node: s.Node, Record: s.Record}
	for id, o := range s.operations {
		if o.statement.Record != nil {
			found.Operations = append(found.Operations, spark.Kept{Operation: id, Record: o.statement.Record, Resumable: !o.begun})
		}
	}
	return found
}
