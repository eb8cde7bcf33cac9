package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
)

const (
	maxHeaderSize   = 128 << 10 // Active Directory's largest ticket, in Base64
	httpReadTimeout = 5 * time.Minute
	httpIdleTimeout = time.Hour // longer than any balancer's, so that we are not the one to close
)

// httpServer runs net/http, or gRPC, over the connections that its listener has opened, so that all
// transports share limits, TLS and the PROXY protocol.
type httpServer struct {
	*listener
	opened chan net.Conn
}

// httpConn is a connection on loan to net/http.
type httpConn struct {
	net.Conn
	peer     auth.Client
	socket   *net.TCPConn
	refusal  error // what each gRPC call on it is told
	loggedIn atomic.Bool
	close    func()
}

type httpConnKey struct{}

func newHTTPServer(l *listener) *httpServer {
	return &httpServer{listener: l, opened: make(chan net.Conn)}
}

func (h *httpServer) run() {
	if h.IsConnect() {
		h.runConnect()
		return
	}
	server := http.Server{
		Handler:           h,
		MaxHeaderBytes:    maxHeaderSize,
		ReadHeaderTimeout: time.Duration(h.HandshakeTimeout),
		ReadTimeout:       httpReadTimeout,
		IdleTimeout:       httpIdleTimeout,
		ErrorLog:          slog.NewLogLogger(h.log.Handler(), slog.LevelError),
		ConnContext: func(_ context.Context, c net.Conn) context.Context {
			return context.WithValue(h.server.ctx, httpConnKey{}, c)
		},
	}
	_ = server.Serve(h) // ends when Accept does
}

// Accept, Addr and Close make h the [net.Listener] of its own server.
func (h *httpServer) Accept() (net.Conn, error) {
	select {
	case c := <-h.opened:
		return c, nil
	case <-h.server.ctx.Done():
		return nil, net.ErrClosed
	}
}

func (h *httpServer) Addr() net.Addr { return h.socket.Addr() }
func (h *httpServer) Close() error   { return nil }

// serve lends c to net/http until that closes it.
func (h *httpServer) serve(c *conn, refusal error) {
	closed := make(chan struct{})
	lent := &httpConn{Conn: c.buffered(), peer: c.client, socket: c.socket, refusal: refusal, close: sync.OnceFunc(func() { close(closed) })}
	_ = c.socket.SetDeadline(time.Time{})
	stranger := time.AfterFunc(time.Until(c.deadline), func() {
		if !lent.loggedIn.Load() {
			_ = c.socket.Close()
		}
	})
	defer stranger.Stop()
	select {
	case h.opened <- lent:
		<-closed
	case <-c.ctx.Done():
	}
}

func (c *httpConn) Close() error {
	defer c.close()
	return c.Conn.Close()
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *httpConn) CloseWrite() error { return c.socket.CloseWrite() }

// clientOf returns who sent a request, which behind a proxy is not the connection's peer.
func (h *httpServer) clientOf(conn *httpConn, header http.Header) (client auth.Client, err error) {
	client = conn.peer
	client.Address, err = h.forwardedFor(client.Address, header)
	if h.trusts(conn.peer.Address) && !h.ProxyProtocol {
		client.Certificate = nil // the proxy's own, which must not log in all its clients
	}
	return client, err
}

func (h *httpServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	conn, _ := r.Context().Value(httpConnKey{}).(*httpConn)
	client, err := h.clientOf(conn, r.Header)
	refuse := func(status int, cause error) {
		h.log.Warn("request refused", "client", client.Address, "cause", cause)
		http.Error(w, "Kitsune: "+cause.Error(), status)
	}
	switch {
	case err != nil:
		refuse(http.StatusBadRequest, err)
	case strings.Trim(r.URL.Path, "/") != h.HTTPPath:
		refuse(http.StatusNotFound, fmt.Errorf("HiveServer2 is not at %.100q: put httpPath=%s in the JDBC URL", r.URL.Path, h.HTTPPath))
	case r.Method != http.MethodPost:
		w.Header().Set("Allow", http.MethodPost)
		refuse(http.StatusMethodNotAllowed, errors.New("this is a HiveServer2 endpoint, which takes only POST"))
	case r.Header.Get("Origin") != "":
		// Any web page could otherwise run SQL through its visitor's loopback or Kerberos ticket.
		refuse(http.StatusForbidden, errors.New("requests from web pages are not accepted"))
	default:
		principal, ok := h.logIn(w, r, client)
		if !ok {
			return
		}
		conn.loggedIn.Store(true)
		if status, err := h.call(w, r, principal); err != nil {
			refuse(status, err)
		}
	}
}

// call answers one Thrift message. It returns an error only if it has written nothing.
func (h *httpServer) call(w http.ResponseWriter, r *http.Request, p auth.Principal) (status int, err error) {
	b := borrowBuffers()
	defer b.release()
	body, limit := bytes.NewBuffer(b.request[:0]), int64(h.MaxMessageSize)
	if r.ContentLength <= limit {
		_, err = body.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	}
	if _, over := errors.AsType[*http.MaxBytesError](err); over || r.ContentLength > limit {
		return http.StatusRequestEntityTooLarge, fmt.Errorf("the request is over this listener's max_message_size of %d", limit)
	} else if err != nil {
		return http.StatusBadRequest, fmt.Errorf("read the request: %w", err)
	}
	b.request = body.Bytes()

	p.PerRequest = true
	conn := h.server.handler.Connect(p)
	defer conn.Close(false)
	if b.reply, err = conn.Serve(r.Context(), b.request, b.reply[:0]); err != nil {
		w.Header().Set("Connection", "close")
		if len(b.reply) == 0 {
			return http.StatusBadRequest, err
		}
	}
	w.Header().Set("Content-Type", "application/x-thrift")
	w.Header().Set("Content-Length", strconv.Itoa(len(b.reply)))
	_, _ = w.Write(b.reply) // fails only if the client has left
	return http.StatusOK, nil
}
