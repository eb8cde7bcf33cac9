package local

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const (
	partitionsKey = "spark.sql.shuffle.partitions"
	timeZoneKey   = "spark.sql.session.timeZone"
)

// policyStack is a gateway on which all users but those named solo* share one engine, each under
// their own allowlists.
type policyStack struct{ *stack.Gateway }

func forUsers(names ...string) *api.Match { return &api.Match{Users: names} }

func TestPolicy(t *testing.T) {
	g := policyStack{stack.Start(t, stack.Options{Config: "groups: {static: {analysts: [alice, bob], red: [pat], blue: [pat]}}"})}
	require.NoError(t, g.Apply(t.Context(),
		api.EnginePool{
			Name: "main", SparkConf: map[string]string{"spark.sql.runSQLOnFiles": "false"},
			SessionInitSQL: []string{"SET spark.sql.cbo.enabled=true"},
		},
		api.SharePolicy{Name: "shared", Priority: new(200), Pool: "main", ShareLevel: api.LevelServer, AllowedSubdomains: []string{"team-*"}},
		api.SharePolicy{Name: "solo", Pool: "main", Match: forUsers("solo*")},
		api.ConfigAllowlist{Name: "tuning", Priority: new(200), Settings: map[string]api.SettingRule{
			partitionsKey: {Min: "1", Max: "100"}, timeZoneKey: {Fixed: new("Asia/Tokyo")}, "spark.sql.adaptive.*": {},
		}},
	))
	t.Run("forbidden keys are refused at connect", g.forbiddenAtConnect)
	t.Run("SET is held to the allowlist however nested or spelled", g.nestedSet)
	t.Run("an admitted SET takes effect in its session alone", g.admittedSet)
	t.Run("a fixed value survives every RESET", g.fixedValue)
	t.Run("a view's properties are no way to change settings", g.viewSettings)
	t.Run("ignore drops a setting and logs it", g.ignoredSetting)
	t.Run("variables stay out of Spark", g.variables)
	t.Run("the preset and the key tables agree with Spark", g.keyTables)
	t.Run("a shared engine takes no code", g.noCodeWhenShared)
	t.Run("code needs a grant", g.codeNeedsGrant)
	t.Run("a user picks among their groups", g.groupPick)
	t.Run("session limits", g.sessionLimits)
	t.Run("odd names are text or refused", g.oddNames)
	t.Run("a proxy user needs a rule", g.proxyUser)
	t.Run("revocation reaches open sessions", g.revocation)
	t.Run("a pool cannot name the gateway's files", g.hostFiles)
	t.Run("route agrees with the session", g.route)
	t.Run("beeline sends what ParseURL predicts", g.beelineURL)
}

func settingOf(t *testing.T, s *hs2client.Session, key string) any {
	t.Helper()
	return stack.Query(t, s, "SET "+key)[0][1]
}

func assertRefused(t *testing.T, s *hs2client.Session, sql, reason string) {
	t.Helper()
	_, err := s.Query(t.Context(), sql)
	assert.ErrorContains(t, err, reason, sql)
}

func (g policyStack) groupPick(t *testing.T) {
	teams := &api.Match{Groups: []string{"red", "blue", "green"}}
	require.NoError(t, g.Apply(t.Context(), api.SharePolicy{Name: "teams", Match: teams, Pool: "main", ShareLevel: api.LevelGroup}))
	application := settingOf(t, g.Session(t, "pat", map[string]string{"kitsune.group": "blue"}), "spark.app.id")
	engines, err := g.API.Engines(t.Context(), api.EngineFilter{Owner: "blue"})
	require.NoError(t, err)
	require.Len(t, engines, 1)
	assert.Equal(t, application, engines[0].ApplicationID)

	_, err = g.Open(t.Context(), "pat", map[string]string{"kitsune.group": "green"})
	assert.ErrorContains(t, err, "pat is not a member")
}

func (g policyStack) sessionLimits(t *testing.T) {
	require.NoError(t, g.Apply(t.Context(), api.SharePolicy{
		Name: "capped", Match: forUsers("capped-*"), Pool: "main", ShareLevel: api.LevelServer,
		Limits: &api.Limits{MaxSessionsPerUser: new(1), MaxSessionsPerAddress: new(2)},
	}))
	first := g.Session(t, "capped-a", nil)
	_, err := g.Open(t.Context(), "capped-a", nil)
	assert.ErrorContains(t, err, "max_sessions_per_user")
	g.Session(t, "capped-b", nil)
	_, err = g.Open(t.Context(), "capped-c", nil)
	assert.ErrorContains(t, err, "max_sessions_per_address")

	g.Session(t, "alice", nil) // Another policy's sessions are not counted.
	require.NoError(t, first.Close(t.Context()))
	stack.Query(t, g.Session(t, "capped-c", nil), "SELECT 1")
}

