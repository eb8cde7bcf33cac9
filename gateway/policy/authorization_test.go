package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

var guardedPool = api.EnginePool{Name: "main", Authorization: &api.Authorization{Extension: "a.Plugin"}}

func TestAnAllowlistForAllPoolsOpensNoWayRoundAPlugin(t *testing.T) {
	const excluded = "spark.sql.optimizer.excludedRules"
	generous := api.ConfigAllowlist{Name: "all", AllowCode: new(true), Settings: rules{excluded: {}, "spark.*": {}}}
	assert.True(t, configure(t, mainPool, everyone, generous).places(alice, "?"+excluded+"=a.Rule").AllowCode)

	g := configure(t, guardedPool, everyone, generous)
	assert.False(t, g.places(alice, "?spark.sql.shuffle.partitions=3").AllowCode)
	g.refuses(alice, "?"+excluded+"=a.Rule", policy.SettingRefused, "authorization plugin")
	g.refuses(alice, "?spark.kitsune.authorization=", policy.SettingRefused, "belongs to the gateway")
}

func TestAPoolWithAPluginCannotFallBackToOneWithout(t *testing.T) {
	share := everyone
	share.FallbackPool = "open"
	assert.ErrorContains(t, configOf(guardedPool, api.EnginePool{Name: "open"}, share).Check(host).Err(), "would go unchecked")
}
