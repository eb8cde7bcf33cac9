package connect

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"google.golang.org/grpc/codes"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
)

const (
	// keptBytes of responses wait for the client's word that it has them. Past that, the result waits.
	keptBytes = 8 << 20
	// releasePatience is how long it waits. Some clients never give that word; for them the oldest
	// responses are then dropped, and only gRPC's flow control holds the result back. It must be
	// well below the time after which a drain takes an unfetched result for abandoned.
	releasePatience = 3 * time.Second
	// detachedLimit is how long an operation waits for its client to come back.
	detachedLimit = 5 * time.Minute
	// progressInterval also keeps proxies from taking a long statement's stream for idle.
	progressInterval = 2 * time.Second

	pageBytes     = 4 << 20
	minChunkBytes = 1 << 10
	maxChunkBytes = 32 << 20
)

// Fields of ExecutePlanResponse, and of the ArrowBatch, ExecutionProgress and StageInfo in it.
const (
	responseBatch     = 2
	responseOperation = 12
	responseID        = 13
	responseComplete  = 14
	responseProgress  = 18
	batchRows         = 1
	batchData         = 2
	batchOffset       = 3
	batchChunk        = 4
	batchChunks       = 5
	progressStages    = 1
	stageTasks        = 2
	stageTasksDone    = 3
)

var errSuperseded = refuse(codes.Aborted, "INVALID_CURSOR.DISCONNECTED", "another call has attached to this operation")

// execution is the responses to one ExecutePlan, numbered from 1, which outlive the calls that
// stream them. They are made only as the attached call asks for them.
type execution struct {
	id           string
	plan         [sha256.Size]byte
	tags         []string
	reattachable bool
	chunkBytes   int     // 0 if the client takes batches only whole
	ids          message // the fields that every response has
	operation    *session.Operation
	freed        chan struct{} // signals a release
	midResult    atomic.Bool

	making   sync.Mutex // held by the call that is making responses; guards these two
	rows     int64
	complete bool

	mu        sync.Mutex
	kept      []message
	first     int // the number of kept[0]
	size      int
	silent    bool // the client has stopped releasing
	closed    bool
	attached  int                     // counts attachments, of which only the last is live
	supersede context.CancelCauseFunc // ends that one
	abandon   *time.Timer
}

// attach makes the caller the one reader, until it calls detach. If no other follows, end is called.
func (e *execution) attach(ctx context.Context, end func()) (_ context.Context, detach func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.supersede != nil {
		e.supersede(errSuperseded)
	}
	e.stopTimer()
	e.attached++
	e.supersede = cancel
	own := e.attached
	return ctx, func() {
		cancel(nil)
		if !e.reattachable {
			end()
			return
		}
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.attached == own && !e.closed {
			e.abandon = time.AfterFunc(detachedLimit, end)
		}
	}
}

func (e *execution) stopTimer() {
	if e.abandon != nil {
		e.abandon.Stop()
	}
}

func (e *execution) close() {
	e.operation.Close()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.closed = true
	e.stopTimer()
}

// interrupt leaves alone a statement that has had its effect and has no rows to stop.
func (e *execution) interrupt() bool {
	state := e.operation.Status().State
	stoppable := state == session.Running || state == session.Finished && e.midResult.Load()
	if stoppable {
		e.operation.Cancel()
	}
	return stoppable
}

// made reports whether there has been a response with this number.
func (e *execution) made(n int) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return n >= 1 && n < e.first+len(e.kept)
}

// release drops the responses up to one that the client has.
func (e *execution) release(n int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for e.first <= n && len(e.kept) > 0 {
		e.dropOldest()
	}
	e.silent = false
	select {
	case e.freed <- struct{}{}:
	default:
	}
}

func (e *execution) dropOldest() {
	e.size -= len(e.kept[0])
	e.kept[0] = nil
	e.kept, e.first = e.kept[1:], e.first+1
}

