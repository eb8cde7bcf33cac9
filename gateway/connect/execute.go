package connect

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"google.golang.org/grpc/codes"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
)

const maxTagBytes = 64 << 10

// Fields of ExecutePlanRequest and its options.
const (
	executePlan      = 3
	executeOptions   = 5
	executeOperation = 6
	executeTags      = 7
	optionReattach   = 1
	optionChunking   = 2
	optionOn         = 1
	chunkingSize     = 2
)

// Fields of the requests and responses that name an operation.
const (
	reattachOperation = 3
	reattachAfter     = 5

	releaseOperation  = 3
	releaseUntil      = 6
	untilResponse     = 1
	releasedOperation = 2

	interruptType      = 4
	interruptTag       = 5
	interruptOperation = 6
	interruptedIDs     = 2
)

// Values of InterruptType.
const (
	interruptsAll = iota + 1
	interruptsTag
	interruptsOperation
)

func (c *call) executePlan() error {
	if _, err := c.open(nil); err != nil {
		return err
	}
	e, err := c.newExecution()
	if err != nil {
		return err
	}
	if e, err = c.start(e); err != nil {
		return err
	}
	return c.send(e, 0)
}

func (c *call) newExecution() (*execution, error) {
	id := c.request.text(executeOperation)
	if id == "" {
		var b [16]byte
		rand.Read(b[:])
		id = fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
	}
	if !uuid.MatchString(id) {
		return nil, malformed("the operation id %.80q is not a UUID", id)
	}
	e := &execution{id: id, plan: sha256.Sum256(c.request.get(executePlan)), ids: c.identify(nil).withText(responseOperation, id), first: 1, freed: make(chan struct{}, 1)}
	size := 0
	for tag := range c.request.each(executeTags) {
		if size += len(tag) + 1; size > maxTagBytes {
			return nil, malformed("the operation's tags are longer than %d bytes", maxTagBytes)
		}
		e.tags = append(e.tags, string(tag))
	}
	for option := range c.request.each(executeOptions) {
		e.reattachable = e.reattachable || option.get(optionReattach).number(optionOn) != 0
		if chunking := option.get(optionChunking); chunking.number(optionOn) != 0 {
			e.chunkBytes = maxChunkBytes
			if asked := chunking.number(chunkingSize); asked >= minChunkBytes && asked < maxChunkBytes {
				e.chunkBytes = int(asked)
			}
		}
	}
	return e, nil
}

// start runs an execution's plan. A client that is unsure whether its request arrived sends it
// again, and then gets the execution that it already has.
func (c *call) start(e *execution) (_ *execution, err error) {
	owner := c.client
	owner.mu.Lock()
	defer owner.mu.Unlock()
	switch known := owner.executions[e.id]; {
	case known != nil && known.plan == e.plan:
		return known, nil
	case known != nil || owner.ended.Contains(e.id):
		return nil, refuse(codes.AlreadyExists, "INVALID_HANDLE.OPERATION_ALREADY_EXISTS", "the session has already run an operation %s", e.id)
	}
	if e.operation, err = owner.execute(c.ctx, session.Statement{Call: "ExecutePlan", Request: c.request}); err != nil {
		return nil, err
	}
	owner.executions[e.id] = e
	return e, nil
}

// send streams an execution's responses from the one after a given number.
func (c *call) send(e *execution, after int) error {
	owner := c.client
	ctx, detach := e.attach(c.ctx, func() { owner.end(e) })
	defer detach()
	for n := after + 1; ; n++ {
		response, err := e.response(ctx, n)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := c.stream.SendMsg([]byte(response)); err != nil {
			return err
		}
		if !e.reattachable {
			e.release(n)
		}
	}
}

func (c *call) reattachExecute() error {
	if err := c.find(); err != nil {
		return err
	}
	id := c.request.text(reattachOperation)
	e, ended := c.client.execution(id)
	switch {
	case ended:
		return refuse(codes.NotFound, "INVALID_HANDLE.OPERATION_ABANDONED",
			"operation %s was released, or had no client for %s. It has not been run again; if it changes data, check whether it took effect", id, detachedLimit)
	case e == nil: // at which the client sends its request again
		return refuse(codes.NotFound, "INVALID_HANDLE.OPERATION_NOT_FOUND", "the session has no operation %.80q", id)
	case !e.reattachable:
		return refuse(codes.FailedPrecondition, "INVALID_CURSOR.NOT_REATTACHABLE", "operation %s was not started as reattachable", id)
	}
	after := 0
	if last := c.request.get(reattachAfter); last != nil {
		if after, _ = strconv.Atoi(string(last)); !e.made(after) {
			return refuse(codes.NotFound, "INVALID_CURSOR.POSITION_NOT_FOUND", "operation %s has sent no response %.80q", id, last)
		}
	}
	return c.send(e, after)
}

// releaseExecute passes over what is gone already, since clients release late and more than once.
func (c *call) releaseExecute() error {
	if c.find() != nil {
		return c.reply(nil)
	}
	e, _ := c.client.execution(c.request.text(releaseOperation))
	if e == nil {
		return c.reply(nil)
	}
	if until := c.request.get(releaseUntil); until == nil {
		c.client.end(e)
	} else if n, _ := strconv.Atoi(until.text(untilResponse)); e.made(n) {
		e.release(n)
	}
	return c.reply(message{}.withText(releasedOperation, e.id))
}

func (c *call) interrupt() error {
	var chosen func(*execution) bool
	switch c.request.number(interruptType) {
	case interruptsAll:
		chosen = func(*execution) bool { return true }
	case interruptsTag:
		chosen = func(e *execution) bool { return slices.Contains(e.tags, c.request.text(interruptTag)) }
	case interruptsOperation:
		chosen = func(e *execution) bool { return e.id == c.request.text(interruptOperation) }
	default:
		return malformed("the request does not say what to interrupt")
	}
	if _, err := c.open(nil); err != nil {
		return err
	}
	var response message
	for _, e := range c.client.running() {
		if chosen(e) && e.interrupt() {
			response = response.withText(interruptedIDs, e.id)
		}
	}
	return c.reply(response)
}

func (c *client) execution(id string) (e *execution, ended bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.executions[id], c.ended.Contains(id)
}

func (c *client) running() []*execution {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Values(c.executions))
}

// end cancels an execution if need be, and keeps only its id, so that it is never run again.
func (c *client) end(e *execution) {
	c.mu.Lock()
	delete(c.executions, e.id)
	c.ended.Add(e.id, struct{}{})
	c.mu.Unlock()
	e.close()
}
