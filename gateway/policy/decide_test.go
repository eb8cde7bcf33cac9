package policy_test

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestNoPolicyNoSession(t *testing.T) {
	configure(t, mainPool).refuses(alice, "", policy.NoPolicy, "no share policy admits alice (groups: staff, analysts) from 10.1.2.3")
}

func TestLowestPriorityWinsAndTiesGoByName(t *testing.T) {
	g := configure(t, mainPool, everyone,
		api.SharePolicy{Name: "b", Pool: "main", Match: &api.Match{Users: []string{"alice"}}},
		api.SharePolicy{Name: "a", Pool: "main", Match: &api.Match{Groups: []string{"staff"}}},
		api.SharePolicy{Name: "z", Priority: new(0), Effect: "deny", Message: "Use the batch gateway.", Match: &api.Match{Users: []string{"etl-*"}}})
	assert.Equal(t, "a", g.places(alice, "").Policy)
	assert.Equal(t, "everyone", g.places(user("bob"), "").Policy)
	g.refuses(user("etl-nightly", "staff"), "", policy.Denied, `share policy "z" denies etl-nightly: Use the batch gateway.`)
}

func TestEveryMatchField(t *testing.T) {
	from := func(address string) auth.Identity {
		id := alice
		id.Address = netip.MustParseAddr(address)
		return id
	}
	viaHue := alice
	viaHue.Authenticated = "hue"
	for i, c := range []struct {
		match api.Match
		id    auth.Identity
		url   string
		want  bool
	}{
		{api.Match{}, alice, "", true},
		{api.Match{Users: []string{}}, alice, "", false},
		{api.Match{Users: []string{"a*e"}}, alice, "", true},
		{api.Match{Users: []string{"alice"}}, user("*"), "", false},
		{api.Match{Users: []string{"bob"}, Groups: []string{"*lysts"}}, alice, "", true},
		{api.Match{Users: []string{}, Groups: []string{"staff"}}, alice, "", true},
		{api.Match{Groups: []string{"*"}}, user("bob"), "", false},
		{api.Match{AuthenticatedUsers: []string{"hue"}}, viaHue, "", true},
		{api.Match{Users: []string{"alice"}, AuthenticatedUsers: []string{"hue"}}, alice, "", false},
		{api.Match{ClientCIDRs: []string{"10.1.0.9/16"}}, alice, "", true},
		{api.Match{ClientCIDRs: []string{"10.1.0.0/16"}}, from("::ffff:10.1.2.3"), "", true},
		{api.Match{ClientCIDRs: []string{"::ffff:10.1.2.3"}}, alice, "", true},
		{api.Match{ClientCIDRs: []string{"fe80::/10"}}, from("fe80::1%eth0"), "", true},
		{api.Match{ClientCIDRs: []string{"10.2.0.0/16"}}, alice, "?kyuubi.client.ipAddress=10.2.0.1", false},
		{api.Match{ClientCIDRs: []string{"0.0.0.0/0"}}, auth.Identity{User: "alice"}, "", false},
		{api.Match{ClientCIDRs: []string{}}, alice, "", false},
		{api.Match{RequestedClusters: []string{"prod"}}, alice, "?kyuubi.session.cluster=prod", true},
		{api.Match{RequestedClusters: []string{"prod"}}, alice, "", false},
		{api.Match{Profiles: []string{"big"}}, alice, "#kyuubi.session.conf.profile=big", true},
		{api.Match{Profiles: []string{"big"}}, alice, "", false},
		{api.Match{Percent: new(0)}, alice, "", false},
		{api.Match{Percent: new(100)}, alice, "", true},
	} {
		g := configure(t, mainPool, everyone, api.SharePolicy{Name: "it", Pool: "main", Match: &c.match},
			api.ImpersonationRule{Name: "hue", AuthenticatedUsers: []string{"hue"}, Users: []string{"*"}})
		assert.Equal(t, c.want, g.places(c.id, c.url).Policy == "it", "case %d", i)
	}
}

