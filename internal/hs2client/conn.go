// Package hs2client is a small HiveServer2 client. It works against any server of the protocol, and
// knows nothing of the gateway's insides.
package hs2client

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"math"
	"sync"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sasl"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// Transport is how messages reach the server.
type Transport string

// The transports. Binary, the default, authenticates with SASL.
const (
	Binary Transport = ""
	NoSASL Transport = "nosasl"
	HTTP   Transport = "http"
)

// Options describes a connection and the session on it.
type Options struct {
	User, Password string
	// Kerberos, if set, starts each login in their place.
	Kerberos  func() (*sasl.Ticket, error)
	Transport Transport
	HTTPPath  string // cliservice if empty
	TLS       *tls.Config
	// Config is OpenSession's configuration, such as "use:database" or "set:hiveconf:KEY".
	Config    map[string]string
	Protocol  tcli.Protocol // V10 if zero
	FetchSize int           // 1,000 if zero
}

// password is never empty, since SASL PLAIN has no empty password.
func (o Options) password() string { return cmp.Or(o.Password, "anonymous") }

// Error is a failure that the server reported.
type Error struct {
	Message, SQLState string
	State             tcli.OperationState // how a statement ended; zero if a call was refused
}

func (e *Error) Error() string { return e.Message }

// Conn is a connection. Calls from several goroutines take turns. A call whose context ends leaves
// a binary connection unusable.
type Conn struct {
	options Options
	link    link

	mu       sync.Mutex
	codec    *tcli.Codec
	sequence int32
	out      []byte
	in       reply
	protocol thrift.TProtocol // reads in
}

// Dial connects and authenticates.
func Dial(ctx context.Context, address string, o Options) (*Conn, error) {
	c := &Conn{options: o, codec: tcli.NewCodec(), out: make([]byte, frameHeader)}
	if o.Transport == HTTP {
		c.link = newWeb(address, o)
	} else {
		var err error
		if c.link, err = dialSocket(ctx, address, o); err != nil {
			return nil, fmt.Errorf("connect to %s: %w", address, err)
		}
	}
	c.in.link = c.link
	c.protocol = thrift.NewTBinaryProtocolConf(&thrift.StreamTransport{Reader: &c.in}, &thrift.TConfiguration{MaxMessageSize: math.MaxInt32})
	return c, nil
}

// Close drops the connection without closing its sessions.
func (c *Conn) Close() error { return c.link.Close() }

// message is a pointer to a generated structure.
type message[T any] interface {
	*T
	thrift.TStruct
}

// Call makes one call. A response with an error status is returned together with an *Error.
func Call[Req, Resp any, PReq message[Req], PResp message[Resp]](ctx context.Context, c *Conn, method tcli.Method[Req, Resp], request *Req) (*Resp, error) {
	response := new(Resp)
	return response, c.exchange(ctx, string(method), PReq(request), PResp(response), nil)
}

// exchange sends a request and reads its response. A response that points into the bytes of the
// reply passes a buffer of its own, which the next call will not overwrite.
func (c *Conn) exchange(ctx context.Context, method string, request, response thrift.TStruct, buffer *[]byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer context.AfterFunc(ctx, c.link.interrupt)()
	if buffer != nil {
		c.in.buf, *buffer = *buffer, c.in.buf
		defer func() { c.in.buf, *buffer = *buffer, c.in.buf }()
	}
	c.in.buf, c.in.at = c.in.buf[:0], 0
	c.sequence++
	header := tcli.Header{Method: method, Sequence: c.sequence}
	c.out = c.codec.AppendCall(c.out[:frameHeader], header, request)
	err := c.link.send(ctx, c.out)
	if err == nil {
		err = tcli.ReadReply(context.WithoutCancel(ctx), c.protocol, header, response)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", method, cmp.Or(ctx.Err(), err))
	}
	if r, ok := response.(interface{ GetStatus() *tcli.Status }); ok && r.GetStatus().StatusCode > tcli.StatusCode_SUCCESS_WITH_INFO {
		return &Error{Message: r.GetStatus().GetErrorMessage(), SQLState: r.GetStatus().GetSqlState()}
	}
	return nil
}

// reply holds the bytes of one reply, and gets more of them as they are needed.
type reply struct {
	link link
	buf  []byte
	at   int
}

// need makes n bytes available at buf[at:].
func (r *reply) need(n int) (err error) {
	if n < 0 {
		return fmt.Errorf("the reply holds a length of %d", n)
	}
	for err == nil && len(r.buf)-r.at < n {
		r.buf, err = r.link.receive(r.buf)
	}
	return err
}

// next consumes n bytes.
func (r *reply) next(n int) ([]byte, error) {
	if err := r.need(n); err != nil {
		return nil, err
	}
	r.at += n
	return r.buf[r.at-n : r.at], nil
}

func (r *reply) Read(p []byte) (int, error) {
	b, err := r.next(len(p))
	return copy(p, b), err
}
