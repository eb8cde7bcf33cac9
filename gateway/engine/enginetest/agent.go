package enginetest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// SparkVersion is what every engine reports.
const SparkVersion = "4.1.2"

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
	sessions   map[string]spark.Session
	statements int
	emptySince time.Time
}

func newEngine(script Script) *Engine {
	e := &Engine{script: script, sessions: map[string]spark.Session{}, emptySince: time.Now()}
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
		if load.Statements = e.statements; len(e.sessions) == 0 {
			load.IdleMillis = time.Since(e.emptySince).Milliseconds()
		}
	})
	return load, err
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
	return e.call(ctx, func() { e.sessions[s.ID] = s })
}

// CloseSession implements spark.Agent.
func (e *Engine) CloseSession(ctx context.Context, id string) error {
	return e.call(ctx, func() {
		delete(e.sessions, id)
		e.emptySince = time.Now()
	})
}

// Close implements spark.Agent.
func (*Engine) Close() error { return nil }

// Execute implements spark.Agent.
func (e *Engine) Execute(ctx context.Context, s spark.Statement) (spark.Execution, error) {
	out := &Output{stream: ctx, engine: e, window: s.Window, events: make(chan spark.Event), acked: make(chan struct{}, 1), answers: make(chan spark.Answer, 1)}
	out.ctx, out.cancel = context.WithCancel(ctx)
	if e.frozen.Load() {
		return out, nil
	}
	if err := e.call(ctx, func() { e.statements++ }); err != nil {
		return nil, err
	}
	go func() {
		if e.script != nil {
			out.err = e.script(out.ctx, s, out)
		}
		if out.err == nil && !out.described {
			out.Schema(result.Schema{})
		}
		if out.ctx.Err() != nil {
			out.err = &result.Error{Message: "cancelled", SQLState: "HY008"}
		}
		e.mu.Lock()
		e.statements--
		e.mu.Unlock()
		out.cancel()
		close(out.events)
	}()
	return out, nil
}

// Output is a statement's stream: a Script writes to it, and the gateway reads it as a spark.Execution.
type Output struct {
	stream, ctx context.Context
	cancel      context.CancelFunc
	engine      *Engine
	events      chan spark.Event
	answers     chan spark.Answer
	acked       chan struct{}
	window      int64
	unacked     atomic.Int64
	described   bool
	err         error
}

// Send reports any event.
func (o *Output) Send(event spark.Event) {
	select {
	case o.events <- event:
	case <-o.ctx.Done():
	}
}

// Schema describes the result.
func (o *Output) Schema(s result.Schema) {
	o.described = true
	o.Send(spark.Event{Schema: &s})
}

// Rows waits for room in the window, as the real agent does, and sends a batch of a stated size.
func (o *Output) Rows(batch arrow.RecordBatch, size int64) {
	for o.unacked.Load() >= o.window && o.ctx.Err() == nil {
		select {
		case <-o.acked:
		case <-o.ctx.Done():
		}
	}
	if o.ctx.Err() == nil {
		o.unacked.Add(size)
		o.Send(spark.Event{Batch: batch, Size: size})
	}
}

// Ask puts a SET or RESET to the gateway.
func (o *Output) Ask(q spark.Question) (a spark.Answer) {
	o.Send(spark.Event{Question: &q})
	select {
	case a = <-o.answers:
	case <-o.ctx.Done():
	}
	return a
}

// Next implements spark.Execution.
func (o *Output) Next() (spark.Event, error) {
	select {
	case event, ok := <-o.events:
		if ok {
			return event, nil
		}
		if o.err != nil {
			return event, o.err
		}
		return event, io.EOF
	case <-o.stream.Done():
	case <-o.engine.life.Done():
	}
	return spark.Event{}, spark.ErrUnreachable
}

// Ack implements spark.Execution.
func (o *Output) Ack(size int64) {
	o.unacked.Add(-size)
	select {
	case o.acked <- struct{}{}:
	default:
	}
}

// Answer implements spark.Execution.
func (o *Output) Answer(a spark.Answer) { o.answers <- a }

// Cancel implements spark.Execution.
func (o *Output) Cancel() { o.cancel() }
