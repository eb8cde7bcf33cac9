package policy_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

type rules = map[string]api.SettingRule

var (
	host = api.Host{
		Runtimes: map[string]string{"default": "4.1.2", "next": "4.1.3"},
		Clusters: map[string]api.Cluster{
			"local": {Type: api.ClusterLocal, DefaultQueue: "default", Paths: []string{"/opt/shared"}},
			"yarn":  {Type: "yarn", DefaultQueue: "default", FixesUser: true, RunAsUsers: []string{"svc-*"}},
		},
	}
	mainPool = api.EnginePool{Name: "main"}
	everyone = api.SharePolicy{Name: "everyone", Priority: new(1000), Pool: "main"}
	alice    = user("alice", "staff", "analysts")
)

func user(name string, groups ...string) auth.Identity {
	return auth.Identity{User: name, Authenticated: name, Groups: groups, AuthenticatedGroups: groups, Address: netip.MustParseAddr("10.1.2.3")}
}

func configOf(resources ...api.Resource) api.Config {
	var cfg api.Config
	for _, r := range resources {
		cfg.Add(r)
	}
	return cfg
}

// gateway decides for JDBC URLs. It accepts only a configuration that the admin API would.
type gateway struct {
	*policy.Snapshot
	t *testing.T
}

func configure(t *testing.T, resources ...api.Resource) gateway {
	t.Helper()
	for _, r := range resources {
		require.NoError(t, r.Validate().Err())
	}
	cfg := configOf(resources...)
	require.NoError(t, cfg.Check(host).Err())
	return gateway{policy.Compile(cfg, host), t}
}

func (g gateway) decide(id auth.Identity, url string) (*policy.Placement, error) {
	req, err := policy.ParseURL(url)
	if err != nil {
		return nil, err
	}
	return g.Decide(id, req)
}

func (g gateway) places(id auth.Identity, url string) *policy.Placement {
	g.t.Helper()
	p, err := g.decide(id, url)
	require.NoError(g.t, err, url)
	return p
}

func (g gateway) refuses(id auth.Identity, url string, code policy.Code, message string) {
	g.t.Helper()
	_, err := g.decide(id, url)
	var refusal *policy.Refusal
	if assert.ErrorAs(g.t, err, &refusal, url) {
		assert.Equal(g.t, code, refusal.Code, url)
		assert.Contains(g.t, refusal.Message, message, url)
	}
}
