package transport

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
)

const (
	connectTransport = "connect"

	maxCallsPerConnection = 256
	// A quiet connection is pinged this often, which finds a dead client and keeps balancers from
	// dropping a live one. Clients may ping every pingMinimum.
	pingInterval = time.Minute
	pingMinimum  = 5 * time.Second
)

// Calls answers one call of an authenticated Spark Connect client. The stream sends a []byte and
// receives into a *[]byte. The principal has no name if no authentication is configured and the
// client gave no token.
type Calls func(p auth.Principal, method string, stream grpc.ServerStream) error

// ServeConnect says who answers on the listeners for Spark Connect. Call it before [Server.Start].
func (s *Server) ServeConnect(calls Calls) { s.calls = calls }

// IsConnect reports whether the listener speaks Spark Connect, and so not HiveServer2.
func (s Settings) IsConnect() bool { return strings.EqualFold(s.Transport, connectTransport) }

// withHTTP2 returns a configuration that agrees to HTTP/2, without which gRPC clients hang up.
func withHTTP2(config *tls.Config) *tls.Config {
	current := config.GetConfigForClient
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		c, err := current(hello)
		if err == nil {
			c = c.Clone()
			c.NextProtos = []string{"h2"}
		}
		return c, err
	}
	return config
}

// speaksConnect is speaks for a Spark Connect listener.
func speaksConnect(p protocol) error {
	if p == grpcProtocol {
		return nil
	}
	return errors.New("this listener speaks Spark Connect, not HiveServer2: connect with sc://, or use another port")
}

// runConnect is run for a Spark Connect listener.
func (h *httpServer) runConnect() {
	server := grpc.NewServer(
		grpc.UnknownServiceHandler(h.serveCall),
		grpc.ForceServerCodecV2(bytesCodec{}),
		grpc.MaxRecvMsgSize(int(h.MaxMessageSize)),
		grpc.MaxHeaderListSize(maxHeaderSize),
		grpc.MaxConcurrentStreams(maxCallsPerConnection),
		grpc.ConnectionTimeout(time.Duration(h.HandshakeTimeout)),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: pingInterval, Timeout: pingInterval}),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: pingMinimum, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
	)
	_ = server.Serve(callListener{h}) // ends when Accept does
	server.Stop()
}

// callListener lets each call find its connection, in the one thing of it that gRPC passes on.
type callListener struct{ *httpServer }

type callConn struct{ *httpConn }

type callAddr struct {
	net.Addr
	conn *httpConn
}

func (l callListener) Accept() (net.Conn, error) {
	c, err := l.httpServer.Accept()
	lent, _ := c.(*httpConn)
	return callConn{lent}, err
}

func (c callConn) RemoteAddr() net.Addr { return callAddr{c.httpConn.RemoteAddr(), c.httpConn} }

// serveCall reads no message before the client has logged in.
func (h *httpServer) serveCall(_ any, stream grpc.ServerStream) (err error) {
	ctx := stream.Context()
	from, _ := peer.FromContext(ctx)
	addr, _ := from.Addr.(callAddr)
	conn := addr.conn
	defer func() {
		if p := recover(); p != nil {
			h.logPanic(p, conn.peer)
			err = status.Error(codes.Internal, "Kitsune: the gateway failed on this request; its log has the cause")
		}
	}()
	header := http.Header{"X-Forwarded-For": metadata.ValueFromIncomingContext(ctx, "x-forwarded-for")}
	client, err := h.clientOf(conn, header)
	if conn.refusal != nil {
		err = conn.refusal
	}
	if err != nil {
		h.log.Warn("request refused", "client", client.Address, "cause", err)
		return status.Error(codes.FailedPrecondition, "Kitsune: "+err.Error())
	}
	principal, err := h.logInCall(ctx, client)
	if err != nil {
		return status.Error(codes.Unauthenticated, "Kitsune: "+err.Error())
	}
	conn.loggedIn.Store(true)
	method, _ := grpc.MethodFromServerStream(stream)
	return h.server.calls(principal, method, stream)
}

// logInCall reads the one credential that a connection string can hold, its token.
func (h *httpServer) logInCall(ctx context.Context, client auth.Client) (auth.Principal, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(h.HandshakeTimeout))
	defer cancel()
	var token string
	for _, value := range metadata.ValueFromIncomingContext(ctx, "authorization") {
		if scheme, rest, _ := strings.Cut(value, " "); strings.EqualFold(scheme, "bearer") {
			token = rest
		}
	}
	user, password, named := strings.Cut(token, ":")
	var login auth.Login
	var err error
	switch {
	case named:
		login, err = h.login.RepeatedPassword(ctx, client, user, password)
	case h.login.Open():
		login.Address = client.Address
	case auth.IsToken(token):
		login, err = h.login.Token(ctx, client, token)
	case token == "" && client.Certificate != nil:
		login, err = h.login.Unnamed(ctx, client)
	default:
		err = fmt.Errorf("%w: add token=USER:PASSWORD, or token= with an OIDC token, to the connection string", errChallenge)
	}
	return login.Principal, err
}

// bytesCodec leaves messages encoded.
type bytesCodec struct{}

func (bytesCodec) Name() string { return "proto" }

func (bytesCodec) Marshal(v any) (mem.BufferSlice, error) {
	data, ok := v.([]byte)
	if !ok {
		return nil, fmt.Errorf("cannot send a %T", v)
	}
	return mem.BufferSlice{mem.SliceBuffer(data)}, nil
}

func (bytesCodec) Unmarshal(data mem.BufferSlice, v any) error {
	into, ok := v.(*[]byte)
	if !ok {
		return fmt.Errorf("cannot receive into a %T", v)
	}
	*into = data.Materialize()
	return nil
}