func TestAClusterOrProfileMustBeNamedByARule(t *testing.T) {
	g := configure(t, mainPool, everyone, api.SharePolicy{Name: "prod", Pool: "main", Match: &api.Match{Users: []string{"bob"}, RequestedClusters: []string{"prod"}}})
	g.refuses(alice, "?kyuubi.session.cluster=prdo", policy.NoPolicy, `kyuubi.session.cluster="prdo" is unknown`)
	g.refuses(alice, "?kyuubi.session.conf.profile=big", policy.NoPolicy, "match.profiles")
	assert.Contains(t, g.places(alice, "?kyuubi.session.cluster=prod").Notes[0], "did not choose the pool")
}

func TestPercentIsProportionalAndOnlyGrows(t *testing.T) {
	canaries := func(percent int) (users []string) {
		g := configure(t, mainPool, everyone, api.EnginePool{Name: "canary", Runtime: "next"},
			api.SharePolicy{Name: fmt.Sprint("canary-", percent), Pool: "canary", Match: &api.Match{Percent: &percent}})
		for i := range 2000 {
			if name := fmt.Sprint("user", i); g.places(user(name), "").Engine.Launch.Runtime == "next" {
				users = append(users, name)
			}
		}
		return users
	}
	few, more := canaries(10), canaries(30)
	assert.InDelta(t, 200, len(few), 40)
	assert.InDelta(t, 600, len(more), 60)
	assert.Subset(t, more, few)
}

func TestShareLevelsAndSubdomains(t *testing.T) {
	g := configure(t, mainPool, api.SharePolicy{
		Name: "teams", Pool: "main", Match: &api.Match{Users: []string{"solo"}, Groups: []string{"analysts", "team-*"}},
		ShareLevel: "group", AllowedShareLevels: []string{"USER", "SERVER"}, AllowedSubdomains: []string{"etl-*"},
	})
	carol := user("carol", "staff", "team-red", "analysts")
	for url, want := range map[string]policy.Claim{
		"":                                  {Level: "GROUP", Owner: "analysts"},
		"?kitsune.group=team-red":           {Level: "GROUP", Owner: "team-red"},
		"#kyuubi.engine.share.level=user":   {Level: "USER", Owner: "carol"},
		"#kyuubi.engine.share.level=SERVER": {Level: "SERVER"},

		"#spark.kyuubi.engine.share.level.subdomain=etl-1": {Level: "GROUP", Owner: "analysts", Subdomain: "etl-1"},
		"#kyuubi.engine.share.level.sub.domain=default":    {Level: "GROUP", Owner: "analysts"},
	} {
		want.Pool, want.Queue = "main", "default"
		assert.Equal(t, want, g.places(carol, url).Engine.Claim, url)
	}
	g.refuses(carol, "#kyuubi.engine.share.level=CONNECTION", policy.SharingRefused, `share policy "teams" allows GROUP, USER, SERVER`)
	g.refuses(carol, "?kitsune.group=team-blue", policy.SharingRefused, "carol is not a member")
	g.refuses(carol, "?kitsune.group=staff", policy.SharingRefused, "offers only analysts, team-*")
	g.refuses(user("solo", "staff"), "", policy.SharingRefused, "solo is in no group that it offers")
	g.refuses(carol, "#kyuubi.engine.share.level.subdomain=other", policy.SharingRefused, "allowed_subdomains")
	for _, subdomain := range []string{"etl-/../x", "etl- x", "etl-$(id)", "etl-" + strings.Repeat("x", 60)} {
		g.refuses(carol, "#kyuubi.engine.share.level.subdomain="+subdomain, policy.BadRequest, "is not a subdomain")
	}
}

func TestUserNamesAreTextOrRefused(t *testing.T) {
	g := configure(t, mainPool, everyone)
	for _, name := range []string{"../../x", "Ann Lee", "$(id);`id`", "müller"} {
		assert.Equal(t, name, g.places(user(name), "").Engine.Claim.Owner)
	}
	for _, name := range []string{"", "alice ", "a\nb", "a\x00", "\xff", strings.Repeat("x", 257)} {
		g.refuses(user(name), "", policy.BadRequest, "is not a user name")
	}
}

