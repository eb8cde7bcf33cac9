//go:build linux

package catalogs

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// shares has Alice's engine write a table and Bob's read it, before and after a change.
func (s *suite) shares(t *testing.T, table, format string) {
	t.Helper()
	run(t, s.alice, "CREATE TABLE "+table+" (id INT, day STRING) USING "+format+" PARTITIONED BY (day)", "INSERT INTO "+table+" VALUES (1, 'mon'), (2, 'tue')")
	read := "SELECT id, day FROM " + table + " ORDER BY id"
	require.Equal(t, "[[1 mon] [2 tue]]", run(t, s.bob, read))
	run(t, s.alice, "INSERT INTO "+table+" VALUES (3, 'mon')")
	require.Equal(t, "[[1 mon] [2 tue] [3 mon]]", run(t, s.bob, read), "a session that has read the table sees what another engine writes")
}

// together has both engines insert at once, and checks that every acknowledged row is there.
func (s *suite) together(t *testing.T, table string, rounds int) {
	t.Helper()
	for round := range rounds {
		var writers errgroup.Group
		for _, session := range []*hs2client.Session{s.alice, s.bob} {
			writers.Go(func() error {
				_, err := session.Query(t.Context(), fmt.Sprintf("INSERT INTO %s VALUES (%d, 'both')", table, round))
				return err
			})
		}
		require.NoError(t, writers.Wait())
	}
	require.Equal(t, fmt.Sprintf("[[%d]]", 2*rounds), run(t, s.bob, "SELECT count(id) FROM "+table+" WHERE day = 'both'"))
}

func (s *suite) hiveTables(t *testing.T) {
	run(t, s.alice, "CREATE SCHEMA sales")
	s.shares(t, "sales.plain", "parquet")
	s.together(t, "sales.plain", 2)
	assert.Contains(t, run(t, s.bob, "DESCRIBE EXTENDED sales.plain"), "s3a://delta/warehouse/sales.db/plain")
	assert.Equal(t, "plain", s.psql(t, "metastore", `SELECT "TBL_NAME" FROM "TBLS"`))
}

func (s *suite) delta(t *testing.T) {
	run(t, s.alice, "CREATE SCHEMA IF NOT EXISTS sales")
	s.shares(t, "sales.orders", "delta")
	run(t, s.alice, "MERGE INTO sales.orders o USING (SELECT 2 AS id) n ON o.id = n.id WHEN MATCHED THEN DELETE")
	assert.Equal(t, "[[1] [3]]", run(t, s.bob, "USE sales", "SELECT id FROM orders ORDER BY id"))
	assert.Equal(t, "[[2]]", run(t, s.bob, "SELECT count(*) FROM orders VERSION AS OF 1"))
	s.together(t, "sales.orders", 3)
	assert.Contains(t, refusal(t, s.bob, "SET spark.databricks.delta.retentionDurationCheck.enabled = false"), "allowlist")
}

func (s *suite) iceberg(t *testing.T) {
	for catalog, location := range map[string]string{"lake": "s3a://lake/hive/", "ice_jdbc": "s3a://lake/jdbc/", "ice_rest": "s3://lake/rest/"} {
		t.Run(catalog, func(t *testing.T) {
			table := catalog + ".web.visits"
			run(t, s.alice, "CREATE SCHEMA "+catalog+".web")
			s.shares(t, table, "iceberg")
			assert.Contains(t, run(t, s.bob, "SELECT file_path FROM "+table+".files"), location)
			run(t, s.alice, "UPDATE "+table+" SET id = 20 WHERE id = 2")
			assert.Equal(t, "[[24]]", run(t, s.bob, "USE "+catalog+".web", "SELECT sum(id) FROM visits"))
			s.together(t, table, 1)
		})
	}
	// This statement parses only with Iceberg's extension.
	run(t, s.alice, "ALTER TABLE lake.web.visits CREATE TAG audited")
	assert.Equal(t, "[[it's 7]]", run(t, s.alice, `EXECUTE IMMEDIATE 'SELECT :a || :b' USING "it's " AS a, 7 AS b`), "the extension's parser drops parameters")
	assert.Equal(t, "[[8]]", run(t, s.alice, "EXECUTE IMMEDIATE 'SELECT ? + 1' USING 7"))
	assert.Equal(t, "[[default]]", run(t, s.gateway.Session(t, "bob", map[string]string{"use:catalog": "ice_jdbc"}), "SELECT current_schema()"))
	opened := s.gateway.Session(t, "bob", map[string]string{"use:catalog": "lake", "use:database": "web"})
	assert.Equal(t, "[[5]]", run(t, opened, "SELECT count(*) FROM visits VERSION AS OF 'audited'"))
	assert.Contains(t, refusal(t, opened, "SET spark.sql.catalog.lake.uri = thrift://"+s.metastore), "allowlist")
}

