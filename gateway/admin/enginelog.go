package admin

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const maxLogBytes = 2 << 20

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

func (s *Server) engineLog(_ context.Context, caller token.Caller, in *engineLogInput) (*body[api.EngineLog], error) {
	var e api.Engine
	known := slices.Concat(s.backend.Engines.Engines(), s.backend.Engines.StoppedEngines())
	if i := slices.IndexFunc(known, func(e api.Engine) bool { return e.ID == in.ID }); i >= 0 {
		e = known[i]
	} else if caller.Scope != nil {
		return nil, api.Errorf(api.CodeForbidden, "engine %q is no longer listed, so only a token without a scope may read its log", in.ID)
	}
	if err := caller.Scope.Owns(poolRef(e.Pool)).Refuse(api.CodeForbidden); err != nil {
		return nil, err
	}
	log, err := tail(filepath.Join(s.backend.DataDir, "logs", "engines", in.ID+".log"), in.Lines)
	switch {
	case errors.Is(err, fs.ErrNotExist) && e.ApplicationID != "":
		err = api.Errorf(api.CodeNotFound, "this node has no log of engine %s: ask cluster %q for that of application %s", in.ID, e.Cluster, e.ApplicationID)
	case errors.Is(err, fs.ErrNotExist):
		err = api.Errorf(api.CodeNotFound, "this node has no log of engine %s", in.ID)
	}
	return &body[api.EngineLog]{log}, err
}

func tail(path string, lines int) (api.EngineLog, error) {
	f, err := os.Open(path)
	if err != nil {
		return api.EngineLog{}, err
	}
	defer f.Close()
	start, _ := f.Seek(-maxLogBytes, io.SeekEnd) // fails, and so stays at the start, in a short file
	text, err := io.ReadAll(io.LimitReader(f, maxLogBytes))
	all := slices.Collect(bytes.Lines(text))
	if start > 0 && len(all) > 1 {
		all = all[1:]
	}
	kept := bytes.Join(all[max(0, len(all)-lines):], nil)
	return api.EngineLog{Text: string(kept), Omitted: start + int64(len(text)-len(kept))}, err
}
