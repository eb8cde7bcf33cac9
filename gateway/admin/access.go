package admin

import (
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// require lets a request through if its bearer has the role, and notes who that is.
func (s *Server) require(role api.Role) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		r, w := humago.Unwrap(ctx)
		caller, err := s.authenticate(r, r.Header.Get("Authorization"))
		if err == nil && !caller.Role.Includes(role) {
			err = api.Errorf(api.CodeForbidden, "%s has the role %s, and %s %s needs %s", caller.Name, caller.Role, r.Method, ctx.Operation().Path, role)
		}
		if err == nil && r.Method != http.MethodGet {
			err = caller.Unconfirmed
		}
		if err != nil {
			writeError(w, s.refuse(r, ctx.Operation().OperationID, err))
			return
		}
		next(huma.WithValue(ctx, callerKey{}, caller))
	}
}

// refuse logs why a request is not let in, which also audits it.
func (s *Server) refuse(r *http.Request, call string, err error) *api.Error {
	e := s.apiError(r.Context(), "authenticate", err)
	s.log.Warn("admin request refused", "call", call, "client", r.RemoteAddr, "cause", e.Detail)
	return e
}

// owns refuses a pool that is outside a scope.
func owns(scope *api.Scope, pool string) error {
	return scope.Owns(poolRef(pool)).Refuse(api.CodeForbidden)
}

func (s *Server) authenticate(r *http.Request, authorization string) (token.Caller, error) {
	scheme, secret, _ := strings.Cut(authorization, " ")
	if secret = strings.TrimSpace(secret); secret == "" || !strings.EqualFold(scheme, "Bearer") {
		return token.Caller{}, api.Errorf(api.CodeUnauthenticated,
			`send a token as "Authorization: Bearer TOKEN"; the first one is in %s in the gateway's data directory`, TokenFile)
	}
	if caller, ok, err := s.tokens.Authenticate(r.Context(), secret); ok || err != nil {
		return caller, err
	}
	if s.oidc != nil && !strings.HasPrefix(secret, token.Prefix) {
		peer, _ := netip.ParseAddrPort(r.RemoteAddr)
		if login, err := s.oidc.Token(r.Context(), auth.Client{Address: peer.Addr().Unmap()}, secret); err == nil {
			return s.byGroup(login.Principal)
		}
	}
	return token.Caller{}, api.Errorf(api.CodeUnauthenticated, "the token is not valid here: it is mistyped, revoked, expired or from another gateway")
}

func (s *Server) byGroup(p auth.Principal) (token.Caller, error) {
	for _, r := range s.roles {
		if slices.Contains(p.Groups, r.Group) {
			return token.Caller{Name: "oidc:" + p.Name, Role: api.ParseRole(r.Role), Scope: r.Scope}, nil
		}
	}
	return token.Caller{}, api.Errorf(api.CodeForbidden, "none of the groups of %s has a role; an administrator gives one in admin.oidc.roles", p.Name)
}
