package admin

import (
	"context"
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Work is what this node's clients are running.
type Work interface {
	Statements() []api.Statement
	CancelStatement(id, actor string)
	StopSession(id, actor string)
}

// Past is what they ran lately.
type Past interface {
	EndedStatements() []api.Statement
	Latency() []api.Phase
}

type (
	statementsInput struct {
		Paging
		api.StatementFilter
	}
	sessionsInput struct {
		Paging
		User string `query:"user" doc:"Only sessions that act as this user."`
		Pool string `query:"pool" doc:"Only sessions in this pool."`
	}
	idInput struct {
		ID string `path:"id"`
	}
)

func (s *Server) serveStatements() {
	serve(s, operation{route: "GET /v1/statements", id: "list-statements", role: api.RoleReadOnly, summary: "List every node's statements"}, s.statements)
	serve(s, operation{route: "GET /v1/sessions", id: "list-sessions", role: api.RoleReadOnly, summary: "List every node's open sessions"}, s.sessions)
	serve(s, operation{route: "DELETE /v1/statements/{id}", id: "cancel-statement", role: api.RoleOperator, summary: "Cancel a statement"}, s.cancelStatement)
	serve(s, operation{
		route: "DELETE /v1/sessions/{id}", id: "stop-session", role: api.RoleOperator,
		summary: "End a session, cancelling its statements",
	}, s.stopSession)
	serve(s, operation{route: "GET /v1/latency", id: "get-latency", role: api.RoleReadOnly, summary: "List this node's latest timings by phase"},
		func(context.Context, token.Caller, *struct{}) (*body[api.Page[api.Phase]], error) {
			return &body[api.Page[api.Phase]]{api.Page[api.Phase]{Items: s.backend.Past.Latency()}}, nil
		})
}

func sessionKey(s api.Session) string { return s.ID }

func statementKey(s api.Statement) string {
	return s.StartedAt.UTC().Format("20060102150405.000000") + s.ID
}

// merged pages what several nodes found. Two may have an item while it moves between them.
func merged[T any](items []T, warning string, query Paging, key func(T) string) *body[api.Page[T]] {
	p := page(items, query, key)
	p.Body.Items = slices.CompactFunc(p.Body.Items, func(a, b T) bool { return key(a) == key(b) })
	if warning != "" {
		p.Body.Warning = "the list is incomplete: " + warning
	}
	return p
}

func (s *Server) sessions(ctx context.Context, _ token.Caller, in *sessionsInput) (*body[api.Page[api.Session]], error) {
	found := s.surveyAll(ctx, survey{Sessions: true, Filter: api.StatementFilter{User: in.User, Pool: in.Pool}, Paging: in.Paging})
	return merged(found.Sessions, found.warning, in.Paging, sessionKey), nil
}

func (s *Server) statements(ctx context.Context, _ token.Caller, in *statementsInput) (*body[api.Page[api.Statement]], error) {
	found := s.surveyAll(ctx, survey{Filter: in.StatementFilter, Paging: in.Paging})
	return merged(found.Statements, found.warning, in.Paging, statementKey), nil
}

func (s *Server) cancelStatement(ctx context.Context, caller token.Caller, in *idInput) (*struct{}, error) {
	found := s.surveyAll(ctx, survey{ID: in.ID, Stop: &stopOrder{caller.Name, caller.Scope}})
	if len(found.Statements) == 0 {
		return nil, found.nothing("statement %q is not under way", in.ID)
	}
	err := owns(caller.Scope, found.Statements[0].Pool)
	if err == nil {
		s.log.Info("cancelling a statement on request", "operation", in.ID, "user", found.Statements[0].User, "actor", caller.Name)
	}
	return nil, err
}

func (s *Server) stopSession(ctx context.Context, caller token.Caller, in *idInput) (*struct{}, error) {
	found := s.surveyAll(ctx, survey{Sessions: true, ID: in.ID, Stop: &stopOrder{caller.Name, caller.Scope}})
	if len(found.Sessions) == 0 {
		return nil, found.nothing("session %q is not open", in.ID)
	}
	err := owns(caller.Scope, found.Sessions[0].Pool)
	if err == nil {
		s.log.Info("stopping a session on request", "session", in.ID, "user", found.Sessions[0].User, "actor", caller.Name)
	}
	return nil, err
}

// nothing is the error for an id that no node had, which is certain only if they all answered.
func (f findings) nothing(format, id string) error {
	if f.warning != "" {
		return api.Errorf(api.CodeUnavailable, format+" on any node that answered, but %s", id, f.warning)
	}
	return api.Errorf(api.CodeNotFound, format, id)
}
