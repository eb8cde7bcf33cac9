package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

const (
	// A result is offered once it is complete or this large. So a small query's error comes from
	// execute, as clients expect, and a large one's first rows do not wait for its last.
	offerRows  = 1000
	offerBytes = 128 << 10
	// cancelGrace is how long a cancelled statement keeps its turn while the engine stops it.
	cancelGrace = 10 * time.Second
	// verdictWait is how long a broken statement waits to learn what became of its engine.
	verdictWait = 2 * time.Second
)

// Statement is SQL to run, or else a named call on the agent with JSON arguments.
type Statement struct {
	SQL     string
	Overlay map[string]string // settings for this statement alone
	Timeout time.Duration     // the client's own, until the statement finishes; 0 for none
	Memo    string            // the front end's own; it stays with the operation if its session moves
	Call    string
	Args    any
	Request []byte // for a call, as the client encoded it
	// Aside marks a call that reads no data and that clients make unasked. It waits in no queue, and
	// is reported only if it is refused.
	Aside bool
}

// Execute starts a statement, and never waits for Spark.
func (s *Session) Execute(_ context.Context, statement Statement) (*Operation, error) {
	if err := s.m.barred(s.identity, s.pool()); err != nil {
		return nil, s.turnAway(statement, withState(err, stateForbidden))
	}
	o, err := s.admit(statement.Memo)
	if err != nil {
		return nil, s.turnAway(statement, err)
	}
	cold := s.launch.Status().State == Running
	o.note(func(t *trace) { t.text, t.cold, t.aside = redacted(statement), cold, statement.Aside })
	s.mu.Lock()
	if s.statements++; s.statements == 1 || cold {
		o.log.earlier = &s.launch.log
	}
	s.mu.Unlock()
	s.m.workers.Go(func() {
		defer o.limitTo(statement.Timeout)()
		o.conclude(o.run(statement))
	})
	return o, nil
}

// limitTo applies the client's timeout until the returned function is called.
func (o *Operation) limitTo(timeout time.Duration) (stop func() bool) {
	if timeout <= 0 {
		return func() bool { return false }
	}
	return time.AfterFunc(timeout-time.Since(o.Status().Started), func() {
		if o.Status().State == Running {
			o.timeOut(fmt.Sprintf("the client's timeout of %s", timeout))
		}
	}).Stop
}

// conclude reports how a statement failed, if it did.
func (o *Operation) conclude(err error) {
	defer o.observe(err)
	if err == nil {
		return
	}
	failure, _ := errors.AsType[*result.Error](err)
	if errors.Is(err, spark.ErrUnreachable) && o.Status().Err == nil {
		err = o.lost(err)
	}
	o.abort(Failed, withState(o.blame(err), ""))
	// The engine has given the session to a node that took this one for dead.
	if s := o.session; s.durable && failure != nil && failure.SQLState == stateNoSession && s.Err() == nil {
		s.abandon()
	}
}

func (o *Operation) run(statement Statement) error {
	s := o.session
	select {
	case <-s.launch.settled:
	case <-o.ctx.Done():
	}
	if err := context.Cause(o.ctx); err != nil {
		return withState(err, stateRejected)
	}

	o.note(func(t *trace) { t.queued = time.Now() })
	p := s.grants.current()
	if !statement.Aside {
		leave, err := o.awaitTurn(p)
		if err != nil {
			return err
		}
		defer leave()
	}
	// The launch and the queue can take long enough for the policy to change.
	if err := s.Err(); err != nil {
		return err
	}
	if err := s.m.barred(s.identity, s.pool()); err != nil {
		return withState(err, stateForbidden)
	}
	request, err := s.grants.prepare(statement, o.log.add)
	if err != nil {
		return withState(err, stateForbidden)
	}
	request.Ref, request.Window = o.ref(), s.m.readAhead.reserve(&o.share)
	context.AfterFunc(o.ctx, func() { s.m.readAhead.shrink(&o.share, 0) })
	// A call's rows are shaped by the front end that made it, so only SQL can be resumed.
	if s.durable && statement.Call == "" {
		request.Record = s.m.seal(request.Operation, operationRecord{o.memo, o.Status().Started, statement.Timeout, request.Window})
		o.kept.Store(true)
	}
	return o.stream(request, p)
}

