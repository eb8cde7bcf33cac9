package policy_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

var yarnPool = api.EnginePool{Name: "main", Cluster: "yarn", Labels: map[string]string{"a": "pool", "b": "pool"}}

func TestRunAsFollowsTheGroupAsFarAsTheHostAllows(t *testing.T) {
	g := configure(t, yarnPool, api.SharePolicy{Name: "s", Pool: "main", ShareLevel: "GROUP", RunAs: "svc-{group}", Labels: map[string]string{"b": "policy"}})
	e := g.places(user("alice", "analysts"), "jdbc:hive2://h/").Engine
	assert.Equal(t, "svc-analysts", e.Launch.RunAs)
	assert.Equal(t, map[string]string{"a": "pool", "b": "policy"}, e.Labels())

	g = configure(t, yarnPool, api.SharePolicy{Name: "s", Pool: "main", RunAs: "{group}"})
	g.refuses(user("alice", "hdfs"), "jdbc:hive2://h/", policy.Misconfigured, `"hdfs" is not among the cluster's run_as_users`)
	g.refuses(user("alice"), "jdbc:hive2://h/", policy.Misconfigured, "alice has no group")
}

func TestRunAsIsCheckedAtPlan(t *testing.T) {
	check := func(p api.SharePolicy) error {
		p.Name, p.Pool, p.FallbackPool = "s", "near", "main"
		return configOf(api.EnginePool{Name: "near"}, yarnPool, p).Check(host).Err()
	}
	assert.ErrorContains(t, check(api.SharePolicy{ShareLevel: "server"}), "run_as must say whom it runs as")
	assert.ErrorContains(t, check(api.SharePolicy{AllowedShareLevels: []string{"GROUP"}}), "run_as must say whom it runs as")
	assert.ErrorContains(t, check(api.SharePolicy{RunAs: "hdfs"}), "not among the cluster's run_as_users")
	assert.NoError(t, check(api.SharePolicy{ShareLevel: "server", RunAs: "svc-all"}))
	assert.ErrorContains(t, api.SharePolicy{Name: "s", Pool: "p", RunAs: "hdfs@REALM"}.Validate().Err(), "is not a user")
}

func TestASpareOnYARNRunsAsThoseWhoWillClaimIt(t *testing.T) {
	pool := yarnPool
	pool.SpareEngines = new(1)
	g := configure(t, pool, api.SharePolicy{Name: "s", Pool: "main", RunAs: "svc-all"})
	spare, _ := g.Spare("main")
	assert.Equal(t, g.places(alice, "jdbc:hive2://h/").Engine.Launch.Fingerprint(), spare.Fingerprint())
}

func TestAPoolCannotSteerTheSubmission(t *testing.T) {
	for _, key := range []string{"spark.jars.packages", "spark.hadoop.yarn.resourcemanager.address", "spark.hadoop.fs.viewfs.mounttable.x.link./a", "spark.yarn.principal"} {
		pool := yarnPool
		pool.SparkConf = map[string]string{key: "x"}
		assert.ErrorContains(t, pool.Check(host).Err(), "would act on the gateway's host", key)
	}
}
