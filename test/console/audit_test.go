package console_test

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func testAudit(t *testing.T, g *stack.Gateway) {
	s := g.Session(t, "alice", nil)
	const orders, totals, big = "spark_catalog.default.orders", "spark_catalog.default.totals", "spark_catalog.default.big"
	for _, step := range []struct {
		sql, text string
		tables    []any
	}{
		{"CREATE TABLE orders USING parquet AS SELECT id, 'hunter2' note FROM range(100)", "CREATE TABLE orders USING parquet AS SELECT id, ? note", []any{"file:" + g.DataDir + "/warehouse/orders", orders}},
		{"CREATE TABLE totals (n BIGINT) STORED AS TEXTFILE", "CREATE TABLE totals", []any{totals}},
		{"CREATE VIEW big AS SELECT * FROM orders WHERE id > 49", "CREATE VIEW", []any{big, orders}},
		{"INSERT INTO totals SELECT count(*) FROM big", "INSERT INTO", []any{big, orders, totals}},
		{"WITH t AS (SELECT * FROM totals) SELECT (SELECT max(n) FROM t)", "WITH t", []any{totals}},
		{"EXECUTE IMMEDIATE 'SELECT n FROM totals'", "EXECUTE IMMEDIATE ?", []any{totals}},
		{"DROP TABLE totals", "DROP TABLE", []any{totals}},
	} {
		stack.Query(t, s, step.sql)
		assert.Equal(t, step.tables, g.Audited(t, "statement", `"text":"`+regexp.QuoteMeta(step.text))["tables"], step.sql)
	}

	require.Len(t, stack.Query(t, s, "SELECT id % 7, count(*) FROM orders WHERE note = 'hunter2' /* hunter2 */ GROUP BY 1"), 7)
	engines, err := g.API.Engines(t.Context(), api.EngineFilter{Owner: "alice"})
	require.NoError(t, err)
	r := g.Audited(t, "statement", "GROUP BY")
	assert.Subset(t, r, fields{
		"user": "alice", "authenticated_user": "alice", "client_address": "127.0.0.1", "state": "succeeded", "rows": 7.0,
		"engine": engines[0].ID, "application_id": engines[0].ApplicationID, "pool": "interactive", "queue": "default",
		"labels": fields{"team": "analytics"}, "session": g.Audited(t, "session_opened", "alice")["session"],
		"text": "SELECT id % ?, count(*) FROM orders WHERE note = ? GROUP BY ?",
	})
	for _, key := range []string{"node", "operation", "hash", "started_at", "ended_at", "run_seconds", "task_seconds", "input_bytes", "shuffle_write_bytes"} {
		assert.NotEmpty(t, r[key], key)
	}
	assert.Equal(t, r["tasks"], r["tasks_done"])
	assert.NotEmpty(t, g.Audited(t, "statement", "CREATE TABLE orders")["launch_seconds"])

	stack.Query(t, s, "SELECT java_method('java.lang.Thread', 'sleep', id * 0 + 500) FROM range(0, 4, 1, 4)")
	assert.InDelta(t, 2.75, g.Audited(t, "statement", "java_method")["task_seconds"], 0.75, "four tasks of half a second")

	for _, sql := range []string{"SELECT CAST('hunter2' AS INT)", "SELECT raise_error('hunter2')", "SELEKT 'hunter2'", "SET fs.s3a.secret.key=hunter2"} {
		_, err = s.Query(t.Context(), sql)
		assert.Error(t, err, sql)
	}
	assert.Subset(t, g.Audited(t, "statement", "CAST"), fields{"state": "failed", "layer": "sql", "error": "CAST_INVALID_INPUT", "sql_state": "22018"})
	assert.Subset(t, g.Audited(t, "statement", "SET fs"), fields{"state": "refused", "layer": "policy"})
	assert.NotContains(t, string(g.AuditLog())+g.Log(), "hunter2")
}

func testLayers(t *testing.T, g *stack.Gateway) {
	s := g.Session(t, "alice", nil)
	for sql, layer := range map[string]string{
		"SELECT * FROM missing":              "catalog",
		"SELECT * FROM parquet.`/no/such/x`": "storage",
		"INSERT OVERWRITE DIRECTORY '" + t.TempDir() + "/out' USING csv SELECT 1": "storage",
		"CREATE DATABASE elsewhere LOCATION 'nosuchfs://x/y'":                     "metastore",
		"SET spark.executor.memory=64g":                                           "policy",
	} {
		_, err := s.Query(t.Context(), sql)
		assert.ErrorContains(t, err, "[layer: "+layer+"]", sql)
	}
	_, err := s.Query(t.Context(), "SELECT 1 / 0")
	assert.NotContains(t, err.Error(), "[layer", "an error in the SQL itself stays as Spark gave it")

	job, err := g.Open(t.Context(), "airflow", nil)
	require.NoError(t, err)
	defer job.Close(t.Context())
	_, err = job.Query(t.Context(), "SELECT 1")
	assert.Regexp(t, `(?s)NoSuchPlugin.*\[layer: launch\]`, err)
}