func (g policyStack) oddNames(t *testing.T) {
	const name = "solo ../../escaped; $(touch escaped) `touch escaped` 'x"
	assert.Equal(t, [][]any{{name}}, stack.Query(t, g.Session(t, name, nil), "SELECT current_user()"))
	processes, err := g.Processes()
	require.NoError(t, err)
	require.NotEmpty(t, processes)
	for _, p := range processes {
		assert.NotContains(t, p.Command, "escaped")
	}
	require.NoError(t, filepath.WalkDir(g.Dir, func(path string, _ os.DirEntry, _ error) error {
		assert.NotContains(t, path, "escaped")
		return nil
	}))

	for _, subdomain := range []string{"team-/../x", "team- x", "team-$(id)"} {
		_, err := g.Open(t.Context(), "alice", map[string]string{"kyuubi.engine.share.level.subdomain": subdomain})
		assert.ErrorContains(t, err, "is not a subdomain")
	}
}

func (g policyStack) proxyUser(t *testing.T) {
	asBob := map[string]string{"hive.server2.proxy.user": "bob"}
	_, err := g.Open(t.Context(), "superset", asBob)
	require.ErrorContains(t, err, "superset may not act as bob")
	assert.Regexp(t, `session refused.*superset may not act as bob`, g.Log())

	rule := api.ImpersonationRule{Name: "bi", AuthenticatedUsers: []string{"superset"}, Groups: []string{"analysts"}, ClientCIDRs: []string{"127.0.0.0/8"}}
	require.NoError(t, g.Apply(t.Context(), rule))
	s := g.Session(t, "superset", asBob)
	assert.Equal(t, [][]any{{"bob"}}, stack.Query(t, s, "SELECT current_user()"))
	_, err = g.Open(t.Context(), "superset", map[string]string{"kyuubi.session.proxy.user": "carol"})
	assert.ErrorContains(t, err, "superset may not act as carol")

	rule.ClientCIDRs = []string{"192.0.2.0/24"}
	require.NoError(t, g.Apply(t.Context(), rule))
	assertRefused(t, s, "SELECT 1", "superset may not act as bob")
}

func (g policyStack) revocation(t *testing.T) {
	grant := api.ConfigAllowlist{Name: "leaver", Match: forUsers("leaver"), Settings: map[string]api.SettingRule{partitionsKey: {}}}
	require.NoError(t, g.Apply(t.Context(), grant))
	s := g.Session(t, "leaver", nil)
	stack.Query(t, s, "SET "+partitionsKey+"=5000")

	grant.Settings = nil
	require.NoError(t, g.Apply(t.Context(), grant))
	assert.NotEqual(t, "5000", settingOf(t, s, partitionsKey), "a value that is no longer granted")

	require.NoError(t, g.Apply(t.Context(), api.SharePolicy{Name: "left", Match: forUsers("leaver"), Effect: api.EffectDeny, Message: "Your access has ended."}))
	assertRefused(t, s, "SELECT 1", "Your access has ended.")
	stack.Query(t, g.Session(t, "alice", nil), "SELECT 1")
}

func (g policyStack) hostFiles(t *testing.T) {
	pools := api.For[api.EnginePool](g.API)
	for file, reason := range map[string]string{
		filepath.Join(g.DataDir, "admin.token"): "gateway's own secrets",
		filepath.Join(g.Dir, "gateway.keytab"):  "outside the host directories",
	} {
		pool := api.EnginePool{Name: "thief", SparkConf: map[string]string{"spark.files": file}}
		preview, err := pools.Preview(t.Context(), pool)
		assert.Contains(t, fmt.Sprint(preview, err), reason, "at plan")
		_, _, err = pools.Create(t.Context(), pool)
		assert.ErrorContains(t, err, reason)
	}
}

func (g policyStack) route(t *testing.T) {
	route, err := g.API.Route(t.Context(), api.RouteRequest{User: "alice", URL: g.URL("#mapred.reduce.tasks=7")})
	require.NoError(t, err)
	assert.Equal(t, []string{"shared", "main", api.LevelServer}, []string{route.Policy, route.Pool, route.ShareLevel})
	assert.Equal(t, map[string]string{partitionsKey: "7", timeZoneKey: "Asia/Tokyo"}, route.Settings)
	assert.Contains(t, route.Rules, api.RouteRule{
		Kind: api.KindSharePolicy, Name: "solo", Reason: "alice is not in users, and no group of theirs (analysts) is in groups",
	})

	route, err = g.API.Route(t.Context(), api.RouteRequest{User: "alice", URL: g.URL("#spark.yarn.queue=etl")})
	require.NoError(t, err)
	_, err = g.Open(t.Context(), "alice", map[string]string{"set:hivevar:spark.yarn.queue": "etl"})
	require.NotEmpty(t, route.Refusal)
	assert.ErrorContains(t, err, route.Refusal)
}

func (g policyStack) beelineURL(t *testing.T) {
	rows, err := g.Beeline(t.Context(), "alice", "?sql.shuffle.partitions=9#spark.sql.adaptive.enabled=false;greeting=good%20day",
		"SET "+partitionsKey, "SET spark.sql.adaptive.enabled", "SELECT '${greeting}'")
	require.NoError(t, err)
	assert.Equal(t, partitionsKey+"\t9\nspark.sql.adaptive.enabled\tfalse\ngood day", strings.Join(rows, "\n"))
}
