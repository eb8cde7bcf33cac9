package spark

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"sync"

	"google.golang.org/grpc"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

// control is a message to the engine on an Execute stream.
type control struct {
	Statement *Statement `json:"statement,omitempty"`
	Ack       int64      `json:"ack,omitempty"`
	Answer    *Answer    `json:"answer,omitempty"`
	Cancel    bool       `json:"cancel,omitempty"`
}

type execution struct {
	stream grpc.ClientStream
	frames frames

	sending sync.Mutex
}

var executeStream = &grpc.StreamDesc{ServerStreams: true, ClientStreams: true}

func (c *client) Execute(ctx context.Context, s Statement) (Execution, error) {
	stream, err := c.conn.NewStream(ctx, executeStream, service+"Execute")
	if err != nil {
		return nil, translate(err)
	}
	e := &execution{stream: stream}
	e.send(control{Statement: &s})
	return e, nil
}

func (e *execution) Ack(size int64)  { e.send(control{Ack: size}) }
func (e *execution) Answer(a Answer) { e.send(control{Answer: &a}) }
func (e *execution) Cancel()         { e.send(control{Cancel: true}) }

// send can fail only if the stream has ended, and then Next says why.
func (e *execution) send(c control) {
	e.sending.Lock()
	defer e.sending.Unlock()
	_ = e.stream.SendMsg(c)
}

func (e *execution) Next() (Event, error) {
	for {
		var message []byte
		if err := e.stream.RecvMsg(&message); errors.Is(err, io.EOF) {
			return Event{}, fmt.Errorf("%w: its stream ended before the statement did", ErrUnreachable)
		} else if err != nil {
			return Event{}, translate(err)
		}
		if !isFrame(message) {
			return e.decode(message)
		}
		batch, err := e.frames.decode(message)
		if err != nil {
			return Event{}, fmt.Errorf("read rows from the engine: %w", err)
		}
		if batch != nil {
			return Event{Batch: batch, Size: int64(len(message))}, nil
		}
	}
}

func (e *execution) decode(message []byte) (Event, error) {
	var m struct {
		Event
		Done  bool          `json:"done"`
		Error *result.Error `json:"error"`
	}
	if err := json.Unmarshal(message, &m); err != nil {
		return Event{}, fmt.Errorf("read a message from the engine: %w", err)
	}
	if !m.Done && m.Error == nil {
		return m.Event, nil
	}
	// Reading the stream's end spares both sides a reset.
	_ = e.stream.RecvMsg(&message)
	if m.Error != nil {
		return m.Event, m.Error
	}
	return m.Event, io.EOF
}

// Run executes SQL that an administrator or the gateway wrote, which no allowlist binds, and
// discards its rows.
func Run(ctx context.Context, a Agent, session Ref, sql string) error {
	return Do(ctx, a, Statement{Ref: session, SQL: sql})
}

// Do is Run for a statement of any kind, whose Ref names the session.
func Do(ctx context.Context, a Agent, s Statement) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s.Operation, s.AllowCode, s.Window = rand.Text(), true, math.MaxInt64
	e, err := a.Execute(ctx, s)
	for err == nil {
		var event Event
		if event, err = e.Next(); event.Question != nil {
			e.Answer(Answer{Apply: true, Key: event.Question.Key, Value: event.Question.Value})
		}
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
