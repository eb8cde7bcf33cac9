package policy_test

import (
	"cmp"
	"fmt"
	"net/netip"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

// The alphabets are small so that rules overlap often. A failure prints its -rapid.seed.
var (
	names    = rapid.StringMatching(`[ab]{1,3}`)
	patterns = rapid.StringMatching(`[ab*]{1,3}`)
	networks = rapid.SampledFrom([]string{"10.0.0.0/8", "10.1.0.0/16", "10.2.0.0/16", "10.1.2.3/32", "::/0"})
)

func sometimes(t *rapid.T, element *rapid.Generator[string]) []string {
	if rapid.IntRange(0, 2).Draw(t, "present") < 2 {
		return nil
	}
	return append([]string{}, rapid.SliceOfN(element, 0, 3).Draw(t, "list")...)
}

var matches = rapid.Custom(func(t *rapid.T) *api.Match {
	return &api.Match{
		Users: sometimes(t, patterns), Groups: sometimes(t, patterns), AuthenticatedUsers: sometimes(t, patterns),
		ClientCIDRs: sometimes(t, networks), RequestedClusters: sometimes(t, rapid.SampledFrom([]string{"x", "y"})),
	}
})

var identities = rapid.Custom(func(t *rapid.T) auth.Identity {
	return auth.Identity{
		User: names.Draw(t, "user"), Authenticated: names.Draw(t, "authenticated"), Groups: rapid.SliceOfN(names, 0, 3).Draw(t, "groups"),
		Address: netip.MustParseAddr(rapid.SampledFrom([]string{"10.1.2.3", "10.2.0.1", "192.0.2.1", "::1"}).Draw(t, "address")),
	}
})

// matchesByTheBook is the manual's definition, sharing no code with the index.
func matchesByTheBook(m *api.Match, id auth.Identity, cluster string) bool {
	in := func(patterns []string, names ...string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			return slices.ContainsFunc(names, func(name string) bool { ok, _ := path.Match(pattern, name); return ok })
		})
	}
	return (m.Users == nil && m.Groups == nil || in(m.Users, id.User) || in(m.Groups, id.Groups...)) &&
		(m.AuthenticatedUsers == nil || in(m.AuthenticatedUsers, id.Authenticated)) &&
		(m.RequestedClusters == nil || slices.Contains(m.RequestedClusters, cluster)) &&
		(m.ClientCIDRs == nil || slices.ContainsFunc(m.ClientCIDRs, func(cidr string) bool { return netip.MustParsePrefix(cidr).Contains(id.Address) }))
}

func TestTheIndexFindsWhatAScanWouldInAnyOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cfg := configOf(mainPool, api.ImpersonationRule{Name: "all", AuthenticatedUsers: []string{"*"}, Users: []string{"*"}},
			api.QueueMapping{Name: "names-the-clusters", Queue: "q", Match: &api.Match{RequestedClusters: []string{"x", "y"}}})
		for i, m := range rapid.SliceOfN(matches, 4, 12).Draw(t, "matches") {
			name, priority := fmt.Sprint("r", i), new(rapid.IntRange(-1, 2).Draw(t, "priority"))
			cfg.Add(api.SharePolicy{Name: name, Priority: priority, Match: m, Pool: "main"})
			cfg.Add(api.ConfigAllowlist{Name: name, Priority: priority, Match: m, Settings: rules{"spark.first": {Fixed: &name}, "spark." + name: {Fixed: &name}}})
		}
		inOrder := slices.SortedFunc(slices.Values(cfg.SharePolicies), func(a, b api.SharePolicy) int {
			return cmp.Or(*a.Priority-*b.Priority, strings.Compare(a.Name, b.Name))
		})
		cfg.SharePolicies = rapid.Permutation(cfg.SharePolicies).Draw(t, "stored order")
		snapshot := policy.Compile(cfg, host)

		for _, id := range rapid.SliceOfN(identities, 10, 10).Draw(t, "identities") {
			req := policy.Request{Cluster: rapid.SampledFrom([]string{"", "x", "y"}).Draw(t, "cluster")}
			want := map[string]string{}
			for _, p := range slices.Backward(inOrder) {
				if matchesByTheBook(p.Match, id, req.Cluster) {
					want["spark.first"], want["spark."+p.Name] = p.Name, p.Name
				}
			}
			e := snapshot.Explain(id, req)
			if len(want) == 0 {
				require.ErrorContains(t, e.Err, "no share policy admits")
				continue
			}
			require.NoError(t, e.Err)
			require.Equal(t, want["spark.first"], e.Placement.Policy)
			require.Equal(t, want, e.Placement.Fixed)
			winner := slices.IndexFunc(e.Steps, func(s policy.Step) bool { return s.Matched && s.Rule.Kind == api.KindSharePolicy })
			require.Equal(t, e.Placement.Policy, e.Steps[winner].Rule.Name)
		}
	})
}

