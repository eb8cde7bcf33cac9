//go:build linux

package catalogs

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// suite is one gateway in front of the services. Alice and Bob each have an engine of testdata/main.tf's pool.
type suite struct {
	*services
	gateway    *stack.Gateway
	jars       map[string]string
	workspace  string
	alice, bob *hs2client.Session
}

func TestCatalogs(t *testing.T) {
	s := start(t)
	t.Run("the lake", func(t *testing.T) {
		s.terraform(t, "init")
		s.terraform(t, "apply", "-auto-approve")
		s.alice, s.bob = s.gateway.Session(t, "alice", nil), s.gateway.Session(t, "bob", nil)
		t.Run("Hive tables", s.hiveTables)
		t.Run("Delta", s.delta)
		t.Run("Iceberg", s.iceberg)
		t.Run("JDBC", s.jdbc)
		t.Run("listings", s.listings)
		t.Run("ACID tables are refused", s.acid)
		t.Run("closed sessions give their connections back", s.connections)
		t.Run("secrets stay hidden", s.secrets)
		t.Run("Terraform sees a change through", s.change)
	})
	for _, e := range s.engines(t) {
		require.NoError(t, s.gateway.API.StopEngine(t.Context(), e.ID))
	}
	t.Run("each broken hop is named", s.brokenHops)
	t.Run("a jar for another Spark is refused", s.mismatch)
	t.Run("a metastore's PostgreSQL is reached directly", s.directPostgres)
	t.Run("MySQL", s.mySQL)
	t.Run("Iceberg as the session catalog", s.icebergSession)
	t.Run("the local metastore", s.localMetastore)
}

func start(t *testing.T) *suite {
	s := &suite{services: startServices(t), workspace: t.TempDir(), jars: map[string]string{
		"iceberg": get(t, icebergJars, "*.jar"), "delta": get(t, deltaJars, "*.jar"), "s3": get(t, s3Jars, "*.jar"),
		"postgres": get(t, postgresJars, "*.jar"), "mysql": get(t, mysqlJars, "*.jar"),
	}}
	readable := []string{get(t, tools.Spark)}
	for _, pattern := range s.jars {
		readable = append(readable, filepath.Dir(pattern))
	}
	require.NoError(t, os.Mkdir(s.files(), 0o700))
	config, _ := json.Marshal(map[string]any{"clusters": map[string]any{"local": map[string]any{"readable_paths": readable, "writable_paths": []string{s.files()}}}})
	s.gateway = stack.Start(t, stack.Options{Config: string(config)})

	main, err := os.ReadFile("testdata/main.tf")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(s.workspace, "main.tf"), main, 0o600))
	s.variables(t, dbPassword, 1)
	return s
}

// files is a directory that engines may write.
func (s *suite) files() string { return filepath.Join(s.dir, "files") }

// confinement keeps the AWS SDK on this host even for a bucket that no catalog names.
func (s *suite) confinement() map[string]string {
	return map[string]string{
		"spark.driver.extraJavaOptions":                "-XX:TieredStopAtLevel=1 -Daws.disableEc2Metadata=true",
		"spark.hadoop.fs.s3a.endpoint":                 "http://" + s.s3,
		"spark.hadoop.fs.s3a.endpoint.region":          "us-east-1",
		"spark.hadoop.fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider",
	}
}

func (s *suite) variables(t *testing.T, password string, version int) {
	variables, _ := json.Marshal(map[string]any{
		"at": map[string]string{"metastore": s.metastore, "s3": s.s3, "postgres": s.postgres, "rest": s.rest}, "jars": s.jars, "confinement": s.confinement(),
		"secrets": map[string]string{"database": password, "lake": lakeKey, "delta": deltaKey, "rest": restSecret}, "crm_password_version": version,
	})
	require.NoError(t, os.WriteFile(filepath.Join(s.workspace, "terraform.tfvars.json"), variables, 0o600))
}

func (s *suite) terraform(t *testing.T, args ...string) string {
	t.Helper()
	out, err := s.gateway.Terraform(t.Context(), s.workspace, append(args, "-no-color")...)
	require.NoError(t, err)
	return out
}

func (s *suite) engines(t *testing.T) []api.Engine {
	engines, err := s.gateway.API.Engines(t.Context(), api.EngineFilter{})
	require.NoError(t, err)
	return engines
}

// pool makes a pool of the catalogs, for the user of the same name.
func (s *suite) pool(t *testing.T, pool api.EnginePool, catalogs ...api.Catalog) error {
	t.Helper()
	for _, cat := range catalogs {
		require.NoError(t, s.gateway.Apply(t.Context(), cat))
		pool.Catalogs = append(pool.Catalogs, cat.Name)
	}
	if pool.SparkConf == nil {
		pool.SparkConf = map[string]string{}
	}
	maps.Copy(pool.SparkConf, s.confinement())
	pool.DriverCores, pool.LaunchTimeout = new(1), "5m"
	return s.gateway.Apply(t.Context(), pool, api.SharePolicy{Name: pool.Name, Pool: pool.Name, Match: &api.Match{Users: []string{pool.Name}}})
}

// proven opens a session in a new pool, and then proves the pool on that session's engine.
func (s *suite) proven(t *testing.T, pool api.EnginePool, catalogs ...api.Catalog) *hs2client.Session {
	t.Helper()
	require.NoError(t, s.pool(t, pool, catalogs...))
	session := s.gateway.Session(t, pool.Name, nil)
	run(t, session, "SELECT 1")
	require.NoError(t, s.gateway.API.Prove(t.Context(), pool.Name))
	return session
}

// run executes statements that must succeed, and prints the rows of the last.
func run(t *testing.T, s *hs2client.Session, statements ...string) (rows string) {
	t.Helper()
	for _, sql := range statements {
		rows = fmt.Sprint(stack.Query(t, s, sql))
	}
	return rows
}

func refusal(t *testing.T, s *hs2client.Session, sql string) string {
	t.Helper()
	_, err := s.Query(t.Context(), sql)
	require.Error(t, err, sql)
	return err.Error()
}
