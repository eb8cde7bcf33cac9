package admin

import (
	"context"
	"errors"
	"io/fs"
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/enginelog"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

type engineLogInput struct {
	ID    string `path:"id" pattern:"^[0-9a-f]{1,64}$" patternDescription:"an engine's id"`
	Lines int    `query:"lines" default:"200" minimum:"1" doc:"Most lines. The answer holds at most 2 MiB."`
}

// An engine's output can quote SQL and data, so reading it takes more than reading status does.
func (s *Server) serveEngineLog() {
	serve(s, operation{
		route: "GET /v1/engines/{id}/log", id: "get-engine-log", role: api.RoleOperator,
		summary: "Read the end of an engine's output, even after it has stopped",
	}, s.engineLog)
}

func (s *Server) engineLog(ctx context.Context, caller token.Caller, in *engineLogInput) (*body[api.EngineLog], error) {
	var e api.Engine
	known := slices.Concat(s.backend.Engines.Engines(), s.backend.Engines.StoppedEngines())
	if i := slices.IndexFunc(known, func(e api.Engine) bool { return e.ID == in.ID }); i >= 0 {
		e = known[i]
	} else if caller.Scope != nil {
		return nil, api.Errorf(api.CodeForbidden, "engine %q is no longer listed, so only a token without a scope may read its log", in.ID)
	}
	if err := owns(caller.Scope, e.Pool); err != nil {
		return nil, err
	}
	note := s.backend.Engines.RefreshLog(ctx, in.ID)
	log, err := enginelog.In(s.backend.DataDir).Tail(in.ID, in.Lines)
	switch log.Note = note; {
	case errors.Is(err, fs.ErrNotExist) && note != "":
		err = nil // a copy begins only once the engine is up
	case errors.Is(err, fs.ErrNotExist):
		err = api.Errorf(api.CodeNotFound, "this node has no log of engine %s", in.ID)
	}
	return &body[api.EngineLog]{log}, err
}
