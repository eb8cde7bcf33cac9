package admin

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

type routeQuery struct {
	User    string   `query:"user" required:"true" doc:"User who logs in."`
	Groups  []string `query:"groups,explode" doc:"Groups of that user, repeated or with commas. Omitted: the gateway looks them up."`
	Address string   `query:"address" doc:"IP address of the client."`
	URL     string   `query:"url" doc:"JDBC URL that the client connects with. Use POST if it holds a password."`
}

func (s *Server) serveRoute() {
	const summary = "Say what a client would get, and why"
	serve(s, operation{route: "POST /v1/route", id: "route", role: api.RoleReadOnly, summary: summary},
		func(ctx context.Context, _ token.Caller, in *body[api.RouteRequest]) (*body[api.Route], error) {
			return s.route(ctx, in.Body)
		})
	serve(s, operation{route: "GET /v1/route", id: "get-route", role: api.RoleReadOnly, summary: summary},
		func(ctx context.Context, _ token.Caller, in *routeQuery) (*body[api.Route], error) {
			client := api.RouteRequest{User: in.User, Address: in.Address, URL: in.URL}
			if len(in.Groups) > 0 {
				client.Groups = strings.Split(strings.Join(in.Groups, ","), ",")
			}
			return s.route(ctx, client)
		})
}

// assumed answers with the groups that a route request gives, and asks the directory for the rest.
type assumed struct {
	api.RouteRequest
	directory auth.Directory
}

func (a assumed) Groups(ctx context.Context, user string) ([]string, error) {
	groups := a.ProxyUserGroups
	if user == a.User {
		groups = a.RouteRequest.Groups
	}
	if groups != nil {
		return groups, nil
	}
	return a.directory.Groups(ctx, user)
}

func (s *Server) route(ctx context.Context, client api.RouteRequest) (*body[api.Route], error) {
	if err := auth.CheckName(client.User); err != nil {
		return nil, api.Errorf(api.CodeInvalid, "user: %v", err)
	}
	address, err := netip.ParseAddr(strings.TrimSpace(client.Address))
	if err != nil && client.Address != "" {
		return nil, api.Errorf(api.CodeInvalid, "address: %q is not an IP address", client.Address)
	}
	request, err := policy.ParseURL(client.URL)
	if err != nil {
		return &body[api.Route]{api.Route{Refusal: err.Error()}}, nil //nolint:nilerr // A client with this URL is refused, and that is the answer.
	}
	id, err := auth.Identify(ctx, assumed{client, s.backend.Directory}, auth.Principal{Name: client.User, Address: address.Unmap()}, request.ProxyUser)
	if err == nil {
		err = s.backend.Config.Sync(ctx)
	}
	if err != nil {
		return nil, err
	}
	route := describeRoute(id, s.backend.Config.Snapshot().Explain(id, request))
	// Only a note, since Terraform reads routes and must plan the same during a block.
	if err := s.backend.Blocks.Check(id, route.Pool); err != nil {
		route.Notes = append(route.Notes, "refused for now: "+err.Error())
	}
	return &body[api.Route]{route}, nil
}

func describeRoute(id auth.Identity, e policy.Explanation) api.Route {
	r := api.Route{Allowed: e.Err == nil, EffectiveUser: id.User, Rules: []api.RouteRule{}, Notes: []string{}}
	for _, step := range e.Steps {
		r.Rules = append(r.Rules, api.RouteRule{Kind: step.Rule.Kind, Name: step.Rule.Name, Matched: step.Matched, Reason: step.Reason})
	}
	if e.Omitted > 0 {
		r.Notes = append(r.Notes, fmt.Sprintf("%d more rules did not match and are not listed", e.Omitted))
	}
	if e.Err != nil {
		r.Refusal = e.Err.Error()
		return r
	}
	p := e.Placement
	claim, launch := p.Engine.Claim, p.Engine.Launch
	r.Policy, r.Pool, r.Cluster, r.Runtime = p.Policy, claim.Pool, launch.Cluster, launch.Runtime
	r.ShareLevel, r.Owner, r.Subdomain, r.Queue = claim.Level, claim.Owner, claim.Subdomain, cmp.Or(claim.Queue, launch.Queue)
	r.Database, r.AllowCode, r.EngineConf, r.Settings = p.Database, p.AllowCode, launch.Redacted(), p.Settings
	r.Notes = append(r.Notes, p.Notes...)
	if p.Fallback != nil {
		r.FallbackPool = p.Fallback.Claim.Pool
	}
	return r
}
