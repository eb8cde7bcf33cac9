package hs2client

import (
	"cmp"
	"context"
	"errors"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// Session is a session, and the connection that its calls go over. A copy with another Conn
// reaches the same session over that connection.
type Session struct {
	Conn     *Conn
	Handle   *tcli.SessionHandle
	Protocol tcli.Protocol     // as agreed with the server
	Config   map[string]string // as the server answered
}

// Open connects to a server and opens a session.
func Open(ctx context.Context, address string, o Options) (*Session, error) {
	conn, err := Dial(ctx, address, o)
	if err != nil {
		return nil, err
	}
	s, err := conn.OpenSession(ctx)
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return s, nil
}

// OpenSession opens a session with the connection's options.
func (c *Conn) OpenSession(ctx context.Context) (*Session, error) {
	response, err := Call(ctx, c, tcli.OpenSession, &tcli.OpenSessionReq{
		ClientProtocol: cmp.Or(c.options.Protocol, tcli.Protocol_V10),
		Username:       &c.options.User,
		Configuration:  c.options.Config,
	})
	if err != nil {
		return nil, err
	}
	return &Session{c, response.SessionHandle, response.ServerProtocolVersion, response.Configuration}, nil
}

// Close closes the session and its connection.
func (s *Session) Close(ctx context.Context) error {
	_, err := Call(ctx, s.Conn, tcli.CloseSession, &tcli.SessionReq{SessionHandle: s.Handle})
	return errors.Join(err, s.Conn.Close())
}

// Start starts a statement without waiting for it.
func (s *Session) Start(ctx context.Context, sql string) (*Operation, error) {
	return s.Execute(ctx, tcli.ExecuteReq{Statement: sql, RunAsync: true})
}

// Execute sends a statement with its overlay, timeout and mode as given.
func (s *Session) Execute(ctx context.Context, request tcli.ExecuteReq) (*Operation, error) {
	request.SessionHandle = s.Handle
	return s.Operation(Call(ctx, s.Conn, tcli.ExecuteStatement, &request))
}

// Operation takes the outcome of a Call that starts an operation, such as GetTables.
func (s *Session) Operation(response *tcli.OperationResp, err error) (*Operation, error) {
	if err != nil {
		return nil, err
	}
	return &Operation{Conn: s.Conn, Handle: response.OperationHandle}, nil
}

// Query runs a statement and returns all its rows. See Batch.Rows for the types of the values.
func (s *Session) Query(ctx context.Context, sql string) ([][]any, error) {
	op, err := s.Start(ctx, sql)
	if err != nil {
		return nil, err
	}
	return op.Collect(ctx)
}

// Info asks for one fact about the server.
func (s *Session) Info(ctx context.Context, kind tcli.InfoType) (*tcli.InfoValue, error) {
	response, err := Call(ctx, s.Conn, tcli.GetInfo, &tcli.GetInfoReq{SessionHandle: s.Handle, InfoType: kind})
	return response.InfoValue, err
}