// awaitTurn waits for a place under the limits on running statements: on this node, then across nodes.
func (o *Operation) awaitTurn(p *policy.Placement) (leave func(), err error) {
	s := o.session
	user, engine := s.identity.User, s.ticket.Load().Engine().ID
	leaveQueue, err := s.m.queue.enter(o.ctx, user, engine, p, o.log.add)
	if err != nil {
		return nil, err
	}
	freeUser, err := s.m.slots.await(o.ctx, "statements/"+p.Policy+"/"+user, p.Limits.MaxStatementsPerUser)
	if err != nil {
		leaveQueue()
		return nil, err
	}
	freeEngine, err := s.m.slots.await(o.ctx, "engine statements/"+engine, p.Limits.MaxStatementsPerEngine)
	if err != nil {
		freeUser()
		leaveQueue()
		return nil, err
	}
	return func() { freeEngine(); freeUser(); leaveQueue() }, nil
}

// stream runs the statement in the engine and moves its rows to the cursor.
func (o *Operation) stream(request spark.Statement, p *policy.Placement) error {
	s := o.session
	clock := newClock(p.Limits.StatementTimeout, func() {
		o.timeOut(fmt.Sprintf("the statement_timeout of %s in share policy %q", p.Limits.StatementTimeout, p.Policy))
	})
	o.mu.Lock()
	o.clock, o.trace.sent = clock, time.Now()
	o.mu.Unlock()
	pauseClock := clock.run()
	defer pauseClock()

	ctx, abandon := context.WithCancel(s.m.ctx)
	defer abandon()
	defer context.AfterFunc(s.ticket.Load().Engine().Life, abandon)()
	execution, err := s.agent.Execute(ctx, request)
	if err != nil {
		return err
	}
	o.cursor.feed(execution.Ack)
	defer context.AfterFunc(o.ctx, func() {
		if s.handedOver() {
			abandon()
			return
		}
		execution.Cancel()
		select {
		case <-ctx.Done():
		case <-time.After(cancelGrace):
			abandon()
		}
	})()

	var schema *result.Schema
	var rows, bytes int64
	for {
		event, err := execution.Next()
		o.note(func(t *trace) { t.report = event.Report })
		switch {
		case errors.Is(err, io.EOF) && schema != nil:
			s.m.readAhead.shrink(&o.share, bytes)
			o.finish(schema)
			return nil
		case err != nil:
			return err
		case event.Schema != nil:
			schema = event.Schema
		case event.Question != nil:
			answer := s.grants.answer(*event.Question, o.log.add)
			answer.Record = s.record()
			execution.Answer(answer)
		case event.Note != nil:
			o.log.add(*event.Note)
		case event.Progress != nil:
			o.progress(*event.Progress)
		case event.Connect != nil:
			o.hear(event.Connect)
		case event.Batch != nil && schema != nil:
			rows, bytes = rows+event.Batch.NumRows(), bytes+event.Size
			o.note(func(t *trace) { t.rows, t.bytes = rows, bytes })
			if err := withinLimits(rows, bytes, p); err != nil {
				o.abort(Failed, err)
			}
			if held := o.cursor.push(event.Batch, event.Size); held-event.Size >= request.Window {
				return errors.New("the engine sent more rows than the gateway had room for")
			}
			if rows >= offerRows || bytes >= min(offerBytes, request.Window) {
				pauseClock()
				o.offer(schema)
			}
		}
	}
}

func withinLimits(rows, bytes int64, p *policy.Placement) error {
	var limit string
	switch l := p.Limits; {
	case l.MaxResultRows > 0 && rows > l.MaxResultRows:
		limit = fmt.Sprintf("max_result_rows of %d", l.MaxResultRows)
	case l.MaxResultBytes > 0 && bytes > l.MaxResultBytes:
		limit = fmt.Sprintf("max_result_bytes of %s", units.Size(l.MaxResultBytes))
	default:
		return nil
	}
	return &result.Error{SQLState: stateLimit, Message: fmt.Sprintf(
		"the result is past the %s in share policy %q: add a LIMIT, or write it to a table", limit, p.Policy)}
}

func (o *Operation) progress(p spark.Progress) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// A line for each twentieth keeps a long job's log short.
	if was := o.status.Progress; p.Total != was.Total || p.Done*20/max(1, p.Total) != was.Done*20/max(1, was.Total) {
		o.log.add(fmt.Sprintf("%d of %d tasks done", p.Done, p.Total))
	}
	o.status.Progress = p
}

func (o *Operation) timeOut(limit string) {
	o.abort(TimedOut, &result.Error{SQLState: stateTimeout, Message: "the statement ran past " + limit + " and was cancelled"})
}

// lost explains a statement whose engine stopped answering.
func (o *Operation) lost(err error) error {
	ctx, cancel := context.WithTimeout(o.session.m.ctx, verdictWait)
	defer cancel()
	if verdict := o.session.ticket.Load().Check(ctx); verdict != nil && ctx.Err() == nil {
		err = verdict
	}
	return &result.Error{SQLState: stateUnknown, Message: fmt.Sprintf(
		"%v. The statement was not run again; if it changes data, check whether it took effect", err)}
}
