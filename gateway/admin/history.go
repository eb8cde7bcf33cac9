package admin

import (
	"context"
	"strconv"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

type historyInput struct {
	Paging
	Kind string `query:"kind" doc:"Only changes to this type of object, such as engine_pool or token."`
	Name string `query:"name" doc:"Only changes to objects of this name."`
}

func (s *Server) serveHistory() {
	serve(s, operation{route: "GET /v1/history", id: "list-history", role: api.RoleReadOnly, summary: "List who changed what, newest first"},
		func(ctx context.Context, _ token.Caller, in *historyInput) (*body[api.Page[api.Change]], error) {
			before, err := strconv.ParseInt(in.After, 10, 64)
			if in.After != "" && (err != nil || before < 1) {
				return nil, api.Errorf(api.CodeBadRequest, "after: %q is not the next of a page of history", in.After)
			}
			kind := api.Kind(strings.NewReplacer("_", " ", "-", " ").Replace(strings.ToLower(in.Kind)))
			if kind != "" && kind != api.KindToken && api.CollectionOf(kind) == nil {
				return nil, api.Errorf(api.CodeBadRequest, "kind: %q is not a type of object, such as engine_pool or token", in.Kind)
			}
			changes, err := s.backend.Config.History().Read(ctx, before, in.Limit+1, func(c api.Change) bool {
				return selects(kind, c.Resource.Kind) && selects(in.Name, c.Resource.Name)
			})
			return firstPage(changes, in.Limit, func(c api.Change) string { return strconv.FormatInt(c.ID, 10) }), err
		})
}