func (s *suite) jdbc(t *testing.T) {
	s.psql(t, "crm", "SET ROLE app; CREATE TABLE customers (id int, name text); INSERT INTO customers VALUES (1, 'Zoë')")
	run(t, s.alice, "INSERT INTO crm.public.customers WITH (batchsize = 10) VALUES (3, 'Ada')")
	assert.Equal(t, "Ada", s.psql(t, "crm", "SELECT name FROM customers WHERE id = 3"))
	assert.Equal(t, "[[Zoë mon] [Ada mon]]",
		run(t, s.bob, "USE crm.public", "SELECT name, day FROM customers WITH (fetchSize = 5) JOIN lake.web.visits USING (id) ORDER BY id"))

	// Spark would empty the table before it read it.
	for _, sql := range []string{
		"INSERT OVERWRITE customers SELECT id + 10, name FROM crm.public.customers",
		"INSERT OVERWRITE crm.public.customers WITH old AS (SELECT max(id) AS id FROM crm.customers) SELECT (SELECT id FROM old), 'x'",
		"CREATE OR REPLACE TABLE customers AS SELECT * FROM customers",
	} {
		assert.Contains(t, refusal(t, s.bob, sql), "also reads it")
	}
	assert.Equal(t, "2", s.psql(t, "crm", "SELECT count(*) FROM customers"))
	assert.Equal(t, "[[4]]", run(t, s.bob, "CREATE TABLE totals (n BIGINT)", "INSERT OVERWRITE totals SELECT sum(id) FROM customers", "SELECT n FROM totals"))
	run(t, s.bob, "DROP TABLE totals")

	// Spark would send the catalog's password to the statement's URL.
	elsewhere := " WITH ('url' = '" + s.postgresURL("metastore") + "')"
	for _, sql := range []string{
		"SELECT * FROM crm.public.customers" + elsewhere,
		"SELECT (SELECT max(id) FROM crm.public.customers WITH (DBTABLE = 'pg_roles'))",
		"INSERT INTO crm.public.customers" + elsewhere + " VALUES (4, 'x')",
	} {
		assert.Contains(t, refusal(t, s.bob, sql), "a statement cannot set the option")
	}
}

