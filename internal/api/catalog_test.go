package api_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func catalog(t *testing.T, attributes string) api.Catalog {
	t.Helper()
	r, err := api.CollectionOf(api.KindCatalog).DecodeStrict([]byte(`{"name": "c", ` + attributes + `}`))
	require.NoError(t, err)
	cat, _ := r.(api.Catalog)
	return cat
}

const (
	inMetastore = `"metastore": {"uris": ["m"]}`
	inDatabase  = `"database": {"url": "jdbc:postgresql://d/x", "user": "u"}`
)

func TestABadCatalogIsRefusedWithTheReason(t *testing.T) {
	for attributes, want := range map[string]string{
		`"type": "hudi"`:                      `type: "hudi" is not one of`,
		`"type": "hive"`:                      "needs metastore or database",
		`"type": "in_memory", ` + inMetastore: "has no metastore",
		`"type": "iceberg", "warehouse": "/w", ` + inMetastore + `,` + inDatabase:              "set only one of metastore and database",
		`"type": "delta", "sql_name": "lake"`:                                                  "only as spark_catalog",
		`"type": "jdbc", "sql_name": "spark_catalog", ` + inDatabase:                           "give this one another name",
		`"type": "jdbc", "sql_name": "a.b", ` + inDatabase:                                     "not a plain SQL name",
		`"type": "hive", ` + inDatabase:                                                        "warehouse: say where the tables go",
		`"type": "delta", "warehouse": "lake/w"`:                                               "neither a URL",
		`"type": "delta", "warehouse": "s3a://key:hunter2@lake/w"`:                             "holds a password",
		`"type": "local", "warehouse": "s3a://lake/w"`:                                         "cannot reach S3",
		`"type": "delta", "jars": ["/opt/jars"]`:                                               "write /opt/jars/*.jar",
		`"type": "delta", "jars": ["/opt/../etc/a.jar"]`:                                       "not a plain absolute path",
		`"type": "delta", "s3": {}`:                                                            "say which buckets",
		`"type": "delta", "s3": {"buckets": ["lake"], "access_key": "k"}`:                      "needs s3_secret_key",
		`"type": "delta", "s3": {"buckets": ["lake"], "endpoint": "minio:9000"}`:               "starts with https://",
		`"type": "delta", "options": {"a": "b"}`:                                               "has no options",
		`"type": "delta", "database_password": "hunter2"`:                                      "no use without database.user",
		`"type": "hive", "metastore": {}`:                                                      "thrift://host:9083",
		`"type": "hive", "metastore": {"uris": ["http://m"]}`:                                  "thrift://host:9083",
		`"type": "hive", "metastore": {"uris": ["m"], "catalog": "hive"}`:                      "a client before Hive 3 ignores this",
		`"type": "hive", "metastore": {"uris": ["m"], "client_version": "3.1.3"}`:              "together",
		`"type": "hive", "metastore": {"uris": ["m"], "kerberos_principal": "hive"}`:           "not the principal of a service",
		`"type": "iceberg", "metastore": {"uris": ["m"], "catalog": "hive"}`:                   "would have no effect",
		`"type": "iceberg", "rest": {"uri": "https://r", "client_id": "c"}`:                    "needs rest_secret",
		`"type": "iceberg", "rest": {"uri": "https://r"}, "options": {"token": "hunter2"}`:     "this is a secret",
		`"type": "jdbc", "database": {"url": "jdbc:postgresql://d/x?user=u&Password=hunter2"}`: "move it to database_password",
		`"type": "jdbc", "database": {"url": "jdbc:mysql://u:hunter2@d/x"}`:                    "move it to database_password",
		`"type": "jdbc", "database": {"url": "jdbc:db2://d/x"}`:                                "name the driver's class",
		`"type": "jdbc", "database_password": "hunter2\n", ` + inDatabase:                      "trimspace()",
		`"type": "jdbc", "options": {"URL": "x"}, ` + inDatabase:                               "other attributes set this",
	} {
		err := catalog(t, attributes).Validate().Err()
		if assert.ErrorContains(t, err, want, attributes) {
			assert.NotContains(t, err.Error(), "hunter2")
		}
	}
}

