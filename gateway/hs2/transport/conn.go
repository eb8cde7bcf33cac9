package transport

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
)

// readBufferSize holds a whole status or fetch call, and is most of what an idle connection costs.
const readBufferSize = 1 << 10

var errFull = errors.New("this listener has reached its max_connections")

// conn is one TCP connection, from its first byte to the transport that serves it.
type conn struct {
	listener *listener
	socket   *net.TCPConn
	stream   net.Conn // socket, or TLS over it
	reader   *bufio.Reader
	client   auth.Client
	protocol protocol
	deadline time.Time // of the login

	ctx    context.Context
	cancel context.CancelFunc
	watch  watch
}

func (l *listener) serve(socket *net.TCPConn, full bool) {
	defer socket.Close()
	c := &conn{listener: l, socket: socket, stream: socket, client: auth.Client{Address: addressOf(socket.RemoteAddr())}}
	c.ctx, c.cancel = context.WithCancel(l.server.ctx)
	defer c.cancel()
	defer func() {
		if p := recover(); p != nil {
			l.logPanic(p, c.client)
		}
	}()
	forget, err := l.server.track(c)
	if err != nil {
		return
	}
	defer forget()

	timeout := time.Duration(l.HandshakeTimeout)
	if full {
		timeout = min(timeout, refusalTimeout)
	}
	c.deadline = time.Now().Add(timeout)
	err = c.open()
	switch {
	case full:
		c.refuse(fmt.Errorf("%w of %d: close idle connections or try again later", errFull, l.MaxConnections))
	case err != nil && l.IsConnect() && c.protocol == grpcProtocol:
		l.http.serve(c, err) // a gRPC client hears a reason only in answer to a call, and else retries
	case err != nil:
		c.refuse(err)
	case l.http != nil:
		l.http.serve(c, nil)
	default:
		c.serveBinary()
	}
}

func (l *listener) logPanic(p any, c auth.Client) {
	l.log.Error("a panic closed one connection", "client", c.Address, "panic", p, "stack", string(debug.Stack()))
}

// open reads what precedes the transport, a PROXY header and TLS, and checks that the client
// speaks a protocol that the listener does.
func (c *conn) open() error {
	l := c.listener
	if err := c.socket.SetDeadline(c.deadline); err != nil {
		return err
	}
	c.reader = bufio.NewReaderSize(c.socket, readBufferSize)
	proxied := l.trusts(c.client.Address)
	if proxied && l.ProxyProtocol {
		if err := c.readProxyHeader(); err != nil {
			return err
		}
	}
	if err := c.detect(); err != nil {
		return err
	}
	if l.ProxyEndsTLS && !proxied {
		return errors.New("this listener takes connections only from its trusted_proxies")
	}
	if l.tls != nil && c.protocol != proxyProtocol {
		if c.protocol != tlsProtocol {
			return errors.New("this listener requires TLS: add " + l.tlsParameter(" to "))
		}
		if err := c.startTLS(); err != nil {
			return err
		}
	}
	return l.speaks(c.protocol)
}

func (c *conn) startTLS() error {
	secure := tls.Server(c.buffered(), c.listener.tls)
	c.protocol = unknownProtocol // TLS tells the client itself why a handshake failed
	if err := secure.Handshake(); err != nil {
		return fmt.Errorf("TLS handshake: %w", err)
	}
	if chains := secure.ConnectionState().VerifiedChains; len(chains) > 0 {
		c.client.Certificate = chains[0][0]
	}
	c.stream = secure
	c.reader.Reset(secure)
	return c.detect()
}

// buffered returns the stream as its next owner must see it, with the bytes already read put back.
func (c *conn) buffered() net.Conn {
	ahead := make([]byte, c.reader.Buffered())
	_, _ = c.reader.Read(ahead) // only copies
	return &rewoundConn{Conn: c.stream, ahead: ahead}
}

type rewoundConn struct {
	net.Conn
	ahead []byte
}

func (r *rewoundConn) Read(p []byte) (int, error) {
	if len(r.ahead) == 0 {
		r.ahead = nil
		return r.Conn.Read(p)
	}
	n := copy(p, r.ahead)
	r.ahead = r.ahead[n:]
	return n, nil
}

// refuse logs why a client is turned away before its login is done, and tells it in its protocol.
func (c *conn) refuse(cause error) {
	if errors.Is(cause, os.ErrDeadlineExceeded) {
		cause = fmt.Errorf("the login took longer than this listener's handshake_timeout of %s", c.listener.HandshakeTimeout)
	}
	c.end(cause, c.protocol.refusal(cause))
}

// end logs why the connection ends and sends the client its last words. Closing a socket with
// unread input resets it, which would destroy those words, so end drains it for a moment first.
func (c *conn) end(cause error, words []byte) {
	if hungUp(cause) {
		return
	}
	if !errors.Is(cause, auth.ErrDenied) { // which is logged with its real cause
		c.listener.log.Warn("connection refused", "client", c.client.Address, "cause", cause)
	}
	_ = c.socket.SetDeadline(time.Now().Add(refusalTimeout))
	if _, err := c.stream.Write(words); err == nil && c.socket.CloseWrite() == nil {
		_, _ = io.Copy(io.Discard, c.socket)
	}
}

// hungUp reports whether the peer simply left, as health checks do.
func hungUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, net.ErrClosed) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