func (s *suite) listings(t *testing.T) {
	list := func(response *tcli.OperationResp, err error) func(columns ...int) []string {
		op, err := s.alice.Operation(response, err)
		require.NoError(t, err)
		rows, err := op.Collect(t.Context())
		require.NoError(t, err)
		return func(columns ...int) (picked []string) {
			for _, row := range rows {
				var values []any
				for _, i := range columns {
					values = append(values, row[i])
				}
				picked = append(picked, fmt.Sprint(values))
			}
			return picked
		}
	}
	ctx, conn, handle := t.Context(), s.alice.Conn, s.alice.Handle
	assert.Equal(t, []string{"[crm]", "[ice_jdbc]", "[ice_rest]", "[lake]", "[spark_catalog]"},
		list(hs2client.Call(ctx, conn, tcli.GetCatalogs, &tcli.SessionReq{SessionHandle: handle}))(0))
	for _, c := range []struct{ catalog, schema, table, second string }{
		{"spark_catalog", "sales", "orders", "day"},
		{"lake", "web", "visits", "day"},
		{"ice_jdbc", "web", "visits", "day"},
		{"ice_rest", "web", "visits", "day"},
		{"crm", "public", "customers", "name"},
	} {
		assert.Contains(t, list(hs2client.Call(ctx, conn, tcli.GetSchemas, &tcli.GetSchemasReq{SessionHandle: handle, CatalogName: &c.catalog}))(0), "["+c.schema+"]")
		assert.Contains(t, list(hs2client.Call(ctx, conn, tcli.GetTables, &tcli.GetTablesReq{SessionHandle: handle, CatalogName: &c.catalog}))(1, 2),
			"["+c.schema+" "+c.table+"]", c.catalog)
		assert.Equal(t, []string{"[id INT]", "[" + c.second + " STRING]"},
			list(hs2client.Call(ctx, conn, tcli.GetColumns, &tcli.GetColumnsReq{SessionHandle: handle, CatalogName: &c.catalog, TableName: &c.table}))(3, 5), c.catalog)
	}
}

func (s *suite) acid(t *testing.T) {
	run(t, s.alice, "CREATE SCHEMA IF NOT EXISTS sales", "USE spark_catalog.sales",
		"CREATE TABLE ledger (id INT) STORED AS ORC", "CREATE TABLE journal (id INT) PARTITIONED BY (day STRING) STORED AS TEXTFILE",
		"CREATE VIEW ledger_view AS SELECT * FROM ledger", "SELECT * FROM ledger_view")
	// Hive marks a table so. Spark's client could not, for lack of buckets.
	s.psql(t, "metastore", `INSERT INTO "TABLE_PARAMS" ("TBL_ID", "PARAM_KEY", "PARAM_VALUE")
		SELECT "TBL_ID", 'transactional', 'TRUE' FROM "TBLS" WHERE "TBL_NAME" IN ('ledger', 'journal')`)
	for _, sql := range []string{
		"SELECT count(*) FROM ledger", "SELECT * FROM journal", "SELECT * FROM ledger_view", "SELECT 1 WHERE EXISTS (SELECT * FROM ledger)",
		"WITH l AS (SELECT * FROM ledger) SELECT * FROM l", "EXECUTE IMMEDIATE 'SELECT * FROM ledger'", "CACHE TABLE ledger",
		"CREATE TABLE lake.web.copy AS SELECT * FROM ledger", "CREATE TABLE copy USING delta AS SELECT * FROM ledger",
		"INSERT INTO ledger VALUES (1)", "INSERT OVERWRITE journal PARTITION (day = 'mon') VALUES (1)", "TRUNCATE TABLE ledger",
		"LOAD DATA INPATH 's3a://delta/none' INTO TABLE ledger", "ALTER TABLE journal ADD PARTITION (day = 'tue')", "ANALYZE TABLE ledger COMPUTE STATISTICS",
		"CREATE TABLE fresh STORED AS ORC TBLPROPERTIES ('transactional' = 'true') AS SELECT 1 AS id",
	} {
		assert.Regexp(t, `is a Hive ACID .* HiveServer2.* EXTERNAL TABLE.* Iceberg`, refusal(t, s.alice, sql), sql)
	}
	assert.Contains(t, run(t, s.alice, "DESCRIBE EXTENDED ledger"), "transactional")
}

func (s *suite) connections(t *testing.T) {
	open := func() string {
		return s.psql(t, "postgres", "SELECT count(*) FROM pg_stat_activity WHERE datname = 'iceberg'")
	}
	before := open()
	session := s.gateway.Session(t, "bob", nil)
	run(t, session, "SHOW NAMESPACES IN ice_jdbc")
	require.NotEqual(t, before, open())
	require.NoError(t, session.Close(t.Context()))
	assert.Eventually(t, func() bool { return open() == before }, 20*time.Second, 200*time.Millisecond)
}
