package session

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// State is how far an operation has got.
type State int

// Finished means that the statement's effects are complete and its rows can be fetched. A long
// result is still being computed then, and if that fails the state moves on once more.
const (
	Running State = iota
	Finished
	Failed
	Canceled
	TimedOut
)

// Status is an operation at one moment.
type Status struct {
	State          State
	Err            error // a *result.Error, in every state after Finished
	Started, Ended time.Time
	Progress       spark.Progress
}

// Operation is one statement and its result. It is safe for concurrent use.
type Operation struct {
	session     *Session
	handle      Handle
	memo        string
	kept, begun atomic.Bool // whether the engine holds a record of it, and knows that fetching has begun
	used        usage
	log         clientLog
	cursor      *cursor
	share       share
	settled     chan struct{} // closed when it leaves Running

	ctx context.Context // ends when its result is no longer wanted
	end context.CancelCauseFunc

	mu     sync.Mutex
	status Status
	schema *result.Schema
	clock  *clock
	trace  trace

	replies Replies
}

func (s *Session) newOperation(memo string) *Operation {
	o := &Operation{session: s, memo: memo, settled: make(chan struct{}), status: Status{Started: time.Now()}, cursor: newCursor(&s.m.spools)}
	o.handle = s.m.newHandle(operationHandle, s.ticket.Load().Engine().ID, s.identity.Authenticated)
	o.ctx, o.end = context.WithCancelCause(s.ctx)
	o.used.touch()
	if s.grants.connect {
		o.cursor.spool.stopped = errForwardOnly
	}
	return o
}

// admit makes an operation, if the session may still have one.
func (s *Session) admit(memo string) (*Operation, error) {
	if s.m.draining.Load() {
		if !s.durable {
			return nil, errDraining
		}
		s.handOver(s.m.ctx)
	}
	s.handing.Lock()
	defer s.handing.Unlock()
	if s.handedOver() {
		return nil, &Absent{s.handle, errNoSession}
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	o := s.newOperation(memo)
	return o, s.register(o)
}

func (s *Session) register(o *Operation) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed || len(s.operations) >= maxOperations {
		o.end(errClosed)
		return &result.Error{SQLState: stateLimit, Message: fmt.Sprintf("the session is closed or has %d statements open: close some", maxOperations)}
	}
	s.operations[o] = struct{}{}
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	s.m.operations[o.handle.ID] = o
	return nil
}

// Constant returns a finished operation whose rows the gateway made. The batch may be nil.
func (s *Session) Constant(schema result.Schema, batch arrow.RecordBatch) (*Operation, error) {
	o, err := s.admit("")
	if err != nil {
		return nil, err
	}
	if batch != nil {
		o.cursor.push(batch, 0)
	}
	o.finish(&schema)
	return o, nil
}

// Handle is what the client must present to use the operation.
func (o *Operation) Handle() Handle { return o.handle }

// Memo is that of the operation's Statement.
func (o *Operation) Memo() string { return o.memo }

// Session is the one that the operation belongs to.
func (o *Operation) Session() *Session { return o.session }

// Status never waits and never calls the engine.
func (o *Operation) Status() Status {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.status
}

// Wait returns the status once it is no longer Running, or when ctx ends.
func (o *Operation) Wait(ctx context.Context) Status {
	defer o.block()()
	select {
	case <-o.settled:
	case <-ctx.Done():
	}
	return o.Status()
}

// Logs returns up to limit lines that have not been returned before.
func (o *Operation) Logs(fromStart bool, limit int) []string { return o.log.next(fromStart, limit) }

// Schema waits until the statement has finished.
func (o *Operation) Schema(ctx context.Context) (*result.Schema, error) {
	switch status := o.Wait(ctx); {
	case status.Err != nil:
		return nil, status.Err
	case status.State == Running:
		return nil, context.Cause(ctx)
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.schema, nil
}

// Fetch returns up to maxRows rows and about maxBytes, and at least one row unless the result has
// ended.
func (o *Operation) Fetch(ctx context.Context, from Orientation, maxRows, maxBytes int) (result.Page, error) {
	if _, err := o.Schema(ctx); err != nil {
		return result.Page{}, err
	}
	defer o.block()()
	o.mu.Lock()
	clock := o.clock
	o.mu.Unlock()
	defer clock.run()()
	began := time.Now()
	page, err := o.cursor.fetch(ctx, from, maxRows, maxBytes)
	o.session.m.Observer.Fetched(o.session.pool(), time.Since(began))
	if err == nil && len(page.Batches) > 0 {
		if err := o.begin(ctx); err != nil {
			return result.Page{}, err
		}
	}
	if err == nil && !page.More {
		o.session.m.readAhead.shrink(&o.share, 0)
	}
	return page, err
}

// Cancel stops the statement and drops its rows.
func (o *Operation) Cancel() {
	o.abort(Canceled, &result.Error{Message: "the statement was cancelled", SQLState: stateCanceled})
}

// Close cancels the statement if need be, and invalidates its handle.
func (o *Operation) Close() {
	s := o.session
	// A client that closes the launch still wants its engine.
	if o != s.launch {
		o.Cancel()
		o.release()
	}
	s.mu.Lock()
	delete(s.operations, o)
	s.mu.Unlock()
	s.m.mu.Lock()
	defer s.m.mu.Unlock()
	delete(s.m.operations, o.handle.ID)
}

func (o *Operation) touch() {
	o.used.touch()
	o.session.used.last.Store(o.used.last.Load())
}

// block counts a client's call as use until the returned function is called.
func (o *Operation) block() func() {
	o.used.waiting.Add(1)
	o.session.used.waiting.Add(1)
	return func() {
		o.touch()
		o.used.waiting.Add(-1)
		o.session.used.waiting.Add(-1)
	}
}

// underWay reports whether a client is still waiting for this operation or reading it.
func (o *Operation) underWay() bool {
	return o.Status().State == Running || (!o.used.idle(drainPatience) && !o.cursor.exhausted())
}

// offer makes the result available while its rows are still coming.
func (o *Operation) offer(schema *result.Schema) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.status.State == Running {
		o.schema, o.status.State, o.status.Ended = schema, Finished, time.Now()
		o.trace.offered = o.status.Ended
		close(o.settled)
	}
}

// finish marks the result as complete.
func (o *Operation) finish(schema *result.Schema) {
	o.cursor.finish()
	o.offer(schema)
}

// abort ends the operation with an error, unless it already has one.
func (o *Operation) abort(state State, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.status.Err != nil {
		return
	}
	if o.status.State == Running {
		close(o.settled)
	}
	o.status.State, o.status.Err, o.status.Ended = state, err, time.Now()
	o.cursor.fail(err)
	o.end(err)
}
