package admin_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestBadRequestsNameTheirCause(t *testing.T) {
	const marker = "marker-0451"
	g := start(t, admin.Settings{}, api.EnginePool{Name: "p"})
	for _, c := range []struct {
		route, body string
		status      int
		code        api.Code
		want        string
	}{
		{"POST /v1/engine-pools", ``, 400, api.CodeBadRequest, "body is required"},
		{"POST /v1/engine-pools", `{"secret_spark_conf": "` + marker, 400, api.CodeBadRequest, "body: is not JSON"},
		{"POST /v1/engine-pools", strings.Repeat(" ", 1<<20+1), 413, api.CodeBadRequest, "too large"}, // with much more, the hang-up can beat the answer
		{"POST /v1/engine-pools", `[]`, 422, api.CodeInvalid, "body: expected object"},
		{"POST /v1/engine-pools", `null`, 422, api.CodeInvalid, "body: expected object"},
		{"POST /v1/engine-pools", `{"secret_spark_conf":{"spark.a":"` + marker + `"}}`, 422, api.CodeInvalid, "property name"},
		{"POST /v1/engine-pools", `{"name":"x","secret_spark_conf":"` + marker + `"}`, 422, api.CodeInvalid, "secret_spark_conf: expected object"},
		{"POST /v1/engine-pools", `{"name":"x","max_engines":"many"}`, 422, api.CodeInvalid, "max_engines: expected integer"},
		{"POST /v1/engine-pools", `{"name":"x","max_engines":1e30}`, 422, api.CodeInvalid, "max_engines"},
		{"POST /v1/engine-pools", `{"name":"x","memory":"2g"}`, 422, api.CodeUnsupported, "memory: Kitsune 1.2.3 has no such attribute"},
		{"POST /v1/engine-pools", `{"name":"x","driver_memory":"lots"}`, 422, api.CodeInvalid, `driver_memory: "lots"`},
		{"POST /v1/engine-pools", `{"name":"../x"}`, 422, api.CodeInvalid, "is not a name"},
		{"POST /v1/engine-pools", `{"name":"p"}`, 409, api.CodeExists, "already exists"},
		{"PUT /v1/engine-pools/p", `{"name":"q"}`, 422, api.CodeInvalid, "to rename"},
		{"GET /v1/engine-pools/q", ``, 404, api.CodeNotFound, `engine pool "q" does not exist`},
		{"GET /v1/engine-pool/p", ``, 404, api.CodeUnsupported, "has no GET /v1/engine-pool/p"},
		{"GET /v1/engine-pools?limit=0", ``, 422, api.CodeInvalid, "limit"},
		{"GET /v1/engines?user=alice", ``, 422, api.CodeInvalid, "query.user"},
		{"GET /v1/engines?state=gone", ``, 400, api.CodeBadRequest, "not one of requested"},
		{"GET /v1/history?after=x", ``, 400, api.CodeBadRequest, "after"},
		{"GET /v1/route", ``, 422, api.CodeInvalid, "user"},
		{"POST /v1/route", `{"user":"a","address":"here"}`, 422, api.CodeInvalid, "not an IP address"},
		{"POST /v1/engine-pools/p/prove", ``, 424, api.CodeLaunchFailed, "no such class"},
	} {
		status, body := g.curl("", c.route, c.body)
		var e api.Error
		require.NoError(t, json.Unmarshal([]byte(body), &e), body)
		require.Contains(t, e.Detail, c.want)
		require.Equal(t, []any{c.status, c.status, c.code}, []any{status, e.Status, e.Code}, body)
		require.NotContains(t, body, marker)
	}
	status, _ := g.curl("", "POST /v1/engine-pools", `{"name":"x"}`)
	require.Equal(t, 201, status)
}

func TestZeroEmptyAndSpellingSurvive(t *testing.T) {
	g := start(t, admin.Settings{})
	const sent = `{"name":"a","priority":0,"match":{"users":[],"percent":0},"settings":{"spark.sql.ansi.enabled":{"values":[]}},"on_violation":"Ignore","allow_code":false,"labels":{}}`
	_, created := g.curl("", "POST /v1/config-allowlists", sent)
	require.JSONEq(t, sent, created)
	_, listed := g.curl("", "GET /v1/config-allowlists", "")
	require.JSONEq(t, `{"items":[`+sent+`]}`, listed)
	_, none := g.curl("", "GET /v1/engine-pools", "")
	require.JSONEq(t, `{"items":[]}`, none)
}

func TestPagesSkipNothingWhileTheListChanges(t *testing.T) {
	g := start(t, admin.Settings{})
	for i := range 5 {
		require.NoError(t, create(t, g.Client, api.EnginePool{Name: fmt.Sprint("p", i)}))
	}
	var names []string
	for after, more := "", true; more; {
		var page api.Page[api.EnginePool]
		_, body := g.curl("", "GET /v1/engine-pools?limit=2&after="+after, "")
		require.NoError(t, json.Unmarshal([]byte(body), &page))
		for _, p := range page.Items {
			names = append(names, p.Name)
			require.NoError(t, api.For[api.EnginePool](g.Client).Delete(t.Context(), p.Name, ""))
		}
		after, more = page.Next, page.Next != ""
	}
	require.Equal(t, []string{"p0", "p1", "p2", "p3", "p4"}, names)

	for i := range 1201 {
		g.fleet.sessions = append(g.fleet.sessions, api.Session{ID: fmt.Sprint(i)})
	}
	sessions, err := g.Sessions(t.Context())
	require.NoError(t, err)
	require.Len(t, sessions, 1201, "the client follows pages")
}

