package connect

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/oidctest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// shared admits users to one engine that they have in common.
func shared(name string, limits *api.Limits, users ...string) api.SharePolicy {
	return api.SharePolicy{
		Name: name, Match: &api.Match{Users: users}, Pool: "main", ShareLevel: api.LevelServer, AllowSparkConnect: new(true), Limits: limits,
	}
}

func resources(p python, plugin string) []api.Resource {
	guarded := shared("guarded", nil, "payroll", "intern")
	guarded.Pool = "guarded"
	return []api.Resource{
		api.EnginePool{
			Name: "guarded", Runtime: "newest", LaunchTimeout: "5m",
			SparkConf:     map[string]string{"spark.sql.catalogImplementation": "in-memory", "spark.sql.shuffle.partitions": "2"},
			Authorization: &api.Authorization{Extension: "example.Gate", Jars: []string{plugin}, Files: map[string]string{"gate.properties": "salaries=payroll"}},
		},
		guarded,
		api.EnginePool{
			Name: "main", DriverCores: new(2), LaunchTimeout: "5m",
			SparkConf:       map[string]string{"spark.sql.execution.pyspark.python": p.program, "spark.sql.shuffle.partitions": "2"},
			SecretSparkConf: map[string]string{"spark.custom.password": "hunter2-hunter2"}, SecretSparkConfVersion: new(1),
		},
		shared("analysts", nil, "alice", "bob"),
		shared("limited", &api.Limits{MaxResultRows: new(int64(100)), MaxSessionsPerUser: new(1), StatementTimeout: "8s"}, "limited"),
		shared("queued", &api.Limits{MaxStatementsPerUser: new(1), MaxQueuedStatements: new(1)}, "queued"),
		api.SharePolicy{Name: "coders", Match: &api.Match{Users: []string{"coder"}}, Pool: "main", AllowSparkConnect: new(true)},
		api.SharePolicy{Name: "others", Priority: new(900), Pool: "main"},
		api.QueueMapping{Name: "all", Queue: "adhoc"},
		api.ImpersonationRule{Name: "bob", AuthenticatedUsers: []string{"bob"}, Users: []string{"alice"}},
		// Bob's grant is void, since his engine is shared.
		api.ConfigAllowlist{Name: "code", Match: &api.Match{Users: []string{"coder", "bob"}}, AllowCode: new(true)},
		api.ConfigAllowlist{Name: "tuning", Settings: map[string]api.SettingRule{
			"spark.sql.shuffle.partitions": {Min: "1", Max: "100"}, "spark.sql.session.timeZone": {},
		}},
	}
}

func passwordFile(t *testing.T, users ...string) string {
	t.Helper()
	var lines []byte
	for _, user := range users {
		hash, err := bcrypt.GenerateFromPassword([]byte("secret-of-"+user), bcrypt.MinCost)
		require.NoError(t, err)
		lines = fmt.Appendf(lines, "%s:%s\n", user, hash)
	}
	path := filepath.Join(t.TempDir(), "passwords")
	require.NoError(t, os.WriteFile(path, lines, 0o600))
	return path
}