func TestQueues(t *testing.T) {
	g := configure(t, mainPool, everyone,
		api.QueueMapping{Name: "analysts", Match: &api.Match{Groups: []string{"analysts"}}, Queue: "root.{group}", AllowedQueues: []string{"big", "scratch.{user}.*"}},
		api.QueueMapping{Name: "personal", Match: &api.Match{Groups: []string{"guests"}}, Queue: "users.{user}"},
		api.QueueMapping{Name: "service", Match: &api.Match{Users: []string{"svc"}}, Queue: "{group}"})
	queue := func(id auth.Identity, url string) string { return g.places(id, url).Engine.Claim.Queue }
	assert.Equal(t, "root.analysts", queue(alice, ""))
	assert.Equal(t, "root.analysts", queue(alice, "#spark.yarn.queue=root.analysts"))
	assert.Equal(t, "big", queue(alice, "#spark.yarn.queue=big"))
	assert.Equal(t, "scratch.alice.tmp", queue(alice, "?yarn.queue=scratch.alice.tmp"))
	assert.Equal(t, "users.ann_dot_lee", queue(user("ann.lee", "guests"), ""))
	assert.Equal(t, "default", queue(user("bob"), "#spark.yarn.queue=default"))

	g.refuses(alice, "#spark.yarn.queue=etl", policy.QueueRefused, `queue "etl" is not allowed for alice: queue mapping "analysts" allows root.analysts, big, scratch.alice.*`)
	g.refuses(alice, "#spark.yarn.queue=scratch.alice.a b", policy.QueueRefused, "is not allowed")
	g.refuses(user("*", "analysts"), "#spark.yarn.queue=scratch.alice.tmp", policy.QueueRefused, "is not allowed")
	g.refuses(user("{group}", "guests"), "", policy.QueueRefused, `"users.{group}", which is not a queue`)
	g.refuses(user("svc"), "", policy.QueueRefused, "svc has no group")
	g.refuses(user("bob"), "#spark.yarn.queue=big", policy.QueueRefused, "no queue mapping matches")
}

func TestUserAndQueueAreInTheLaunchOnlyWhereTheClusterFixesThem(t *testing.T) {
	mapping := api.QueueMapping{Name: "all", Queue: "adhoc"}
	local := configure(t, mainPool, everyone, mapping)
	spare, ok := local.Spare("main")
	require.True(t, ok)
	assert.Equal(t, spare.Fingerprint(), local.places(alice, "").Engine.Launch.Fingerprint())

	launch := configure(t, api.EnginePool{Name: "main", Cluster: "yarn"}, everyone, mapping).places(alice, "").Engine.Launch
	assert.Equal(t, []string{"alice", "adhoc"}, []string{launch.RunAs, launch.Queue})
}

func TestRevisionChangesWithLaunchSettingsAlone(t *testing.T) {
	revision := func(p api.EnginePool) string {
		p.Name = "main"
		return configure(t, p).Pools()[0].Revision
	}
	base := revision(api.EnginePool{DriverMemory: "4g"})
	assert.Equal(t, base, revision(api.EnginePool{DriverMemory: "4096M", EngineIdleTimeout: "1m", MaxEngines: new(3), SparkConf: map[string]string{}}))
	for _, p := range []api.EnginePool{
		{DriverMemory: "2g"},
		{DriverMemory: "4g", Runtime: "next"},
		{DriverMemory: "4g", InitSQL: []string{"SELECT 1"}},
		{DriverMemory: "4g", SparkConf: map[string]string{"spark.a.b": ""}},
	} {
		assert.NotEqual(t, base, revision(p), "%+v", p)
	}
}

func TestSecretsCountByVersionAndStayHidden(t *testing.T) {
	launch := func(secret string, version int) policy.Launch {
		pool := api.EnginePool{Name: "main", SecretSparkConf: map[string]string{"spark.lake.key": secret}, SecretSparkConfVersion: &version}
		g := configure(t, pool, everyone, api.ConfigAllowlist{Name: "all", Settings: rules{"*": {}}})
		g.refuses(alice, "#spark.lake.key=guess", policy.SettingRefused, "holds it as a secret")
		return g.places(alice, "").Engine.Launch
	}
	first := launch("marker", 1)
	assert.Equal(t, "marker", first.Conf["spark.lake.key"])
	assert.NotContains(t, fmt.Sprint(first.Redacted()), "marker")
	assert.Equal(t, first.Fingerprint(), launch("other", 1).Fingerprint())
	assert.NotEqual(t, first.Fingerprint(), launch("marker", 2).Fingerprint())
}