func TestHistorySaysWhoChangedWhat(t *testing.T) {
	ctx, g := t.Context(), start(t, admin.Settings{})
	issued, err := g.IssueToken(ctx, api.TokenRequest{Name: "ci", Role: "admin"})
	require.NoError(t, err)
	pools := api.For[api.EnginePool](g.as(issued.Secret))
	pool, etag, err := pools.Create(ctx, api.EnginePool{Name: "p"})
	require.NoError(t, err)
	pool.SecretSparkConf, pool.SecretSparkConfVersion = map[string]string{"spark.a.password": "marker-0451"}, new(1)
	_, etag, err = pools.Update(ctx, pool, etag)
	require.NoError(t, err)
	require.NoError(t, pools.Delete(ctx, "p", etag))

	changes, err := g.History(ctx, api.Ref{})
	require.NoError(t, err)
	var lines []string
	for _, c := range changes {
		lines = append(lines, fmt.Sprint(c.Actor, " ", c.Action, " ", c.Resource, c.Changed))
	}
	require.Equal(t, []string{
		`token:ci delete engine pool "p" []`,
		`token:ci update engine pool "p" [secret_spark_conf secret_spark_conf_version]`,
		`token:ci create engine pool "p" []`,
		`token:bootstrap create token "ci" []`,
	}, lines)
	_, body := g.curl("", "GET /v1/history", "")
	require.NotContains(t, body, "marker-0451")
	require.NotContains(t, body, issued.Secret)

	var page api.Page[api.Change]
	_, body = g.curl("", "GET /v1/history?kind=engine_pool&limit=1&after=4", "")
	require.NoError(t, json.Unmarshal([]byte(body), &page))
	require.Equal(t, api.Page[api.Change]{Items: changes[1:2], Next: "3"}, page)
}

func TestPreviewCountsTheEnginesThatAChangeReplaces(t *testing.T) {
	pool := api.EnginePool{Name: "p", DriverMemory: "4g", SecretSparkConf: map[string]string{"spark.a": "s"}, SecretSparkConfVersion: new(1)}
	g := start(t, admin.Settings{}, pool)
	compiled, _ := g.backend.Config.Snapshot().Pool("p")
	g.fleet.live = []api.Engine{
		{Pool: "p", Revision: compiled.Revision, Sessions: 3},
		{Pool: "p", Revision: compiled.Revision, Sessions: 1},
		{Pool: "p", Draining: true, Sessions: 9},
		{Pool: "other", Sessions: 9},
	}
	preview := func(edit func(*api.EnginePool)) api.Preview {
		edited := pool
		edited.SecretSparkConf = nil
		edit(&edited)
		p, err := api.For[api.EnginePool](g.with("read-only", nil)).Preview(t.Context(), edited)
		require.NoError(t, err)
		return p
	}
	both := api.Preview{ReplacedEngines: 2, AffectedSessions: 4}
	require.Zero(t, preview(func(p *api.EnginePool) { p.DriverMemory, p.MaxEngines = "4096M", new(3) }))
	require.Zero(t, preview(func(p *api.EnginePool) { p.SecretSparkConf = map[string]string{"spark.b": "a guess"} }))
	require.Equal(t, both, preview(func(p *api.EnginePool) { p.DriverMemory = "8g" }))
	require.Equal(t, both, preview(func(p *api.EnginePool) { p.SecretSparkConfVersion = new(2) }))
	require.Equal(t, both, preview(func(p *api.EnginePool) { p.SecretSparkConfVersion = nil }))
	require.ErrorContains(t, preview(func(p *api.EnginePool) { p.Cluster = "yarn" }).Problems.Err(), `no cluster "yarn"`)
}

func TestRouteTakesGivenGroupsOverTheDirectorys(t *testing.T) {
	g := start(t, admin.Settings{},
		api.EnginePool{Name: "p", SecretSparkConf: map[string]string{"spark.a": "marker-0451"}, SecretSparkConfVersion: new(1)},
		api.SharePolicy{Name: "s", Pool: "p", Match: &api.Match{Groups: []string{"analysts"}, ClientCIDRs: []string{"10.0.0.0/8"}}},
		api.QueueMapping{Name: "q", Queue: "a", AllowedQueues: []string{"b"}})
	route := func(query string) (r api.Route) {
		_, body := g.curl("", "GET /v1/route?"+query, "")
		require.NotContains(t, body, "marker-0451")
		require.NoError(t, json.Unmarshal([]byte(body), &r))
		return r
	}
	r := route("user=alice&address=10.1.2.3&url=jdbc:hive2://h:1/db%23spark.yarn.queue=b")
	require.Equal(t, []any{true, "s", "p", "alice", "b", "db"}, []any{r.Allowed, r.Policy, r.Pool, r.Owner, r.Queue, r.Database})
	require.Contains(t, r.Rules[0].Reason, "group analysts is in groups")
	require.True(t, route("user=bob&groups=x,analysts&address=10.1.2.3").Allowed)
	require.False(t, route("user=alice&groups=x&address=10.1.2.3").Allowed)
	require.Contains(t, route("user=alice").Rules[0].Reason, "is not in client_cidrs")
	require.Contains(t, route("user=alice&url=postgres://h").Refusal, "jdbc:hive2://")
}
