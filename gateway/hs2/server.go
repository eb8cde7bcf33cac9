// Package hs2 answers HiveServer2 calls from sessions and their operations. It takes whole messages
// from a transport that has already authenticated the client, and knows nothing of engines.
package hs2

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2/transport"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// Server is the transport.Handler of every HiveServer2 listener.
type Server struct {
	sessions *session.Manager
	log      *slog.Logger
	peers    Peers        // nil on a gateway that runs alone
	routable atomic.Int64 // requests under way that may be another node's
}

// New returns a server of the manager's sessions.
func New(sessions *session.Manager, log *slog.Logger) *Server {
	return &Server{sessions: sessions, log: log}
}

// Connect starts serving a client.
func (s *Server) Connect(p auth.Principal) transport.Conn { return s.newConn(p) }

func (s *Server) newConn(p auth.Principal) *conn {
	return &conn{Server: s, principal: p, codec: tcli.NewCodec(), used: map[*client]struct{}{}}
}

// conn serves one call at a time.
type conn struct {
	*Server
	principal auth.Principal
	codec     *tcli.Codec
	used      map[*client]struct{} // the sessions that calls on this connection have reached
	sweepAt   int                  // the size of used at which to forget the dead ones
	hops      int                  // nodes that the request has passed through
	absent    *session.Absent      // set by a call that another node may be able to serve
}

// handler reads a call's argument and appends its reply. It fails only on a malformed argument.
type handler func(ctx context.Context, c *conn, h tcli.Header, reply []byte) ([]byte, error)

var handlers = map[string]handler{}

func init() {
	handle(tcli.OpenSession, (*conn).openSession)
	handle(tcli.CloseSession, (*conn).closeSession)
	handle(tcli.GetInfo, (*conn).getInfo)
	handle(tcli.SetClientInfo, (*conn).setClientInfo)
	handle(tcli.ExecuteStatement, (*conn).execute)
	handle(tcli.GetOperationStatus, (*conn).operationStatus)
	handle(tcli.CancelOperation, (*conn).cancelOperation)
	handle(tcli.CloseOperation, (*conn).closeOperation)
	handle(tcli.GetResultSetMetadata, (*conn).resultSchema)
	handle(tcli.GetTypeInfo, (*conn).getTypeInfo)
	handle(tcli.GetCatalogs, (*conn).getCatalogs)
	handle(tcli.GetSchemas, (*conn).getSchemas)
	handle(tcli.GetTables, (*conn).getTables)
	handle(tcli.GetTableTypes, (*conn).getTableTypes)
	handle(tcli.GetColumns, (*conn).getColumns)
	handle(tcli.GetFunctions, (*conn).getFunctions)
	handle(tcli.GetPrimaryKeys, (*conn).getPrimaryKeys)
	handle(tcli.GetCrossReference, (*conn).getCrossReference)
	handleRaw(tcli.FetchResults, (*conn).fetch)
	handleRaw(tcli.GetQueryID, (*conn).queryID)
}

// message is a pointer to a generated structure.
type message[T any] interface {
	*T
	thrift.TStruct
}

func handle[Req, Resp any, PReq message[Req], PResp message[Resp]](method tcli.Method[Req, Resp], serve func(*conn, context.Context, *Req) *Resp) {
	handleRaw[Req, Resp, PReq](method, func(c *conn, ctx context.Context, request *Req, h tcli.Header, reply []byte) []byte {
		return c.codec.AppendReply(reply, h, PResp(serve(c, ctx, request)))
	})
}

// handleRaw is for the methods that write their own replies.
func handleRaw[Req, Resp any, PReq message[Req]](method tcli.Method[Req, Resp], serve func(*conn, context.Context, *Req, tcli.Header, []byte) []byte) {
	handlers[string(method)] = func(ctx context.Context, c *conn, h tcli.Header, reply []byte) ([]byte, error) {
		request := new(Req)
		if err := c.codec.ReadArgument(ctx, PReq(request)); err != nil {
			return nil, err
		}
		return serve(c, ctx, request, h, reply), nil
	}
}

// serve answers one message on this node. Only something that is no Thrift call at all ends the connection.
func (c *conn) serve(ctx context.Context, request, reply []byte) ([]byte, error) {
	h, err := c.codec.ReadCall(ctx, request)
	if err != nil {
		return c.codec.AppendException(reply, h, thrift.PROTOCOL_ERROR, err.Error()), err
	}
	answer, ok := handlers[h.Method]
	if !ok {
		return c.codec.AppendException(reply, h, thrift.UNKNOWN_METHOD, fmt.Sprintf("Invalid method name: %.100q", h.Method)), nil
	}
	answered, err := answer(ctx, c, h, reply)
	if err != nil {
		c.log.Warn("malformed request", "method", h.Method, "user", c.principal.Name, "client", c.principal.Address, "error", err)
		return c.codec.AppendException(reply, h, thrift.PROTOCOL_ERROR, fmt.Sprintf("malformed %s request: %v", h.Method, err)), nil
	}
	return answered, nil
}

// statusOf reports how a call went. Success is never "with info", which PyHive takes for a failure.
func statusOf(err error) *tcli.Status {
	if err == nil {
		return &tcli.Status{StatusCode: tcli.StatusCode_SUCCESS}
	}
	status := &tcli.Status{
		StatusCode:   tcli.StatusCode_ERROR,
		ErrorCode:    new(int32(0)),
		ErrorMessage: new(strings.ToValidUTF8(err.Error(), "\uFFFD")),
	}
	if e, ok := errors.AsType[*result.Error](err); ok && e.SQLState != "" {
		status.SqlState = &e.SQLState
	}
	return status
}
