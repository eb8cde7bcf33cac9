package admin_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/oidctest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// The calls come from the OpenAPI document, so one that is added later is tested too.
func TestEveryCallNeedsATokenAndItsRole(t *testing.T) {
	g := start(t, admin.Settings{})
	var document struct {
		Paths      map[string]map[string]struct{ Description string }
		Components struct {
			Schemas map[string]struct{ Required []string }
		}
	}
	_, body := g.curl("none", "GET /openapi.json", "")
	require.NoError(t, json.Unmarshal([]byte(body), &document))
	require.Equal(t, []string{"name"}, document.Components.Schemas["EnginePool"].Required)
	require.Greater(t, len(document.Paths), 3*len(api.Collections))

	secrets := map[api.Role]string{}
	for _, role := range []api.Role{api.RoleReadOnly, api.RoleOperator, api.RoleAdmin} {
		issued, err := g.IssueToken(t.Context(), api.TokenRequest{Name: string(role), Role: string(role)})
		require.NoError(t, err)
		secrets[role] = issued.Secret
	}
	for path, methods := range document.Paths {
		for method, op := range methods {
			route := strings.ToUpper(method) + " " + strings.NewReplacer("{", "", "}", "").Replace(path)
			status, _ := g.curl("wrong", route, "{}")
			require.Equal(t, http.StatusUnauthorized, status, route)

			needs := api.ParseRole(strings.TrimSuffix(strings.TrimPrefix(op.Description, "Needs the role "), "."))
			for _, c := range api.Collections {
				if method != "get" && (path == "/v1/"+c.Path || path == "/v1/"+c.Path+"/{name}") {
					require.Equal(t, api.RoleAdmin, needs, route)
				}
			}
			for role, secret := range secrets {
				status, _ := g.curl(secret, route, "{}")
				require.Equal(t, !role.Includes(needs), status == http.StatusForbidden, "%s as %s", route, role)
			}
		}
	}
}

func TestAScopeBindsTheOldObjectAndOperations(t *testing.T) {
	ctx := t.Context()
	theirs := api.SharePolicy{Name: "a-made-by-the-platform", Pool: "b-pool", Match: &api.Match{Groups: []string{"b"}}}
	g := start(t, admin.Settings{}, api.EnginePool{Name: "a-pool"}, api.EnginePool{Name: "b-pool"}, theirs)
	g.fleet.live = []api.Engine{{ID: "mine", Pool: "a-pool"}, {ID: "theirs", Pool: "b-pool"}}
	team := g.with("admin", &api.Scope{NamePrefix: "a-", Groups: []string{"a"}})
	forbidden := func(err error) {
		t.Helper()
		require.True(t, api.HasCode(err, api.CodeForbidden), "%v", err)
	}
	own := api.SharePolicy{Name: "a-own", Pool: "a-pool", Match: &api.Match{Groups: []string{"a"}}}
	require.NoError(t, create(t, team, own))
	forbidden(create(t, team, api.SharePolicy{Name: "a-all", Pool: "a-pool"}))
	own.Name = theirs.Name
	_, _, err := api.For[api.SharePolicy](team).Update(ctx, own, "")
	forbidden(err)
	forbidden(api.For[api.SharePolicy](team).Delete(ctx, theirs.Name, ""))

	require.NoError(t, team.StopEngine(ctx, "mine"))
	forbidden(team.StopEngine(ctx, "theirs"))
	forbidden(team.Prove(ctx, "b-pool"))
	_, err = team.Recycle(ctx, "b-pool")
	forbidden(err)
	forbidden(g.with("read-only", nil).StopEngine(ctx, "mine"))
	require.NoError(t, g.with("operator", nil).StopEngine(ctx, "theirs"))
}

func TestOIDCGroupsMapToRoles(t *testing.T) {
	issuer := oidctest.New(t)
	var settings admin.Settings
	require.NoError(t, yaml.Unmarshal([]byte(`
oidc:
  issuer: `+issuer.URL+`
  audience: kitsune-admin
  roles:
    - {group: platform, role: admin}
    - {group: finance, role: admin, scope: {name_prefix: finance-}}
    - {group: staff, role: read-only}
`), &settings))
	g := start(t, settings)
	as := func(audience string, life time.Duration, groups ...string) *api.Client {
		return g.as(issuer.Token(t, "alice", map[string]any{"aud": audience, "exp": time.Now().Add(life).Unix(), "groups": groups}))
	}
	pool := api.EnginePool{Name: "p"}
	require.ErrorContains(t, create(t, as("kitsune-sql", time.Hour, "platform"), pool), "not valid here")
	require.ErrorContains(t, create(t, as("kitsune-admin", -time.Hour, "platform"), pool), "not valid here")
	require.ErrorContains(t, create(t, as("kitsune-admin", time.Hour, "guests"), pool), "none of the groups of alice has a role")
	require.ErrorContains(t, create(t, as("kitsune-admin", time.Hour, "staff"), pool), "oidc:alice has the role read-only")
	require.ErrorContains(t, create(t, as("kitsune-admin", time.Hour, "staff", "finance"), pool), `start with "finance-"`)
	require.NoError(t, create(t, as("kitsune-admin", time.Hour, "staff", "platform"), pool))

	changes, err := g.History(t.Context(), pool.Ref())
	require.NoError(t, err)
	require.Equal(t, "oidc:alice", changes[0].Actor)
}
