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
	idInput struct {
		ID string `path:"id"`
	}
)

func (s *Server) serveStatements() {
	serve(s, operation{route: "GET /v1/statements", id: "list-statements", role: api.RoleReadOnly, summary: "List this node's statements"}, s.statements)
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

func (s *Server) statements(_ context.Context, _ token.Caller, in *statementsInput) (*body[api.Page[api.Statement]], error) {
	list := s.backend.Work.Statements
	if in.Ended {
		list = s.backend.Past.EndedStatements
	}
	statements := slices.DeleteFunc(list(), func(st api.Statement) bool { return !selects(in.User, st.User) || !selects(in.Pool, st.Pool) })
	return page(statements, in.Paging, func(st api.Statement) string {
		return st.StartedAt.Format("20060102150405.000000") + st.ID
	}), nil
}

func (s *Server) cancelStatement(_ context.Context, caller token.Caller, in *idInput) (*struct{}, error) {
	statements := s.backend.Work.Statements()
	i := slices.IndexFunc(statements, func(st api.Statement) bool { return st.ID == in.ID })
	if i < 0 {
		return nil, api.Errorf(api.CodeNotFound, "statement %q is not under way on this node", in.ID)
	}
	if err := caller.Scope.Owns(poolRef(statements[i].Pool)).Refuse(api.CodeForbidden); err != nil {
		return nil, err
	}
	s.log.Info("cancelling a statement on request", "operation", in.ID, "user", statements[i].User, "actor", caller.Name)
	s.backend.Work.CancelStatement(in.ID, caller.Name)
	return nil, nil
}

func (s *Server) stopSession(_ context.Context, caller token.Caller, in *idInput) (*struct{}, error) {
	sessions := s.backend.Sessions.Sessions()
	i := slices.IndexFunc(sessions, func(session api.Session) bool { return session.ID == in.ID })
	if i < 0 {
		return nil, api.Errorf(api.CodeNotFound, "session %q is not open on this node", in.ID)
	}
	if err := caller.Scope.Owns(poolRef(sessions[i].Pool)).Refuse(api.CodeForbidden); err != nil {
		return nil, err
	}
	s.log.Info("stopping a session on request", "session", in.ID, "user", sessions[i].User, "actor", caller.Name)
	s.backend.Work.StopSession(in.ID, caller.Name)
	return nil, nil
}