func TestTheFallbackPoolHasItsOwnQueueAndGrants(t *testing.T) {
	onMain := &api.Match{Pools: []string{"main"}}
	g := configure(t, mainPool, api.EnginePool{Name: "backup"}, api.SharePolicy{Name: "all", Pool: "main", FallbackPool: "backup"},
		api.QueueMapping{Name: "main", Match: onMain, Queue: "fast"},
		api.ConfigAllowlist{Name: "main", Match: onMain, Presets: []string{"sql-tuning"}, AllowCode: new(true)})
	p := g.places(alice, "")
	assert.Equal(t, "fast", p.Engine.Claim.Queue)
	assert.True(t, p.AllowCode)
	assert.Equal(t, policy.Claim{Pool: "backup", Level: "USER", Owner: "alice", Queue: "default"}, p.Fallback.Claim)
	assert.False(t, p.OnFallback().AllowCode)

	p = g.places(alice, "#spark.sql.shuffle.partitions=8")
	assert.Nil(t, p.Fallback)
	assert.Contains(t, p.Notes[0], `fallback pool "backup" cannot serve this session`)
}

func TestImpersonationNeedsARule(t *testing.T) {
	g := configure(t, mainPool, everyone, api.ImpersonationRule{
		Name: "bi", AuthenticatedGroups: []string{"bi-tools"}, Users: []string{"guest-*"}, Groups: []string{"analysts"},
		ExceptUsers: []string{"Root"}, ClientCIDRs: []string{"10.1.0.0/16"},
	})
	as := func(target auth.Identity, actorGroups ...string) auth.Identity {
		target.Authenticated, target.AuthenticatedGroups = "hue", actorGroups
		return target
	}
	assert.Equal(t, "alice", g.places(as(alice, "bi-tools"), ";hive.server2.proxy.user=alice").Engine.Claim.Owner)
	assert.Equal(t, "guest-1", g.places(as(user("guest-1"), "bi-tools"), "?kyuubi.session.proxy.user=guest-1").Engine.Claim.Owner)
	assert.Equal(t, "alice", g.places(alice, ";hive.server2.proxy.user=alice").Engine.Claim.Owner, "acting as oneself")

	elsewhere := as(alice, "bi-tools")
	elsewhere.Address = netip.MustParseAddr("10.2.0.1")
	for _, id := range []auth.Identity{
		as(alice), elsewhere, as(user("bob"), "bi-tools"), as(user("rOOt", "analysts"), "bi-tools"), as(user("carol", "analysts", "bi-tools")),
	} {
		g.refuses(id, "", policy.ImpersonationRefused, "hue may not act as "+id.User)
	}
	g.refuses(alice, ";hive.server2.proxy.user=bob", policy.ImpersonationRefused, "cannot act as")
}

func TestLimitsHaveDefaultsThatZeroLifts(t *testing.T) {
	limits := func(l *api.Limits) policy.Limits {
		return configure(t, mainPool, api.SharePolicy{Name: "all", Pool: "main", Limits: l}).places(alice, "").Limits
	}
	assert.Equal(t, policy.Limits{MaxQueuedStatements: 1000, SessionIdleTimeout: 6 * time.Hour, OperationIdleTimeout: 3 * time.Hour}, limits(nil))
	assert.Equal(t,
		policy.Limits{
			MaxEnginesPerUser: 1, MaxSessionsPerUser: 2, MaxSessionsPerAddress: 3, MaxSessions: 4, MaxStatementsPerUser: 5, MaxStatementsPerEngine: 6,
			OperationIdleTimeout: time.Minute, StatementTimeout: 10 * time.Minute, MaxResultRows: 7, MaxResultBytes: 8 << 30,
		},
		limits(&api.Limits{
			MaxEnginesPerUser: new(1), MaxSessionsPerUser: new(2), MaxSessionsPerAddress: new(3), MaxSessions: new(4),
			MaxStatementsPerUser: new(5), MaxStatementsPerEngine: new(6), MaxQueuedStatements: new(0),
			SessionIdleTimeout: "0", OperationIdleTimeout: "1m", StatementTimeout: "PT10M", MaxResultRows: new(int64(7)), MaxResultBytes: "8G",
		}))
}