func TestSessionsShareAnEngineExactlyWhenTheyShould(t *testing.T) {
	g := configure(t, mainPool, tuning, api.QueueMapping{Name: "all", Queue: "a", AllowedQueues: []string{"b"}},
		api.SharePolicy{Name: "all", Pool: "main", AllowedShareLevels: []string{"GROUP", "SERVER"}, AllowedSubdomains: []string{"*"}})
	rapid.Check(t, func(t *rapid.T) {
		wantByEngine, engineByWant := map[string]string{}, map[string]string{}
		for range 30 {
			pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
			name, group, level, subdomain, queue := pick("a", "b"), pick("a", "b"), pick("USER", "GROUP", "SERVER"), pick("", "a"), pick("a", "b")
			memory := pick("1g", "1024m", "2g", "2048")
			p, err := g.Decide(user(name, group), policy.Request{
				ShareLevel: level, Subdomain: subdomain, Queue: queue,
				Settings: map[string]string{"spark.driver.memory": memory, partitions: pick("1", "2")},
			})
			require.NoError(t, err)
			want := fmt.Sprintf("%q", []string{level, map[string]string{"USER": name, "GROUP": group}[level], subdomain, queue, memory[:1]})
			engine := fmt.Sprintf("%q %s", p.Engine.Claim, p.Engine.Launch.Fingerprint())
			require.Equal(t, want, cmp.Or(wantByEngine[engine], want), "shared by sessions that differ")
			require.Equal(t, engine, cmp.Or(engineByWant[want], engine), "not shared by sessions that are alike")
			wantByEngine[engine], engineByWant[want] = want, engine
		}
	})
}

// permissive admits all that a pattern can, and bounds one key.
var permissive = policy.Compile(configOf(mainPool, everyone,
	api.ConfigAllowlist{Name: "all", Settings: rules{"*": {}, partitions: {Min: "1", Max: "9"}}}), host)

func requireHarmless(t *testing.T, key, value string) {
	t.Helper()
	require.Equal(t, sparkconf.Canonical(key), key)
	require.False(t, sparkconf.Sensitive(key) || sparkconf.ClosedToClients(key) || key == sparkconf.Queue, key)
	require.NotContains(t, value, "${")
	if key == partitions {
		require.Regexp(t, `^\+?0*[1-9](\.\d+)?$`, value)
	}
}

func FuzzParseURL(f *testing.F) {
	f.Add("jdbc:hive2://h:1/c/d;ssl=true?executor.memory=2g;mapred.reduce.tasks=3#day=1;spark.sql.cbo.enabled=true")
	f.Add("#spark.yarn.keytab=%2Fk;a=b=c")
	f.Fuzz(func(t *testing.T, url string) {
		p, err := gateway{permissive, t}.decide(alice, url)
		if err != nil {
			require.ErrorAs(t, err, new(*policy.Refusal))
			return
		}
		for _, conf := range []map[string]string{p.Settings, p.Engine.Launch.Conf} {
			for key, value := range conf {
				requireHarmless(t, key, value)
			}
		}
	})
}

func FuzzSet(f *testing.F) {
	f.Add("hiveconf:mapred.reduce.tasks", "3")
	f.Add("spark:sql.catalog.x", "${env:X}")
	f.Add("day", "1")
	session, err := permissive.Decide(alice, policy.Request{})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, key, value string) {
		switch change, err := session.Set(key, value); {
		case err != nil:
			require.ErrorAs(t, err, new(*policy.Refusal))
		case change.Kind == policy.Setting:
			requireHarmless(t, change.Key, change.Value)
			require.False(t, sparkconf.AtLaunch(change.Key))
			again, err := session.Set(change.Key, change.Value)
			require.NoError(t, err)
			require.Equal(t, change, again)
		case change.Kind == policy.Variable:
			require.NotContains(t, change.Key, ".")
		}
	})
}
