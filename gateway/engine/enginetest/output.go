package enginetest

import (
	"context"
	"io"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// Output is where a Script writes a statement's events. The engine's mu guards it.
type Output struct {
	engine    *Engine
	session   *session
	statement spark.Statement
	ctx       context.Context
	cancel    context.CancelFunc

	changed   chan struct{}
	events    []spark.Event
	answer    *spark.Answer
	unacked   int64
	described bool
	begun     bool
	end       error
}

func newOutput(e *Engine, s *session, statement spark.Statement) *Output {
	o := &Output{engine: e, session: s, statement: statement, changed: make(chan struct{})}
	o.ctx, o.cancel = context.WithCancel(e.life)
	return o
}

func (o *Output) run() {
	var err error
	if o.engine.script != nil {
		err = o.engine.script(o.ctx, o.statement, o)
	}
	switch {
	case o.ctx.Err() != nil:
		err = &result.Error{Message: "cancelled", SQLState: "HY008"}
	case err == nil && !o.described:
		o.Schema(result.Schema{})
		fallthrough
	case err == nil:
		err = io.EOF
	}
	o.change(func() {
		o.end = err
		o.engine.statements--
	})
}

func (o *Output) change(f func()) {
	o.engine.mu.Lock()
	defer o.engine.mu.Unlock()
	f()
	close(o.changed)
	o.changed = make(chan struct{})
}

// await reports whether ready became true before ctx or the engine ended.
func (o *Output) await(ctx context.Context, ready func() bool) bool {
	for ctx.Err() == nil && o.engine.life.Err() == nil {
		o.engine.mu.Lock()
		ok, changed := ready(), o.changed
		o.engine.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-o.engine.life.Done():
		}
	}
	return false
}

// Send reports any event.
func (o *Output) Send(event spark.Event) {
	o.change(func() {
		o.events = append(o.events, event)
		o.unacked += event.Size
	})
}

// Schema describes the result.
func (o *Output) Schema(s result.Schema) {
	o.described = true
	o.Send(spark.Event{Schema: &s})
}

// Rows waits for room in the window, as the real agent does, and sends a batch of a stated size.
func (o *Output) Rows(batch arrow.RecordBatch, size int64) {
	if o.await(o.ctx, func() bool { return o.unacked < o.statement.Window }) {
		o.Send(spark.Event{Batch: batch, Size: size})
	}
}

// Ask puts a SET or RESET to the gateway.
func (o *Output) Ask(q spark.Question) (a spark.Answer) {
	o.change(func() { o.answer = nil })
	o.Send(spark.Event{Question: &q})
	o.await(o.ctx, func() bool {
		if o.answer != nil {
			a = *o.answer
		}
		return o.answer != nil
	})
	return a
}

// stream is one node's spark.Execution of a statement.
type stream struct {
	*Output
	ctx  context.Context
	read int
}

func (s *stream) Next() (event spark.Event, err error) {
	if !s.await(s.ctx, func() bool {
		if s.read < len(s.events) {
			event = s.events[s.read]
			s.read++
			return true
		}
		err = s.end
		return err != nil
	}) {
		err = spark.ErrUnreachable
	}
	return event, err
}

func (s *stream) Ack(size int64) { s.change(func() { s.unacked -= size }) }

func (s *stream) Answer(a spark.Answer) {
	s.change(func() {
		if s.answer = &a; a.Record != nil {
			s.session.Record = a.Record
		}
	})
}

func (s *stream) Cancel() { s.cancel() }
