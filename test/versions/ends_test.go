package versions_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

func options(t *testing.T, spark, java tools.Tool) stack.Options {
	return stack.Options{NoSpark: true, Config: fmt.Sprintf("runtimes: {default: {spark_home: %q, java_home: %q}}", get(t, spark), get(t, java))}
}

const example = "../../examples/quickstart/"

func quickstart(t *testing.T) string {
	dir := t.TempDir()
	config, err := os.ReadFile(example + "main.tf")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.tf"), config, 0o600))
	return dir
}

// Every other suite runs the pinned Spark on the oldest Java.
func TestEachEnd(t *testing.T) {
	for _, end := range []struct {
		version, javaVersion string
		spark, java          tools.Tool
		newSQL               func(*testing.T, *hs2client.Session)
	}{
		{"4.1.0", "21", tools.OldestSpark, tools.Java21, nil},
		{"4.3.0", "25", tools.NewestSpark, tools.NewestJava, whatIsNewSinceTheOldest},
	} {
		t.Run("Spark "+end.version+" on Java "+end.javaVersion, func(t *testing.T) {
			g := stack.Start(t, options(t, end.spark, end.java))
			dir := quickstart(t)
			for _, command := range [][]string{{"init"}, {"apply", "-auto-approve"}} {
				_, err := g.Terraform(t.Context(), dir, command...)
				require.NoError(t, err)
			}
			require.NoError(t, g.Apply(t.Context(), api.ConfigAllowlist{Name: "new-sql", Settings: map[string]api.SettingRule{
				"spark.sql.path.enabled": {}, "spark.sql.scripting.cursorEnabled": {}, "spark.sql.timestampNanosTypes.enabled": {},
				"spark.sql.functionResolution.sessionOrder": {},
			}}))
			s := g.Session(t, "alice", nil)
			query, err := os.ReadFile(example + "query.sql")
			require.NoError(t, err)
			require.Equal(t, "[[east 2 150] [north 1 210] [west 2 120]]", text(t, s, string(query)))
			require.Equal(t, "[[alice "+end.version+"]]", text(t, s, "SELECT current_user(), split(version(), ' ')[0]"))

			run := func(name string, test func(*testing.T, *hs2client.Session)) {
				t.Run(name, func(t *testing.T) { test(t, g.Session(t, "alice", nil)) })
			}
			run("a streamed result", streamedResult)
			run("values", values)
			run("tables and metadata", tablesAndMetadata)
			run("settings", settings)
			run("code", code)
			engines, err := g.API.Engines(t.Context(), api.EngineFilter{Owner: "alice"})
			require.NoError(t, err)
			for page, shows := range map[string]string{"jobs/": "Spark Jobs", "SQL/": "SQL / DataFrame", "environment/": "spark.master", "api/v1/version": end.version} {
				assert.Contains(t, g.SparkPage(t, engines[0].ID, page), shows, "Spark's UI")
			}
			if end.newSQL != nil {
				run("new SQL", end.newSQL)
			}

			insert := g.Audited(t, "statement", "INSERT INTO orders")
			assert.Equal(t, []any{"spark_catalog.default.orders"}, insert["tables"])
			assert.Contains(t, g.SparkPage(t, fmt.Sprint(insert["engine"]), "jobs/"), "Completed Jobs")

			require.NoError(t, g.Apply(t.Context(), api.ConfigAllowlist{Name: "code", AllowCode: new(true)}))
			assert.Equal(t, "[["+end.javaVersion+"]]", text(t, s, "SELECT reflect('java.lang.System', 'getProperty', 'java.specification.version')"))
		})
	}
}

func text(t *testing.T, s *hs2client.Session, sql string) string {
	t.Helper()
	return fmt.Sprint(stack.Query(t, s, sql))
}

func refused(t *testing.T, s *hs2client.Session, reason string, statements ...string) {
	t.Helper()
	for _, sql := range statements {
		for _, nested := range []string{sql, "BEGIN EXECUTE IMMEDIATE '" + strings.ReplaceAll(sql, "'", `\'`) + "'; END"} {
			_, err := s.Query(t.Context(), nested)
			assert.ErrorContains(t, err, reason, nested)
		}
	}
}

// Each partition is several frames, so the rows pass through the executor's disk.
func streamedResult(t *testing.T, s *hs2client.Session) {
	const count = 300_000
	rows := stack.Query(t, s, fmt.Sprintf("SELECT id, md5(string(id)) FROM range(0, %d, 1, 3)", count))
	require.Len(t, rows, count)
	for i, row := range rows {
		require.Equal(t, int64(i), row[0])
	}
}

func values(t *testing.T, s *hs2client.Session) {
	assert.Equal(t, `[[2.50 2027-01-31 2027-01-31 12:00:00.5 1-2 {"a":[1,null]} {"b":1} <nil>]]`, text(t, s,
		`SELECT 2.50, DATE'2027-01-31', TIMESTAMP'2027-01-31 12:00:00.5', INTERVAL '1-2' YEAR TO MONTH,
		   map('a', array(1, null)), parse_json('{"b":1}'), null`))
}