func TestPrewarmListsOpenSchedules(t *testing.T) {
	g := configure(t, mainPool, api.SharePolicy{Name: "office", Pool: "main", Prewarm: &api.Prewarm{Users: []string{"alice"}, Recent: "1d", Start: "08:00", End: "18:00"}})
	noon := time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
	assert.Equal(t, []policy.Prewarm{{Policy: "office", Users: []string{"alice"}, Recent: 24 * time.Hour}}, g.Prewarm(noon))
	assert.Empty(t, g.Prewarm(noon.Add(6*time.Hour)))
}

func TestABrokenResourceRefusesOnlyThoseWhoReachIt(t *testing.T) {
	only := func(name string) *api.Match { return &api.Match{Users: []string{name}} }
	g := gateway{policy.Compile(configOf(mainPool, everyone,
		api.EnginePool{Name: "old", Runtime: "removed"}, api.SharePolicy{Name: "a", Pool: "old", Match: only("a")},
		api.SharePolicy{Name: "b", Pool: "gone", Match: only("b")},
		api.QueueMapping{Name: "c", Queue: "}{", Match: only("c")},
		api.ConfigAllowlist{Name: "d", Settings: rules{"spark.a.b": {Regex: "("}}, Match: only("d")},
	), host), t}
	g.places(alice, "")
	g.refuses(user("a"), "", policy.Misconfigured, `declares no runtime "removed"`)
	g.refuses(user("b"), "", policy.Misconfigured, `engine pool "gone" does not exist`)
	g.refuses(user("c"), "", policy.Misconfigured, `queue mapping "c"`)
	g.refuses(user("d"), "#spark.a.b=1", policy.Misconfigured, `config allowlist "d"`)
	_, ok := g.Spare("old")
	assert.False(t, ok)
}

func TestExplainGivesEachRuleItsReason(t *testing.T) {
	g := configure(t, mainPool, everyone,
		api.SharePolicy{Name: "a-etl", Pool: "main", Match: &api.Match{Users: []string{"etl-*"}}},
		api.SharePolicy{Name: "b-vpn", Pool: "main", Match: &api.Match{Users: []string{"alice"}, ClientCIDRs: []string{"10.9.0.0/16"}}},
		api.SharePolicy{Name: "c-analysts", Pool: "main", Match: &api.Match{Groups: []string{"analysts"}, ClientCIDRs: []string{"10.0.0.0/8"}}},
		api.QueueMapping{Name: "all", Queue: "adhoc"},
		api.ConfigAllowlist{Name: "canary", Match: &api.Match{Percent: new(1)}},
		api.ConfigAllowlist{Name: "main", Match: &api.Match{Pools: []string{"main"}}})
	e := g.Explain(alice, policy.Request{Queue: "etl"})
	assert.ErrorContains(t, e.Err, `queue "etl" is not allowed`)
	var steps []string
	for _, step := range e.Steps {
		steps = append(steps, fmt.Sprintf("%s %t: %s", step.Rule, step.Matched, step.Reason))
	}
	assert.Equal(t, []string{
		`share policy "a-etl" false: alice is not in users, and no group of theirs (staff, analysts) is in groups`,
		`share policy "b-vpn" false: 10.1.2.3 is not in client_cidrs`,
		`share policy "c-analysts" true: group analysts is in groups; 10.1.2.3 is in client_cidrs`,
		`queue mapping "all" true: it matches everyone`,
		// The percentile is pinned: if it moves, an upgrade moves users in and out of canaries.
		`config allowlist "canary" false: alice, at percentile 2, is not in the first 1 percent`,
		`config allowlist "main" true: pool main is in pools`,
	}, steps)
}