// response returns the one with a number, or io.EOF if the last came before it.
func (e *execution) response(ctx context.Context, n int) (message, error) {
	e.making.Lock()
	defer e.making.Unlock()
	for ctx.Err() == nil {
		if response, err := e.lookup(n); response != nil || err != nil {
			return response, err
		}
		if e.complete {
			return nil, io.EOF
		}
		if e.awaitRoom(ctx) {
			if err := e.makeNext(ctx); err != nil {
				return nil, err
			}
		}
	}
	return nil, context.Cause(ctx)
}

func (e *execution) lookup(n int) (message, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	switch at := n - e.first; {
	case at < 0:
		return nil, refuse(codes.OutOfRange, "INVALID_CURSOR.POSITION_NOT_AVAILABLE",
			"the rows that the client asks for again are no longer kept: run the query again")
	case at < len(e.kept):
		return e.kept[at], nil
	}
	return nil, nil
}

// awaitRoom returns true at once if another response may be made. Otherwise it waits for a change.
func (e *execution) awaitRoom(ctx context.Context) bool {
	e.mu.Lock()
	for e.silent && e.size > keptBytes {
		e.dropOldest()
	}
	room := e.size <= keptBytes
	e.mu.Unlock()
	if room {
		return true
	}
	select {
	case <-e.freed:
	case <-ctx.Done():
	case <-time.After(releasePatience):
		e.mu.Lock()
		e.silent = true
		e.mu.Unlock()
	}
	return false
}

// makeNext adds the responses for the operation's next page, or else one of its progress.
func (e *execution) makeNext(ctx context.Context) error {
	wait, cancel := context.WithTimeout(ctx, progressInterval)
	defer cancel()
	page, err := e.operation.Fetch(wait, session.Next, math.MaxInt32, pageBytes)
	if err != nil && errors.Is(err, context.Cause(wait)) {
		p := e.operation.Status().Progress
		stage := message{}.withNumber(stageTasks, int64(p.Total)).withNumber(stageTasksDone, int64(p.Done))
		e.add(message{}.with(responseProgress, message{}.with(progressStages, stage)))
		return nil
	}
	if err != nil {
		return failureOf(e.operation, err)
	}
	replies := e.operation.Replies()
	for _, reply := range replies.Messages {
		e.add(reply)
	}
	for _, batch := range page.Batches {
		data, err := encode(batch)
		if err != nil {
			e.operation.Cancel() // so that no later call goes on past the gap
			return fmt.Errorf("encode rows for the client: %w", err)
		}
		e.addBatch(batch.NumRows(), data)
	}
	e.complete = !page.More
	e.midResult.Store(page.More)
	if e.complete && e.rows == 0 && replies.NoRows != nil {
		e.addBatch(0, replies.NoRows)
	}
	if e.complete && e.reattachable {
		e.add(message{}.with(responseComplete, nil))
	}
	return nil
}

// encode makes a batch an Arrow stream of its own.
func encode(batch arrow.RecordBatch) ([]byte, error) {
	var out bytes.Buffer
	stream := ipc.NewWriter(&out, ipc.WithSchema(batch.Schema()))
	err := errors.Join(stream.Write(batch), stream.Close())
	return out.Bytes(), err
}

func (e *execution) addBatch(rows int64, data []byte) {
	chunks := [][]byte{data}
	if e.chunkBytes > 0 {
		chunks = slices.Collect(slices.Chunk(data, e.chunkBytes))
	}
	for i, chunk := range chunks {
		batch := message{}.withNumber(batchRows, rows).withNumber(batchOffset, e.rows)
		if e.chunkBytes > 0 {
			batch = batch.withNumber(batchChunk, int64(i)).withNumber(batchChunks, int64(len(chunks)))
		}
		// Room for the ids spares a second copy of the rows.
		response := make(message, 0, len(chunk)+len(batch)+len(e.ids)+64)
		e.add(response.with(responseBatch, batch.with(batchData, chunk)))
	}
	e.rows += rows
}

func (e *execution) add(response message) {
	e.mu.Lock()
	defer e.mu.Unlock()
	response = append(response, e.ids...).withText(responseID, strconv.Itoa(e.first+len(e.kept)))
	e.kept, e.size = append(e.kept, response), e.size+len(response)
}