func TestPySpark(t *testing.T) {
	ca, issuer, interpreter := tlstest.NewAuthority(t), oidctest.New(t), findPython(t)
	own, plugin := ca.Issue(t, "gateway"), stack.BuildJar(t, "../catalogs/authorization/testdata/Gate.java")
	pinned, err := tools.Spark.Get(t.Context())
	require.NoError(t, err)
	newest, err := tools.NewestSpark.Get(t.Context())
	require.NoError(t, err)
	g := stack.Start(t, stack.Options{Config: fmt.Sprintf(`
listeners: [{address: "127.0.0.1:0", transport: connect, tls: {cert_file: %q, key_file: %q}}]
authentication: {password_file: %q, oidc: {issuer: %q, audience: %s}}
clusters: {local: {readable_paths: [%s]}}
runtimes: {default: {spark_home: %q}, newest: {spark_home: %q}}`,
		own.CertFile, own.KeyFile, passwordFile(t, "alice", "bob", "coder", "jdbc", "limited", "queued", "payroll", "intern"), issuer.URL, oidctest.Audience,
		strings.Join(append(interpreter.readable, filepath.Dir(plugin)), ", "), pinned, newest)})
	require.NoError(t, g.Apply(t.Context(), resources(interpreter, plugin)...))
	py := startPySpark(t, interpreter, "CONNECT_ADDRESS="+g.SQL, "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH="+ca.CertFile)

	for _, name := range []string{
		"first_session", "dataframes", "types", "to_pandas", "uploads", "errors", "cache_ends_with_session", "larger_than_the_driver",
		"placement", "secrets_stay_hidden", "limits", "queue", "interrupt", "runs_once", "another_users_ids",
		"code_granted", "artifacts_belong_to_their_session", "streaming", "authorization_plugin",
	} {
		t.Run(name, func(t *testing.T) { py.run(t, name) })
	}
	t.Run("on_the_newest_spark", func(t *testing.T) {
		for _, name := range []string{"dataframes", "types", "uploads", "errors", "code_refused"} {
			py.run(t, name, "payroll")
		}
	})
	t.Run("logins", func(t *testing.T) {
		py.run(t, "logins", issuer.Token(t, "bob", nil))
		assert.NotContains(t, g.Log()+string(g.AuditLog()), "secret-of-")
	})
	t.Run("protocol_not_granted", func(t *testing.T) {
		py.run(t, "protocol_not_granted")
		assert.Equal(t, "spark_connect", g.Audited(t, "session_refused", "does not admit jdbc")["protocol"])
	})
	t.Run("code_refused", func(t *testing.T) {
		py.run(t, "code_refused", "alice")
		py.run(t, "code_refused", "bob")
		assert.Equal(t, "refused", g.Audited(t, "statement", `"user":"alice".*python_udf`)["state"])
	})
	t.Run("settings", func(t *testing.T) {
		py.run(t, "settings")
		assert.Equal(t, "refused", g.Audited(t, "statement", `SET spark.scheduler.pool=\?`)["state"])
	})
	t.Run("sql_tables_and_audit", func(t *testing.T) {
		py.run(t, "sql_and_tables")
		insert := g.Audited(t, "statement", `INSERT INTO orders VALUES \(\?, \?\)`)
		assert.Subset(t, insert, map[string]any{"user": "alice", "protocol": "spark_connect", "policy": "analysts", "queue": "adhoc", "state": "succeeded"})
		orders := []any{"spark_catalog.default.orders"}
		assert.Subset(t, g.Audited(t, "statement", `"user":"bob".*"aggregate\(filter\(read\)\)"`), map[string]any{"rows": 1.0, "tables": orders})
		assert.Equal(t, orders, g.Audited(t, "statement", `"user":"alice".*"write_operation\(`)["tables"])
		assert.NotContains(t, string(g.AuditLog()), "card ")
		assert.NotRegexp(t, `"text":"connect.Config".*"state":"succeeded"`, string(g.AuditLog()))
	})
	t.Run("reattach", func(t *testing.T) {
		address, cuts := cuttingProxy(t, g.SQL, 10<<20)
		py.run(t, "reattach", address)
		assert.GreaterOrEqual(t, cuts.Load(), int64(4))
	})
	t.Run("stopped_by_an_administrator", func(t *testing.T) {
		require.NoError(t, g.API.StopSession(t.Context(), py.run(t, "hold", "alice")))
		py.run(t, "held_is_refused", "alice", "stopped the session")
	})
	t.Run("revoked_while_connected", func(t *testing.T) {
		py.run(t, "hold", "queued")
		revoked := shared("queued", nil, "queued")
		revoked.AllowSparkConnect = nil
		require.NoError(t, g.Apply(t.Context(), revoked))
		py.run(t, "held_is_refused", "queued", "allow_spark_connect")
	})
	t.Run("without_authentication", func(t *testing.T) {
		open := stack.Start(t, stack.Options{NoSpark: true, Config: `listeners: [{address: "127.0.0.1:0", transport: connect}]`})
		py.run(t, "without_authentication", open.SQL)
	})
	t.Run("drain", func(t *testing.T) {
		py.run(t, "drain", strconv.Itoa(g.PID()))
		assert.NoError(t, g.Wait())
	})
}
