package api_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

var twoClusters = api.Host{
	Runtimes: map[string]string{"default": "4.1.2"},
	Clusters: map[string]api.Cluster{
		"local": {Type: api.ClusterLocal, Paths: []string{"/opt/shared/", "/etc/kitsune"}, Secrets: []string{"/etc/kitsune/gateway.keytab"}},
		"yarn":  {Type: "yarn", FixesUser: true, RunAsUsers: []string{"svc"}},
	},
}

func TestCheckNamesTheReferrer(t *testing.T) {
	err := api.Config{
		EnginePools:      []api.EnginePool{{Name: "p", Cluster: "mars", Runtime: "next"}},
		SharePolicies:    []api.SharePolicy{{Name: "a", Pool: "p", FallbackPool: "gone"}},
		ConfigAllowlists: []api.ConfigAllowlist{{Name: "b", Match: &api.Match{Pools: []string{"p", "gone"}}}},
	}.Check(twoClusters).Err()
	assert.EqualError(t, err, `engine pool "p": runtime: the server's file declares no runtime "next", only default
engine pool "p": cluster: the server's file declares no cluster "mars", only local, yarn
share policy "a": fallback_pool: engine pool "gone" does not exist
config allowlist "b": match.pools[1]: engine pool "gone" does not exist`)
}

func TestAPoolNamesOnlyHostFilesThatTheHostOffers(t *testing.T) {
	check := func(key, value string) error {
		return api.EnginePool{Name: "p", SparkConf: map[string]string{key: value}}.Check(twoClusters).Err()
	}
	for _, value := range []string{
		"", "/opt/shared/a.jar", "file:///opt/shared/a.zip#a, /opt/shared/lib/*.jar", "/etc/kitsune/log4j2.properties", "hdfs:///x", "s3a://bucket/x",
	} {
		assert.NoError(t, check("spark.files", value), value)
	}
	for value, want := range map[string]string{
		"/etc/kitsune/gateway.keytab":                   "gateway's own secrets",
		"/opt/shared/a.jar,/etc/kitsune/gateway.keytab": "gateway's own secrets",
		"FILE:/etc/kitsune//./gateway.keytab#harmless":  "gateway's own secrets",
		"file://localhost/etc/kitsune/gateway%2Ekeytab": "gateway's own secrets",
		"/etc/kitsune/gateway.keytab?x":                 "gateway's own secrets",
		"local:/etc/kitsune/gateway.keytab":             "gateway's own secrets",
		"/etc/kitsune/gate*":                            "gateway's own secrets",
		"/etc/kitsune":                                  "gateway's own secrets",
		"/opt/shared-not/a.jar":                         "outside the host directories",
		"/opt/shared/../secret":                         "plain absolute path",
		"/opt/shared/%2e%2e/secret":                     "plain absolute path",
		"/opt/shared/{..,x}/secret":                     "plain absolute path",
		"admin.token":                                   "plain absolute path",
		"jar:file:/srv/x.jar!/y":                        "plain absolute path",
		"/opt/shared/${env:X}":                          "${...}",
	} {
		assert.ErrorContains(t, check("spark.files", value), want, value)
	}
	assert.ErrorContains(t, check("yarn.keytab", "/etc/kitsune/gateway.keytab"), "gateway's own secrets")
	assert.ErrorContains(t, check("spark.driver.extraClassPath", "/opt/shared/*:/srv/*"), "/srv/ is outside")

	err := api.EnginePool{Name: "p", SecretSparkConf: map[string]string{"spark.files": "/marker"}}.Check(twoClusters).Err()
	require.Error(t, err)
	assert.NotContains(t, err.Error(), "marker")
}

func TestAnAllowlistFixesOnlyHostFilesThatTheHostOffers(t *testing.T) {
	check := func(file string) error {
		a := api.ConfigAllowlist{Name: "a", Settings: map[string]api.SettingRule{"spark.jars": {Fixed: &file}}}
		return api.Config{ConfigAllowlists: []api.ConfigAllowlist{a}}.Check(twoClusters).Err()
	}
	assert.NoError(t, check("/opt/shared/udfs.jar"))
	assert.ErrorContains(t, check("/srv/udfs.jar"), `settings["spark.jars"].fixed: /srv/udfs.jar is outside`)
}

func TestSparesMustBeClaimable(t *testing.T) {
	check := func(pool string, level string, allowlists ...api.ConfigAllowlist) error {
		cfg := api.Config{EnginePools: []api.EnginePool{named[api.EnginePool](t, `"spare_engines":1,`+pool)}, ConfigAllowlists: allowlists}
		if level != "" {
			cfg.SharePolicies = []api.SharePolicy{{Name: "all", Pool: "x", ShareLevel: level, RunAs: map[string]string{"SERVER": "svc"}[level]}}
		}
		return cfg.Check(twoClusters).Err()
	}
	assert.NoError(t, check(`"cluster":"local"`, "USER"))
	assert.NoError(t, check(`"cluster":"yarn"`, ""), "the pool is created before its policies")
	assert.NoError(t, check(`"cluster":"yarn"`, "SERVER"))
	assert.ErrorContains(t, check(`"cluster":"yarn"`, "USER"), "spare_engines: nobody could claim a spare")

	const fixes = `"settings":{"spark.driver.memory":{"fixed":"2048m"}}`
	assert.ErrorContains(t, check(``, "USER", named[api.ConfigAllowlist](t, fixes)), "fixes spark.driver.memory for every session")
	assert.NoError(t, check(`"driver_memory":"2g"`, "USER", named[api.ConfigAllowlist](t, fixes)))
	assert.NoError(t, check(``, "USER", named[api.ConfigAllowlist](t, fixes+`,"match":{"users":["etl"]}`)))
}
