package admin

import (
	"context"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// A user's name may hold a slash, so it goes in the query.
type unblockInput struct {
	Kind string `query:"kind" required:"true" enum:"user,pool" doc:"What is blocked."`
	Name string `query:"name" required:"true" doc:"Its name."`
}

func (s *Server) serveBlocks() {
	serve(s, operation{route: "GET /v1/blocks", id: "list-blocks", role: api.RoleReadOnly, summary: "List the blocks in force"},
		func(_ context.Context, _ token.Caller, in *Paging) (*body[api.Page[api.Block]], error) {
			return page(s.backend.Blocks.InForce(), *in, func(b api.Block) string { return b.Kind + "/" + b.Name }), nil
		})
	serve(s, operation{
		route: "POST /v1/blocks", id: "block", role: api.RoleOperator,
		summary: "Refuse the new sessions and statements of a user or a pool for a time",
	}, s.block)
	serve(s, operation{route: "DELETE /v1/blocks", id: "unblock", role: api.RoleOperator, summary: "Lift a block"}, s.unblock)
}

func mayBlock(caller token.Caller, kind, name string) error {
	if kind == api.BlockPool {
		return owns(caller.Scope, name)
	}
	if caller.Scope != nil {
		return api.Errorf(api.CodeForbidden, "%s has a scope, and a user's block holds in every team's pools: use a token without one", caller.Name)
	}
	return nil
}

func (s *Server) block(ctx context.Context, caller token.Caller, in *body[api.BlockRequest]) (*body[api.Block], error) {
	r := in.Body
	err := mayBlock(caller, r.Kind, r.Name)
	if err == nil && r.Kind == api.BlockPool {
		err = s.operable(ctx, caller, r.Name)
	} else if bad := auth.CheckName(r.Name); err == nil && bad != nil {
		err = api.Errorf(api.CodeInvalid, "name: %v", bad)
	}
	if err != nil {
		return nil, err
	}
	b, err := s.backend.Blocks.Add(ctx, r, caller.Name)
	if err == nil {
		s.log.Info("blocking on request", r.Kind, r.Name, "until", b.Until, "reason", r.Reason, "actor", caller.Name)
	}
	return &body[api.Block]{b}, err
}

func (s *Server) unblock(ctx context.Context, caller token.Caller, in *unblockInput) (*struct{}, error) {
	err := mayBlock(caller, in.Kind, in.Name)
	if err == nil {
		err = s.backend.Blocks.Lift(ctx, in.Kind, in.Name)
	}
	if err == nil {
		s.log.Info("unblocking on request", in.Kind, in.Name, "actor", caller.Name)
	}
	return nil, err
}
