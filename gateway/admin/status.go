package admin

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/proof"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

type enginesInput struct {
	Paging
	api.EngineFilter
}

func (s *Server) serveStatus() {
	serve(s, operation{route: "GET /v1/gateway", id: "get-gateway", role: api.RoleReadOnly, summary: "Describe the gateway"}, s.gateway)
	serve(s, operation{
		route: "POST /v1/gateway/drain", id: "drain-gateway", role: api.RoleOperator,
		summary: "Stop the node that answers, once its running work has finished",
	}, s.drain)
	serve(s, operation{route: "GET /v1/engines", id: "list-engines", role: api.RoleReadOnly, summary: "List engines"}, s.engines)
	serve(s, operation{
		route: "DELETE /v1/engines/{id}", id: "stop-engine", role: api.RoleOperator,
		summary: "Stop an engine at once, failing its statements",
	}, s.stopEngine)
	serve(s, operation{
		route: "POST /v1/engine-pools/{name}/recycle", id: "recycle-pool", role: api.RoleOperator,
		summary: "Drain a pool's engines, so that new sessions get new ones",
	}, s.recycle)
	serve(s, operation{
		route: "POST /v1/engine-pools/{name}/prove", id: "prove-pool", role: api.RoleOperator,
		summary: "Wait until an engine with the pool's current settings has started",
	}, s.prove)
}

func (s *Server) gateway(context.Context, token.Caller, *struct{}) (*body[api.Gateway], error) {
	host := s.backend.Config.Host()
	g := api.Gateway{
		Version: s.backend.Version, Runtimes: host.Runtimes,
		Clusters: map[string]api.ClusterStatus{}, JDBCURLs: append([]string{}, s.backend.JDBCURLs...),
	}
	for name, cluster := range host.Clusters {
		g.Clusters[name] = api.ClusterStatus{Type: cluster.Type, DefaultQueue: cluster.DefaultQueue}
	}
	return &body[api.Gateway]{g}, nil
}

func (s *Server) drain(_ context.Context, caller token.Caller, _ *struct{}) (*struct{}, error) {
	if caller.Scope != nil {
		return nil, api.Errorf(api.CodeForbidden, "%s has a scope, and a node serves every team: use a token without one", caller.Name)
	}
	s.log.Info("draining on request", "actor", caller.Name)
	s.Drain()
	wait.Signal(s.drainAsk)
	return nil, nil
}

func (s *Server) engines(_ context.Context, _ token.Caller, in *enginesInput) (*body[api.Page[api.Engine]], error) {
	list, state := s.backend.Engines.Engines, strings.ToLower(in.State)
	if state != "" && !slices.Contains(api.EngineStates, state) {
		return nil, api.Errorf(api.CodeBadRequest, "state: %q is not one of %s", in.State, strings.Join(api.EngineStates, ", "))
	}
	if state == "stopped" {
		list = s.backend.Engines.StoppedEngines
	}
	engines := slices.DeleteFunc(slices.Clone(list()), func(e api.Engine) bool {
		return !selects(in.Pool, e.Pool) || !selects(in.Owner, e.Owner) || !selects(state, e.State)
	})
	return page(engines, in.Paging, func(e api.Engine) string { return e.ID }), nil
}

func poolRef(name string) api.Ref { return api.Ref{Kind: api.KindEnginePool, Name: name} }

func (s *Server) stopEngine(ctx context.Context, caller token.Caller, in *idInput) (*struct{}, error) {
	for _, e := range s.backend.Engines.Engines() {
		if e.ID != in.ID {
			continue
		}
		if err := owns(caller.Scope, e.Pool); err != nil {
			return nil, err
		}
		s.log.Info("stopping an engine on request", "engine", e.ID, "pool", e.Pool, "actor", caller.Name)
		if found, err := s.backend.Engines.StopEngine(ctx, e.ID); found || err != nil {
			return nil, err
		}
	}
	return nil, api.Errorf(api.CodeNotFound, "engine %q is not running", in.ID)
}

// operable checks that a pool exists and is within the caller's scope.
func (s *Server) operable(ctx context.Context, caller token.Caller, pool string) error {
	if _, err := s.backend.Config.Get(ctx, poolRef(pool)); err != nil {
		return err
	}
	return owns(caller.Scope, pool)
}

func (s *Server) recycle(ctx context.Context, caller token.Caller, in *Named) (*body[api.Recycled], error) {
	if err := s.operable(ctx, caller, in.Name); err != nil {
		return nil, err
	}
	n, err := s.backend.Engines.Recycle(in.Name)
	if err != nil {
		return nil, err
	}
	s.log.Info("recycling a pool on request", "pool", in.Name, "engines", n, "actor", caller.Name)
	return &body[api.Recycled]{api.Recycled{Engines: n}}, nil
}

func (s *Server) prove(ctx context.Context, caller token.Caller, in *Named) (*struct{}, error) {
	if err := s.operable(ctx, caller, in.Name); err != nil {
		return nil, err
	}
	err := s.backend.Engines.Prove(ctx, in.Name)
	if _, unreached := errors.AsType[*proof.Failure](err); unreached {
		err = api.Errorf(api.CodeLaunchFailed, "an engine of %s started, but %v", poolRef(in.Name), err)
	} else if err != nil && ctx.Err() == nil {
		err = api.Errorf(api.CodeLaunchFailed, "%s cannot launch an engine: %v", poolRef(in.Name), err)
	}
	return nil, err
}
