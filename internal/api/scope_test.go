package api_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestScopeKeepsATeamToItsOwn(t *testing.T) {
	scope := &api.Scope{
		NamePrefix: "fin-", Groups: []string{"fin-*"}, Users: []string{"svc-fin"}, Pools: []string{"shared"},
		Queues: []string{"root.fin.*"}, MinPriority: new(100),
	}
	own := &api.Match{Groups: []string{"fin-eu-*"}, Users: []string{"svc-fin"}}
	for _, c := range []struct {
		resource api.Resource
		refused  []string
	}{
		{api.EnginePool{Name: "fin-p"}, nil},
		{api.EnginePool{Name: "p"}, []string{"name"}},
		{api.SharePolicy{Name: "fin-s", Match: own, Pool: "fin-p", FallbackPool: "shared"}, nil},
		{api.SharePolicy{Name: "fin-s", Match: own, Pool: "hr-p", FallbackPool: "hr-q", Priority: new(99)}, []string{"priority", "pool", "fallback_pool"}},
		{api.SharePolicy{Name: "fin-s", Match: own, Pool: "fin-p", ShareLevel: "server"}, nil},
		{api.SharePolicy{Name: "fin-s", Match: own, Pool: "shared", AllowedShareLevels: []string{"server"}}, []string{"share_level"}},
		{api.ConfigAllowlist{Name: "fin-a", Match: &api.Match{Groups: own.Groups, Pools: []string{"hr-p"}}}, []string{"match.pools[0]"}},
		{api.SharePolicy{Name: "fin-s", Match: own, Pool: "fin-p", RunAs: "svc-fin"}, nil},
		{api.SharePolicy{Name: "fin-s", Match: own, Pool: "fin-p", RunAs: "svc-{group}"}, []string{"run_as"}},
		{api.SharePolicy{Name: "fin-s", Effect: "deny"}, []string{"match.groups"}},
		{api.ConfigAllowlist{Name: "fin-a", Match: &api.Match{Pools: []string{"fin-p"}}}, []string{"match.groups"}},
		{api.ConfigAllowlist{Name: "fin-a", Match: &api.Match{Groups: []string{"fin-a", "fin*"}, Users: []string{"*"}}}, []string{"match.users[0]", "match.groups[1]"}},
		{api.QueueMapping{Name: "fin-q", Match: own, Queue: "root.fin.{user}"}, nil},
		{api.QueueMapping{Name: "fin-q", Match: own, Queue: "root.{group}.x", AllowedQueues: []string{"root.fin.*", "*"}}, []string{"queue", "allowed_queues[1]"}},
		{api.ImpersonationRule{Name: "fin-i", Groups: []string{"fin-a"}}, nil},
		{api.ImpersonationRule{Name: "fin-i", Groups: []string{"fin-a"}, Users: []string{"root"}}, []string{"users[0]"}},
	} {
		var refused []string
		for _, p := range scope.Permits(c.resource) {
			refused = append(refused, p.Attribute())
		}
		require.Equal(t, c.refused, refused, "%+v", c.resource)
	}
}

func TestScopeListsThatAreEmptyAdmitNothing(t *testing.T) {
	policy := api.SharePolicy{Name: "s", Pool: "p", Match: &api.Match{Users: []string{"u"}}}
	require.Empty(t, (&api.Scope{}).Permits(policy))
	require.Empty(t, (&api.Scope{Kinds: []string{"SHARE_POLICY"}}).Permits(policy))
	for _, scope := range []*api.Scope{{Kinds: []string{}}, {Pools: []string{}}, {Groups: []string{}}, {Kinds: []string{"engine_pool"}}} {
		require.Len(t, scope.Permits(policy), 1, "%+v", scope)
	}
	require.ErrorContains(t, (&api.Scope{}).Permits(api.ImpersonationRule{Users: []string{"*"}}).Err(), "only if its scope has users or groups")
}
