//go:build linux

package catalogs

import (
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/cluster"
)

func TestOnKerberizedYARN(t *testing.T) {
	ctx, stop := signal.NotifyContext(t.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	s := newServices(t)
	s.startPostgres(t)
	s.psql(t, "crm", "SET ROLE app; CREATE TABLE customers AS SELECT 1 AS id, 'Ann' AS name")
	hadoop, err := cluster.Start(ctx)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, hadoop.Close(t.Failed())) })
	for name, dir := range map[string]string{"iceberg": get(t, icebergJars), "postgres": get(t, postgresJars)} {
		require.NoError(t, os.CopyFS(filepath.Join(hadoop.Dir, "conf", "jars", name), os.DirFS(dir)))
	}
	g, err := hadoop.StartGateway(ctx)
	require.NoError(t, err)
	t.Cleanup(g.API.Close)

	const small = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
	metastore := &api.Metastore{URIs: []string{hadoop.Address("metastore")}, KerberosPrincipal: "hive/localhost@KITSUNE.TEST"}
	respelled := "127.0.0.1:" + port(hadoop.Address("metastore")) // Iceberg's catalogs at one URI share their connections
	iceberg := []string{"/stack/jars/iceberg/*.jar"}
	require.NoError(t, g.Apply(ctx,
		api.Catalog{Name: "hive", Type: "hive", Metastore: metastore, Warehouse: "/user/alice/warehouse"},
		api.Catalog{
			Name: "lake", Type: "iceberg", Metastore: metastore, Jars: iceberg,
			Options: map[string]string{"hadoop.iceberg.engine.hive.lock-enabled": "false"}, // this metastore has no tables for locks
		},
		api.Catalog{Name: "no-principal", Type: "iceberg", Metastore: &api.Metastore{URIs: []string{respelled}}, Jars: iceberg},
		withDatabase(api.Catalog{Name: "crm", Type: "jdbc"}, s.postgresURL("crm"), dbPassword, "/stack/jars/postgres/*.jar"),
		api.EnginePool{
			Name: "p", Cluster: "hadoop", Catalogs: []string{"hive", "lake", "no-principal", "crm"}, MaxExecutors: new(1), LaunchTimeout: "5m",
			SparkConf: map[string]string{"spark.driver.extraJavaOptions": small, "spark.executor.extraJavaOptions": small},
		},
		api.SharePolicy{Name: "p", Pool: "p"}))

	alice, err := hs2client.Open(ctx, g.SQL, hs2client.Options{User: "alice", Password: "alice-pw"})
	require.NoError(t, err)
	defer alice.Conn.Close()
	t.Run("executors join Iceberg on HDFS with a database", func(t *testing.T) {
		assert.Equal(t, "[[Ann 90]]", run(t, alice, "CREATE SCHEMA sales", "CREATE TABLE lake.sales.orders AS SELECT 1 AS id, 90 AS amount",
			"SELECT name, amount FROM lake.sales.orders JOIN crm.public.customers USING (id)"))
		_, err := hadoop.HDFS(ctx, "GET", "/user/alice/warehouse/sales.db/orders/data?op=GETFILESTATUS")
		assert.NoError(t, err)
	})
	t.Run("only the catalog without a principal fails its proof", func(t *testing.T) {
		err := g.API.Prove(ctx, "p")
		t.Log(err)
		require.ErrorContains(t, err, `catalog "no-principal" failed at the hop "metastore"`)
		assert.Contains(t, err.Error(), "kerberos_principal")
		assert.NotRegexp(t, `catalog "(hive|lake|crm)"`, err.Error())
	})
	t.Run("no secret is in argv or YARN's logs", func(t *testing.T) {
		assert.Contains(t, run(t, alice, "SET spark.sql.catalog.crm.password"), "(redacted)")
		holding := func(text string) []string {
			out, _ := hadoop.Exec(ctx, "nodemanager", "grep", "-rlF", text, "/logs") // it fails if it finds nothing
			return strings.Fields(out)
		}
		require.NotEmpty(t, holding("CoarseGrainedExecutorBackend"))
		assert.Empty(t, holding(marker))
		commands, err := hadoop.Exec(ctx, "nodemanager", "sh", "-c", "cat /proc/[0-9]*/cmdline /proc/[0-9]*/environ 2>/dev/null || true")
		require.NoError(t, err)
		require.Contains(t, commands, "CoarseGrainedExecutorBackend")
		assert.NotContains(t, commands, marker)
	})
}
