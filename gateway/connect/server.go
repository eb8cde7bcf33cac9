// Package connect is the Spark Connect front end. It owns that protocol's sessions, its resumable
// response streams and its errors, and turns each request into a statement of a session. It does
// not read plans, and knows nothing of engines, listeners or how clients log in.
package connect

import (
	"cmp"
	"context"
	"errors"
	"io"
	"regexp"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
)

const service = "/spark.connect.SparkConnectService/"

// Fields that every request has, and that of its UserContext.
const (
	requestSession = 1
	requestUser    = 2
	userID         = 1
)

var uuid = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

// method is one of the service's calls.
type method struct {
	serve func(*call) error
	// observed is the request's field for the id that the client has had from the server.
	observed protowire.Number
	// The response's fields for the client's id of the session, and for the server's.
	clientID, serverID protowire.Number
}

var methods = map[string]method{
	"ExecutePlan":       {(*call).executePlan, 8, 1, 15},
	"ReattachExecute":   {(*call).reattachExecute, 6, 1, 15},
	"ReleaseExecute":    {(*call).releaseExecute, 7, 1, 3},
	"Interrupt":         {(*call).interrupt, 7, 1, 3},
	"AnalyzePlan":       {(*call).analyzePlan, 17, 1, 15},
	"Config":            {(*call).config, 8, 1, 4},
	"AddArtifacts":      {(*call).addArtifacts, 7, 2, 3},
	"ArtifactStatus":    {(*call).artifactStatus, 5, 2, 3},
	"FetchErrorDetails": {(*call).fetchErrorDetails, 5, 4, 3},
	"ReleaseSession":    {serve: (*call).releaseSession, clientID: 1, serverID: 2},
}

// Server is safe for concurrent use. It starts no goroutines.
type Server struct {
	clients *clients
	details details
}

// New returns a front end for the manager's sessions.
func New(sessions *session.Manager) *Server {
	return &Server{clients: newClients(sessions), details: newDetails()}
}

// call is one request under way.
type call struct {
	method
	server    *Server
	stream    grpc.ServerStream
	ctx       context.Context
	principal auth.Principal
	key       key
	request   message
	client    *client // once the call has found or opened its session
}

// Serve answers one gRPC call, whose stream carries messages as []byte. The principal has no name
// on a gateway without authentication, where the request's user_id gives it.
func (s *Server) Serve(p auth.Principal, name string, stream grpc.ServerStream) error {
	c := &call{server: s, stream: stream, ctx: stream.Context(), principal: p}
	if err := c.run(name); err != nil {
		return c.report(err)
	}
	return nil
}

func (c *call) run(name string) (err error) {
	short, ours := strings.CutPrefix(name, service)
	if c.method = methods[short]; !ours || c.serve == nil {
		return refuse(codes.Unimplemented, "", "this gateway does not serve %.100s", name)
	}
	if c.request, err = c.receive(); errors.Is(err, io.EOF) {
		return malformed("the call has no request")
	} else if err != nil {
		return err
	}
	c.principal.Name = cmp.Or(c.principal.Name, c.request.get(requestUser).text(userID), "anonymous")
	if err := auth.CheckName(c.principal.Name); err != nil {
		return malformed("user_id: %v", err)
	}
	// The user is part of the key, so no id that a client sends can reach another's session.
	c.key = key{user: c.principal.Name, id: c.request.text(requestSession)}
	if !uuid.MatchString(c.key.id) {
		return malformed("the session id %.80q is not a UUID", c.key.id)
	}
	return c.serve(c)
}

func (c *call) receive() (message, error) {
	var request []byte
	if err := c.stream.RecvMsg(&request); err != nil {
		return nil, err
	}
	if !message(request).valid() {
		return nil, malformed("the request is not a protobuf message")
	}
	return request, nil
}

// identify adds the session's ids, which clients check in every response.
func (c *call) identify(response message) message {
	response = response.withText(c.clientID, c.key.id)
	if c.client == nil {
		return response
	}
	return response.withText(c.serverID, c.client.id)
}

func (c *call) reply(response message) error {
	return c.stream.SendMsg([]byte(c.identify(response)))
}

// perform runs a statement to its end. The operation is closed, but still has its replies and log.
func (c *call) perform(statement session.Statement) (*session.Operation, error) {
	o, err := c.client.execute(c.ctx, statement)
	if err != nil {
		return nil, err
	}
	defer o.Close()
	if _, err := o.Schema(c.ctx); err != nil {
		return nil, failureOf(o, err)
	}
	return o, nil
}

// forward has the engine answer the request.
func (c *call) forward(name string, aside bool) error {
	if _, err := c.open(nil); err != nil {
		return err
	}
	o, err := c.perform(session.Statement{Call: name, Request: c.request, Aside: aside})
	if err != nil {
		return err
	}
	replies := o.Replies().Messages
	if len(replies) != 1 {
		return refuse(codes.Internal, "", "the engine gave %d answers to %s", len(replies), name)
	}
	return c.reply(replies[0])
}

// Analysis can run jobs and even commands, so it is a statement like any other.
func (c *call) analyzePlan() error { return c.forward("AnalyzePlan", false) }

func (c *call) artifactStatus() error { return c.forward("ArtifactStatus", true) }
