//go:build linux

package catalogs

import (
	"archive/zip"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

func (s *suite) withS3(cat api.Catalog, warehouse, key, secret string) api.Catalog {
	cat.Warehouse, cat.Jars = warehouse, append(cat.Jars, s.jars["s3"])
	cat.S3, cat.S3SecretKey, cat.S3SecretKeyVersion = &api.S3{Endpoint: "http://" + s.s3, AccessKey: key}, secret, new(1)
	return cat
}

func withDatabase(cat api.Catalog, url, password, jars string) api.Catalog {
	cat.Database, cat.DatabasePassword, cat.DatabasePasswordVersion = &api.Database{URL: url, User: "app"}, password, new(1)
	cat.Jars = append(cat.Jars, jars)
	return cat
}

func (s *suite) icebergAt(name, metastore string) api.Catalog {
	return api.Catalog{Name: name, Type: "iceberg", Metastore: &api.Metastore{URIs: []string{metastore}}, Jars: []string{s.jars["iceberg"]}}
}

func (s *suite) restAt(name, address, client, secret string) api.Catalog {
	return api.Catalog{
		Name: name, Type: "iceberg", Jars: []string{s.jars["iceberg"]},
		REST: &api.RESTCatalog{URI: "http://" + address, ClientID: client}, RESTSecret: secret, RESTSecretVersion: new(1),
	}
}

func (s *suite) brokenHops(t *testing.T) {
	closed, wrong := stack.FreeAddress(t), "wrong"+marker
	jdbc := func(name, url, password string) api.Catalog {
		return withDatabase(api.Catalog{Name: name, Type: "jdbc"}, url, password, s.jars["postgres"])
	}
	storeDown := s.withS3(s.icebergAt("store-down", s.metastore), "s3a://down/w", "admin", wrong)
	storeDown.S3.Endpoint = "http://" + closed
	broken := []struct {
		catalog    api.Catalog
		hop, cause string
	}{
		{api.Catalog{Name: "metastore-down", Type: "hive", Metastore: &api.Metastore{URIs: []string{closed}}}, "metastore", "Connection refused"},
		{s.icebergAt("iceberg-down", closed), "metastore", "Connection refused"},
		{jdbc("database-down", "jdbc:postgresql://"+closed+"/crm", dbPassword), "database", "refused"},
		{jdbc("no-database", s.postgresURL("nothing"), dbPassword), "database", "does not exist"},
		{jdbc("bad-password", s.postgresURL("crm"), wrong), "credentials", "database_password"},
		{jdbc("no-driver", "jdbc:mysql://"+s.mysql+"/shop", wrong), "jars", "JDBC driver"},
		{storeDown, "object store", "Connection refused"},
		{s.withS3(s.icebergAt("bad-key", s.metastore), "s3a://lake/hive", "lake-key", wrong), "credentials", "s3_secret_key"},
		{s.withS3(s.icebergAt("no-bucket", s.metastore), "s3://nowhere/hive", "admin", "admin"), "object store", "bucket"},
		{s.restAt("rest-down", closed, "", restToken), "REST catalog", "Connection refused"},
		{s.restAt("bad-client", s.rest, "kitsune", wrong), "credentials", "rest_secret"},
		{s.restAt("bad-token", s.rest, "", wrong), "credentials", "rest_secret"},
	}
	catalogs := []api.Catalog{s.restAt("sound", s.rest, "", restToken)}
	for _, b := range broken {
		catalogs = append(catalogs, b.catalog)
	}
	require.NoError(t, s.pool(t, api.EnginePool{Name: "broken"}, catalogs...))
	err := s.gateway.API.Prove(t.Context(), "broken")
	require.Error(t, err)
	t.Log(err)
	for _, b := range broken {
		assert.Regexp(t, b.catalog.Ref().String()+` failed at the hop "`+b.hop+`": .*`+b.cause, err.Error())
	}
	assert.NotContains(t, err.Error(), `"sound"`)
	assert.NotContains(t, err.Error(), marker)
}

func (s *suite) mismatch(t *testing.T) {
	jar := filepath.Join(s.files(), "iceberg-spark-runtime-3.5_2.12-1.11.0.jar")
	file, err := os.Create(jar)
	require.NoError(t, err)
	require.NoError(t, errors.Join(zip.NewWriter(file).Close(), file.Close()))
	cat := s.icebergAt("old", s.metastore)
	cat.Jars = []string{filepath.Join(s.files(), "iceberg-*.jar")}
	assert.ErrorContains(t, s.pool(t, api.EnginePool{Name: "old"}, cat), jar+" is built for Spark 3.5 and Scala 2.12, and the engines run Spark 4.1")
}

func (s *suite) directPostgres(t *testing.T) {
	hive := withDatabase(api.Catalog{Name: "direct", Type: "hive"}, s.postgresURL("metastore"), dbPassword, s.jars["postgres"])
	session := s.proven(t, api.EnginePool{Name: "direct", DefaultCatalog: "ice"},
		s.withS3(hive, "s3a://delta/warehouse", "delta-key", deltaKey), s.withS3(s.icebergAt("ice", s.metastore), "s3a://lake/hive", "lake-key", lakeKey))
	assert.Equal(t, "[[ice]]", run(t, session, "SELECT current_catalog()"))
	assert.Equal(t, "[[1]]", run(t, session, "CREATE SCHEMA short", "CREATE TABLE short.t AS SELECT 1 AS id", "SELECT * FROM ice.short.t"))

	assert.Equal(t, "[[7]]", run(t, session, "USE spark_catalog", "CREATE SCHEMA direct", "CREATE TABLE direct.t STORED AS ORC AS SELECT 7", "SELECT * FROM direct.t"))
	assert.Equal(t, "s3a://delta/warehouse/direct.db", s.psql(t, "metastore", `SELECT "DB_LOCATION_URI" FROM "DBS" WHERE "NAME" = 'direct'`))
	run(t, session, "DROP SCHEMA direct CASCADE")
	assert.NotContains(t, run(t, session, "SET"), marker)

	// No catalog has a key for this bucket.
	assert.Regexp(t, `(?s)403.*\[layer: object store\]`, refusal(t, session, "SELECT * FROM parquet.`s3a://vault/t`"))
}

func (s *suite) mySQL(t *testing.T) {
	session := s.proven(t, api.EnginePool{Name: "mysql"},
		withDatabase(api.Catalog{Name: "mysql", Type: "jdbc"}, "jdbc:mysql://"+s.mysql+"/shop", marker, s.jars["mysql"]))
	assert.Equal(t, "[[1 anvil]]", run(t, session, "SELECT * FROM mysql.shop.items"))
}

func (s *suite) icebergSession(t *testing.T) {
	cat := s.withS3(s.icebergAt("both", s.metastore), "s3a://delta/warehouse", "delta-key", deltaKey)
	cat.SQLName = api.SessionCatalog
	// Spark's own jars will do for a client that is loaded apart from them.
	cat.Metastore.ClientVersion, cat.Metastore.ClientJars = "2.3.10", []string{get(t, tools.Spark, "jars", "*.jar")}
	session := s.proven(t, api.EnginePool{Name: "both"}, cat)
	assert.Equal(t, "[[1 1]]", run(t, session, "CREATE TABLE new_style USING iceberg AS SELECT 1 AS id", "CREATE TABLE old_style (id INT) USING parquet",
		"INSERT INTO old_style VALUES (1)", "SELECT id, (SELECT count(*) FROM default.new_style.snapshots) FROM new_style JOIN old_style USING (id)"))
}

func (s *suite) localMetastore(t *testing.T) {
	writer := s.proven(t, api.EnginePool{Name: "local"}, api.Catalog{Name: "local", Type: "local", Warehouse: s.files() + "/local"})
	assert.Equal(t, "[[1]]", run(t, writer, "CREATE SCHEMA kept", "CREATE TABLE kept.t AS SELECT 1", "SELECT * FROM kept.t"))
	assert.DirExists(t, s.files()+"/local/kept.db/t")

	t.Run("is not seen from memory", func(t *testing.T) {
		session := s.proven(t, api.EnginePool{Name: "memory"}, api.Catalog{Name: "memory", Type: "in_memory"})
		assert.Equal(t, "[[default]]", run(t, session, "SHOW SCHEMAS"))
		assert.Equal(t, "[[2]]", run(t, session, "CREATE TABLE t AS SELECT 2", "SELECT * FROM t"))
	})
}