func TestAHiveCatalogBecomesSparksSettings(t *testing.T) {
	cat := catalog(t, `"type": "Hive", "metastore": {"uris": ["a, thrift://b:1/"], "kerberos_principal": "hive/_HOST@R",
		"client_version": "3.1.3", "client_jars": ["/hive/*.jar", "hdfs:///x.jar"], "catalog": "hive"}`)
	require.Empty(t, cat.Validate())
	assert.Equal(t, map[string]string{
		"spark.sql.catalogImplementation":                "hive",
		"spark.hadoop.hive.metastore.uris":               "thrift://a:9083,thrift://b:1",
		"spark.hadoop.hive.metastore.sasl.enabled":       "true",
		"spark.hadoop.hive.metastore.kerberos.principal": "hive/_HOST@R",
		"spark.hadoop.metastore.catalog.default":         "hive",
		"spark.sql.hive.metastore.version":               "3.1.3",
		"spark.sql.hive.metastore.jars":                  "path",
		"spark.sql.hive.metastore.jars.path":             "file:///hive/*.jar,hdfs:///x.jar",
	}, cat.Conf().Conf)
}

func TestCatalogsMustFitTheirPool(t *testing.T) {
	host := api.Host{Clusters: map[string]api.Cluster{"local": {Type: api.ClusterLocal, Paths: []string{"/opt"}}, "yarn": {Type: api.ClusterYARN}}}
	store := func(key string) string {
		return `"type": "iceberg", "rest": {"uri": "https://r"}, "s3_secret_key_version": 1, "s3": {"buckets": ["lake"], "access_key": "` + key + `"}`
	}
	for _, c := range []struct {
		pool     api.EnginePool
		catalogs []string
		want     string
	}{
		{api.EnginePool{}, []string{store("a"), store("a"), `"type": "delta", "jars": ["/opt/*.jar"]`}, ""},
		{api.EnginePool{Catalogs: []string{"gone"}}, nil, `catalog "gone" does not exist`},
		{api.EnginePool{}, []string{`"type": "local"`, `"type": "delta"`}, "are both spark_catalog in SQL"},
		{api.EnginePool{}, []string{store("a"), store("b")}, `reach the bucket "lake" in different ways`},
		{api.EnginePool{}, []string{`"type": "delta", "jars": ["/etc/a.jar"]`}, "outside the host directories"},
		{api.EnginePool{}, []string{`"type": "delta", "warehouse": "file:///opt/lake/"`}, ""},
		{api.EnginePool{}, []string{`"type": "delta", "warehouse": "/optional"`}, "writable_paths"},
		{api.EnginePool{Cluster: "yarn"}, []string{`"type": "delta", "warehouse": "/in/hdfs"`}, ""},
		{api.EnginePool{Cluster: "yarn"}, []string{`"type": "local"`}, "only engines on its host"},
		{api.EnginePool{SparkConf: map[string]string{"spark.hadoop.hive.metastore.uris": "x"}}, []string{`"type": "hive", ` + inMetastore}, "the pool's settings must not"},
	} {
		var cfg api.Config
		for i, attributes := range c.catalogs {
			cat := catalog(t, attributes)
			cat.Name = string(rune('a' + i))
			cfg.Add(cat)
			c.pool.Catalogs = append(c.pool.Catalogs, cat.Name)
		}
		if err := cfg.CheckAttached(c.pool, host).Err(); c.want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, c.want)
		}
	}
}

func TestAScopedPoolAttachesOnlyWhatItsScopeNames(t *testing.T) {
	scope := &api.Scope{NamePrefix: "a-", Attachments: []string{"shared-*"}}
	require.Empty(t, scope.Permits(api.EnginePool{Name: "a-pool", Catalogs: []string{"a-lake", "shared-lake"}}))
	assert.Len(t, scope.Permits(api.EnginePool{Name: "a-pool", Catalogs: []string{"payroll"}, KafkaClusters: []string{"payments"}}), 2)
}

func TestAPolicyIsWarnedOfTheSecretsThatItsPoolAttaches(t *testing.T) {
	resources := []api.Resource{
		api.EnginePool{Name: "open", Catalogs: []string{"open"}},
		api.Catalog{Name: "open"},
		api.EnginePool{Name: "keyed", Catalogs: []string{"keyed"}},
		api.Catalog{Name: "keyed", S3SecretKeyVersion: new(0)},
	}
	assert.Empty(t, api.SharePolicy{Pool: "open"}.SecretsReached(resources))
	assert.Len(t, api.SharePolicy{Pool: "keyed"}.SecretsReached(resources), 1)
}
