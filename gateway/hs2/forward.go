package hs2

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/relay"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

const (
	// maxHops ends a request that nodes with different views of a session pass in a circle.
	maxHops = 4
	// maxRoutes is how many nodes a request tries.
	maxRoutes    = 4
	quietPolling = 20 * time.Millisecond
)

// Peers is the way to other gateway nodes.
type Peers interface {
	Forward(ctx context.Context, address string, call relay.Call, reply []byte) ([]byte, error)
}

// ForwardTo makes the server pass on requests for other nodes' sessions. Call it before serving.
func (s *Server) ForwardTo(peers Peers) { s.peers = peers }

// Answer serves a request that another node has passed on.
func (s *Server) Answer(ctx context.Context, call relay.Call) []byte {
	c := s.newConn(call.Principal)
	defer c.Close(false)
	c.hops = call.Hops
	reply, _ := c.Serve(ctx, call.Request, nil)
	return reply
}

// AwaitQuiet returns when no request that may belong to another node is under way, or ctx ends.
func (s *Server) AwaitQuiet(ctx context.Context) {
	for s.routable.Load() > 0 && ctx.Err() == nil {
		time.Sleep(quietPolling)
	}
}

// note remembers an error that another node might not give.
func (c *conn) note(err error) error {
	if absent, ok := errors.AsType[*session.Absent](err); ok {
		c.absent = absent
	}
	return err
}

// Serve answers one message, here or on the node that owns its session.
func (c *conn) Serve(ctx context.Context, request, reply []byte) ([]byte, error) {
	if c.peers == nil || !c.principal.PerRequest {
		return c.serve(ctx, request, reply)
	}
	c.routable.Add(1)
	defer c.routable.Add(-1)
	route := session.Route{Forwarded: c.hops > 0}
	for try := 0; ; try++ {
		c.absent = nil
		answered, err := c.serve(ctx, request, reply)
		if c.absent == nil || try == maxRoutes {
			return answered, err
		}
		address, err := c.sessions.Locate(ctx, c.principal, c.absent, &route)
		switch {
		case errors.Is(err, c.absent) || (address != "" && c.hops == maxHops):
			return answered, nil
		case err != nil:
			return c.fail(ctx, request, reply, err), nil
		case address == "":
			continue
		}
		answered, err = c.peers.Forward(ctx, address, relay.Call{Principal: c.principal, Hops: c.hops + 1, Request: request}, reply)
		if err == nil {
			return answered, nil
		}
		if !errors.Is(err, relay.ErrNotSent) && (ctx.Err() != nil || !c.repeatable(ctx, request)) {
			return c.fail(ctx, request, reply, fmt.Errorf("the session's gateway was lost during this call, whose outcome is unknown. The session goes on, but do not read on in a result: %w", err)), nil
		}
		route.Unreachable = append(route.Unreachable, address)
	}
}

// repeatable reports whether a request may be served again after an unknown outcome.
func (c *conn) repeatable(ctx context.Context, request []byte) bool {
	h, _ := c.codec.ReadCall(ctx, request)
	return h.Method != string(tcli.ExecuteStatement) && h.Method != string(tcli.FetchResults)
}

func (c *conn) fail(ctx context.Context, request, reply []byte, cause error) []byte {
	h, _ := c.codec.ReadCall(ctx, request)
	c.log.Warn("cannot route a request", "method", h.Method, "user", c.principal.Name, "error", cause)
	return c.codec.AppendException(reply, h, thrift.INTERNAL_ERROR, cause.Error())
}