func tablesAndMetadata(t *testing.T, s *hs2client.Session) {
	stack.Query(t, s, "CREATE TABLE orders (id INT, region VARCHAR(9)) USING parquet PARTITIONED BY (region)")
	for n := 1; n <= 2; n++ {
		stack.Query(t, s, "INSERT INTO orders VALUES (1, 'east'), (2, 'west')")
		assert.Equal(t, fmt.Sprintf("[[%d]]", 3*n), text(t, s, "SELECT sum(id) FROM orders"))
	}
	stack.Query(t, s, "CREATE TEMPORARY VIEW ordered AS SELECT 1")
	stack.Query(t, s, "CREATE TEMPORARY FUNCTION abs_twice(x INT) RETURNS INT RETURN 2 * abs(x)")

	column := func(n int) func(*tcli.OperationResp, error) []any {
		return func(response *tcli.OperationResp, err error) (values []any) {
			op, err := s.Operation(response, err)
			require.NoError(t, err)
			rows, err := op.Collect(t.Context())
			require.NoError(t, err)
			for _, row := range rows {
				values = append(values, row[n])
			}
			return values
		}
	}
	ctx, conn, handle := t.Context(), s.Conn, s.Handle
	assert.Equal(t, []any{"spark_catalog"}, column(0)(hs2client.Call(ctx, conn, tcli.GetCatalogs, &tcli.SessionReq{SessionHandle: handle})))
	assert.Contains(t, column(0)(hs2client.Call(ctx, conn, tcli.GetSchemas, &tcli.GetSchemasReq{SessionHandle: handle, CatalogName: new("spark_catalog")})), "default")
	assert.ElementsMatch(t, []any{"ordered", "orders"}, column(2)(hs2client.Call(ctx, conn, tcli.GetTables, &tcli.GetTablesReq{SessionHandle: handle})))
	assert.Equal(t, []any{"INT", "VARCHAR(9)"}, column(5)(hs2client.Call(ctx, conn, tcli.GetColumns, &tcli.GetColumnsReq{SessionHandle: handle, TableName: new("orders")})))
	assert.ElementsMatch(t, []any{"abs", "abs_twice"}, column(2)(hs2client.Call(ctx, conn, tcli.GetFunctions, &tcli.GetFunctionsReq{SessionHandle: handle, FunctionName: new("abs%")})))
}

func settings(t *testing.T, s *hs2client.Session) {
	stack.Query(t, s, "SET spark.sql.shuffle.partitions=7")
	refused(t, s, "spark.sql.shuffle.partitions", "SET spark.sql.shuffle.partitions=2001")
	refused(t, s, "allowlist", "SET spark.sql.caseSensitive=true", "RESET spark.sql.caseSensitive")
	assert.Equal(t, "[[spark.sql.shuffle.partitions 7]]", text(t, s, "SET spark.sql.shuffle.partitions"))
	assert.Equal(t, "[[day monday]]", text(t, s, "SET day=monday"))

	stack.Query(t, s, "CREATE VIEW one AS SELECT 1 AS n")
	refused(t, s, "holds a setting", "ALTER VIEW one SET TBLPROPERTIES ('view.sqlConfig.spark.sql.caseSensitive' = 'true')")
}

const (
	noCode      = "loads or runs code"
	reflectCall = "reflect('java.lang.Math', 'abs', -7)"
)

func code(t *testing.T, s *hs2client.Session) {
	refused(t, s, noCode,
		"ADD JAR /nowhere/x.jar", "ADD FILE /nowhere/x", "ADD ARCHIVE /nowhere/x.zip",
		"CREATE TEMPORARY FUNCTION f AS 'a.Class'", "CREATE FUNCTION f AS 'a.Class'",
		"SELECT TRANSFORM(id) USING 'cat' AS x FROM range(1)",
		"SELECT "+reflectCall, "VALUES ("+reflectCall+")", "SELECT try_"+reflectCall, "SELECT java_method('java.lang.Math', 'abs', -7)")
}

// whatIsNewSinceTheOldest takes each new way to name a function or to hold a query past the guard.
func whatIsNewSinceTheOldest(t *testing.T, s *hs2client.Session) {
	for _, key := range []string{"path.enabled", "scripting.cursorEnabled", "timestampNanosTypes.enabled"} {
		stack.Query(t, s, "SET spark.sql."+key+"=true")
	}
	assert.Equal(t, "[[7 alice]]", text(t, s, "SELECT system.builtin.abs(-7), builtin.current_user()"))
	assert.Equal(t, "[[2027-01-31 12:00:00.123456789]]", text(t, s, "SELECT CAST('2027-01-31 12:00:00.123456789' AS TIMESTAMP_NTZ(9))"))
	refused(t, s, noCode,
		"SELECT builtin."+reflectCall, "VALUES (system.builtin."+reflectCall+")",
		"CREATE VIEW metrics WITH METRICS LANGUAGE YAML AS "+metricView(reflectCall))
	for _, query := range []string{"SELECT " + reflectCall, "SELECT TRANSFORM(id) USING 'cat' AS x FROM range(1)"} {
		_, err := s.Query(t.Context(), "BEGIN DECLARE x STRING; DECLARE c CURSOR FOR "+query+"; OPEN c; FETCH c INTO x; END")
		assert.ErrorContains(t, err, noCode, query)
	}
	for _, sql := range []string{
		"SET spark.sql.functionResolution.sessionOrder=first", "SET spark.sql.functionResolution.sessionOrder=last",
		"SET PATH = system.builtin, system.session", "SET PATH = system.session, system.builtin",
	} {
		stack.Query(t, s, sql)
		refused(t, s, noCode, "VALUES ("+reflectCall+")")
	}
}
