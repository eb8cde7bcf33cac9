package policy_test

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func withCatalogs(t *testing.T, change func(*api.EnginePool, *api.Catalog)) (policy.Launch, *policy.Pool) {
	t.Helper()
	pool := api.EnginePool{Name: "p", Catalogs: []string{"lake", "delta"}}
	lake := api.Catalog{
		Name: "lake", Type: "iceberg", Jars: []string{"/opt/a.jar"},
		REST: &api.RESTCatalog{URI: "https://r", ClientID: "c"}, RESTSecret: "hunter2", RESTSecretVersion: new(1),
	}
	change(&pool, &lake)
	snapshot := policy.Compile(api.Config{EnginePools: []api.EnginePool{pool}, Catalogs: []api.Catalog{lake, {Name: "delta", Type: "delta"}}},
		api.Host{Clusters: map[string]api.Cluster{"local": {Type: "local", Paths: []string{"/opt"}}}, Runtimes: map[string]string{"default": "4.1.2"}})
	launch, ok := snapshot.Spare("p")
	require.True(t, ok)
	compiled, _ := snapshot.Pool("p")
	return launch, compiled
}

func TestWhichChangesToACatalogReplaceEngines(t *testing.T) {
	_, base := withCatalogs(t, func(*api.EnginePool, *api.Catalog) {})
	for name, c := range map[string]struct {
		change   func(*api.EnginePool, *api.Catalog)
		replaces bool
	}{
		"address":          {func(_ *api.EnginePool, c *api.Catalog) { c.REST.URI = "https://other" }, true},
		"jars":             {func(_ *api.EnginePool, c *api.Catalog) { c.Jars = []string{"/opt/b.jar"} }, true},
		"secret's version": {func(_ *api.EnginePool, c *api.Catalog) { c.RESTSecretVersion = new(2) }, true},
		"default":          {func(p *api.EnginePool, _ *api.Catalog) { p.DefaultCatalog = "lake" }, true},
		"secret alone":     {func(_ *api.EnginePool, c *api.Catalog) { c.RESTSecret = "other" }, false},
		"spelling": {func(_ *api.EnginePool, c *api.Catalog) {
			c.Type, c.SQLName, c.REST.URI = "Iceberg", "LAKE", "https://r/v1/"
		}, false},
		"labels": {func(_ *api.EnginePool, c *api.Catalog) { c.Labels = map[string]string{"a": "b"} }, false},
		"order":  {func(p *api.EnginePool, _ *api.Catalog) { p.Catalogs = []string{"delta", "lake"} }, false},
	} {
		_, changed := withCatalogs(t, c.change)
		assert.Equal(t, c.replaces, changed.Revision != base.Revision, name)
	}
}

func TestAPoolsOwnSettingsJoinItsCatalogs(t *testing.T) {
	launch, pool := withCatalogs(t, func(p *api.EnginePool, _ *api.Catalog) {
		p.SparkConf = map[string]string{"spark.sql.extensions": "a.Own", "spark.redaction.regex": "pin", "spark.delta.logStore.s3a.impl": "a.Store"}
	})
	assert.Regexp(t, `^a\.Own,io\.delta\.\S+,org\.apache\.iceberg\.`, launch.Conf["spark.sql.extensions"])
	assert.Equal(t, "a.Store", launch.Conf["spark.delta.logStore.s3a.impl"])
	redaction := regexp.MustCompile(launch.Conf["spark.redaction.regex"])
	for _, key := range []string{"spark.pin", "spark.sql.catalog.lake.credential", "spark.x.Password"} {
		assert.Regexp(t, redaction, key)
	}
	assert.NotContains(t, fmt.Sprint(launch.Redacted(), pool, launch.Scrub("c:hunter2 hunter2")), "hunter2")
}
