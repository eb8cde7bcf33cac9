package spark

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

const (
	service = "/kitsune.Agent/"
	// maxMessage admits the largest frame that the agent sends.
	maxMessage = 256 << 20
	// The statement's own window bounds memory, so HTTP/2's need only stay out of its way.
	flowWindow = 32 << 20
	ioBuffer   = 128 << 10
)

type client struct{ conn *grpc.ClientConn }

// Dial returns the agent at an address. It connects on first use, and again as needed.
func Dial(address string, config *tls.Config) (Agent, error) {
	retry := backoff.DefaultConfig
	retry.BaseDelay, retry.MaxDelay = 100*time.Millisecond, 2*time.Second
	conn, err := grpc.NewClient("passthrough:///"+address,
		grpc.WithTransportCredentials(credentials.NewTLS(config)),
		grpc.WithNoProxy(),
		grpc.WithDisableRetry(),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: retry, MinConnectTimeout: 20 * time.Second}),
		grpc.WithStaticStreamWindowSize(flowWindow),
		grpc.WithStaticConnWindowSize(flowWindow),
		grpc.WithReadBufferSize(ioBuffer),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{}), grpc.MaxCallRecvMsgSize(maxMessage)),
	)
	if err != nil {
		return nil, fmt.Errorf("engine address %q: %w", address, err)
	}
	return &client{conn}, nil
}

func (c *client) Renew(ctx context.Context, r Renewal) (Load, error) {
	var load Load
	err := c.call(ctx, "Renew", r, &load)
	return load, err
}

func (c *client) Stop(ctx context.Context, unless Busy) (bool, error) {
	var reply struct {
		Stopped bool `json:"stopped"`
	}
	err := c.call(ctx, "Stop", map[string]Busy{"unless": unless}, &reply)
	return reply.Stopped, err
}

func (c *client) SetTokens(ctx context.Context, tokens []byte) error {
	return c.call(ctx, "SetTokens", map[string][]byte{"tokens": tokens}, &struct{}{})
}

func (c *client) OpenSession(ctx context.Context, s Session) error {
	return c.call(ctx, "OpenSession", s, &struct{}{})
}

func (c *client) CloseSession(ctx context.Context, r Ref) error {
	return c.call(ctx, "CloseSession", r, &struct{}{})
}

func (c *client) Begin(ctx context.Context, r Ref) error {
	return c.call(ctx, "Begin", r, &struct{}{})
}

func (c *client) Release(ctx context.Context, r Ref) error {
	return c.call(ctx, "Release", r, &struct{}{})
}

func (c *client) Locate(ctx context.Context, id string) (found Found, err error) {
	err = c.call(ctx, "Locate", map[string]string{"id": id}, &found)
	return found, err
}

func (c *client) Transfer(ctx context.Context, session, from, to string) (found Found, err error) {
	err = c.call(ctx, "Transfer", map[string]string{"session": session, "from": from, "to": to}, &found)
	return found, err
}

func (c *client) Close() error { return c.conn.Close() }

func (c *client) call(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	return translate(c.conn.Invoke(ctx, service+method, request, reply, options...))
}

// translate tells the agent's own refusals, which it sends as Aborted, from a failure to reach it.
func translate(err error) error {
	s := status.Convert(err)
	switch s.Code() {
	case codes.OK:
		return nil
	case codes.Aborted:
		return &result.Error{Message: s.Message()}
	case codes.Unimplemented:
		return &result.Error{Message: "an older gateway launched this engine, which cannot do that; `kitsune drain pool` replaces it"}
	default:
		return fmt.Errorf("%w: %s", ErrUnreachable, s.Message())
	}
}

// codec sends JSON. It receives JSON too, or hands over the bytes when asked for a *[]byte.
type codec struct{}

func (codec) Name() string { return "json" }

func (codec) Marshal(v any) (mem.BufferSlice, error) {
	data, err := json.Marshal(v)
	return mem.BufferSlice{mem.SliceBuffer(data)}, err
}

func (codec) Unmarshal(data mem.BufferSlice, v any) error {
	if raw, ok := v.(*[]byte); ok {
		*raw = data.Materialize()
		return nil
	}
	return json.Unmarshal(data.Materialize(), v)
}
