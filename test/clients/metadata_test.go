package clients

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// metadataCall makes one of the calls that start an operation.
type metadataCall func(t *testing.T, s *hs2client.Session) (*tcli.OperationResp, error)

func (call metadataCall) on(t *testing.T, s *hs2client.Session) outcome {
	op, err := s.Operation(call(t, s))
	return observe(t, op, err)
}

func plain(method tcli.Method[tcli.SessionReq, tcli.OperationResp]) metadataCall {
	return func(t *testing.T, s *hs2client.Session) (*tcli.OperationResp, error) {
		return hs2client.Call(t.Context(), s.Conn, method, &tcli.SessionReq{SessionHandle: s.Handle})
	}
}

func schemas(catalog, schema *string) metadataCall {
	return func(t *testing.T, s *hs2client.Session) (*tcli.OperationResp, error) {
		return hs2client.Call(t.Context(), s.Conn, tcli.GetSchemas, &tcli.GetSchemasReq{SessionHandle: s.Handle, CatalogName: catalog, SchemaName: schema})
	}
}

func tables(catalog, schema, table *string, types ...string) metadataCall {
	return func(t *testing.T, s *hs2client.Session) (*tcli.OperationResp, error) {
		return hs2client.Call(t.Context(), s.Conn, tcli.GetTables, &tcli.GetTablesReq{SessionHandle: s.Handle, CatalogName: catalog, SchemaName: schema, TableName: table, TableTypes: types})
	}
}

func columns(catalog, schema, table, column *string) metadataCall {
	return func(t *testing.T, s *hs2client.Session) (*tcli.OperationResp, error) {
		return hs2client.Call(t.Context(), s.Conn, tcli.GetColumns, &tcli.GetColumnsReq{SessionHandle: s.Handle, CatalogName: catalog, SchemaName: schema, TableName: table, ColumnName: column})
	}
}

func functions(schema, function string) metadataCall {
	return func(t *testing.T, s *hs2client.Session) (*tcli.OperationResp, error) {
		return hs2client.Call(t.Context(), s.Conn, tcli.GetFunctions, &tcli.GetFunctionsReq{SessionHandle: s.Handle, SchemaName: &schema, FunctionName: &function})
	}
}

// records names each value, and leaves out the given columns.
func (o outcome) records(without ...string) []map[string]any {
	records := make([]map[string]any, len(o.Rows))
	for i, row := range o.Rows {
		records[i] = map[string]any{}
		for n, column := range o.Columns {
			if !slices.Contains(without, column.Name) {
				records[i][column.Name] = row[n]
			}
		}
	}
	return records
}

func (o outcome) values(name string) (values []any) {
	for _, record := range o.records() {
		values = append(values, record[name])
	}
	return values
}

func (o outcome) shape() (columns []string) {
	for _, c := range o.Columns {
		columns = append(columns, strings.Replace(c.Name, "KEQ_SEQ", "KEY_SEQ", 1)+" "+c.Type.String())
	}
	return columns
}

// These columns differ on purpose, and have their own test.
var differing = []string{"TABLE_CAT", "TABLE_CATALOG", "FUNCTION_CAT", "COLUMN_SIZE", "IS_NULLABLE"}

func TestMetadataEqualsThriftServers(t *testing.T) {
	p := openPair(t)
	p.succeed(t, "CREATE TEMPORARY VIEW mine AS SELECT 1 AS one")
	p.succeed(t, "CREATE OR REPLACE GLOBAL TEMPORARY VIEW ours AS SELECT 'x' AS two")
	for name, c := range map[string]struct {
		call  metadataCall
		empty bool
	}{
		"types":               {call: plain(tcli.GetTypeInfo)},
		"table types":         {call: plain(tcli.GetTableTypes)},
		"all schemas":         {call: schemas(nil, nil)},
		"schemas by empty":    {call: schemas(new(""), new(""))},
		"schemas by _":        {call: schemas(nil, new("SH_P"))},
		"no schemas":          {call: schemas(nil, new("none")), empty: true},
		"all tables":          {call: tables(nil, nil, nil)},
		"tables by %":         {call: tables(nil, new("shop"), new("%ord%"))},
		"tables by .*":        {call: tables(nil, new(".*"), new(".*"))},
		"tables by escape":    {call: tables(nil, new("shop"), new(`big\_orders`))},
		"tables by either":    {call: tables(nil, new("shop"), new("kinds|orders"))},
		"views":               {call: tables(nil, new("%"), new("%"), "VIEW")},
		"tables only":         {call: tables(nil, new("shop"), nil, "TABLE")},
		"no tables":           {call: tables(nil, new("shop"), new("")), empty: true},
		"columns of a schema": {call: columns(nil, new("shop"), nil, nil)},
		"columns of views":    {call: columns(nil, nil, new("mine|ours"), new("%"))},
		"columns by _":        {call: columns(nil, new("shop"), new("orders"), new("t_tal"))},
		"all functions":       {call: functions("shop", "%")},
		"functions by %":      {call: functions("shop", "array_s%")},
	} {
		t.Run(name, func(t *testing.T) {
			want, got := c.call.on(t, p.spark), c.call.on(t, p.kitsune)
			require.Empty(t, want.message+got.message)
			assert.Equal(t, want.shape(), got.shape())
			assert.Equal(t, c.empty, len(got.Rows) == 0)
			assert.ElementsMatch(t, want.records(differing...), got.records(differing...))
		})
	}
}

// So many tables are read over several connections, which are closed between listings.
func TestColumnsOfManyTablesEqualThriftServers(t *testing.T) {
	const count = 70
	p := openPair(t)
	query(t, p.kitsune, "CREATE SCHEMA many")
	t.Cleanup(func() {
		_, err := p.kitsune.Query(context.WithoutCancel(t.Context()), "DROP SCHEMA many CASCADE")
		assert.NoError(t, err)
	})
	for n := range count {
		format := []string{"USING parquet", "STORED AS orc"}[n%2]
		query(t, p.kitsune, fmt.Sprintf("CREATE TABLE many.t%d (c%[1]d DECIMAL(9,2) COMMENT 'of %[1]d', day DATE) %s PARTITIONED BY (day)", n, format))
	}
	call := columns(nil, new("many"), nil, nil)
	want := call.on(t, p.spark).records(differing...)
	require.Len(t, want, 2*count)
	for range 2 {
		assert.ElementsMatch(t, want, call.on(t, p.kitsune).records(differing...))
	}
}

func TestMetadataThatDiffersFromThriftServers(t *testing.T) {
	p := openPair(t)
	assert.Empty(t, plain(tcli.GetCatalogs).on(t, p.spark).Rows)
	assert.Equal(t, [][]any{{"spark_catalog"}, {"store"}}, plain(tcli.GetCatalogs).on(t, p.kitsune).Rows)

	orders := columns(nil, new("shop"), new("orders"), nil)
	assert.Equal(t, []any{int64(8), nil, int64(8)}, orders.on(t, p.spark).values("COLUMN_SIZE"))
	assert.Equal(t, []any{int64(8), int64(20), int64(10)}, orders.on(t, p.kitsune).values("COLUMN_SIZE"))
	assert.Contains(t, orders.on(t, p.kitsune).values("TABLE_CAT"), "spark_catalog")

	p.succeed(t, "CREATE TEMPORARY VIEW never_null AS SELECT 1 AS one")
	neverNull := columns(nil, nil, new("never_null"), nil)
	assert.Equal(t, []any{"YES"}, neverNull.on(t, p.spark).values("IS_NULLABLE"))
	assert.Equal(t, []any{"NO"}, neverNull.on(t, p.kitsune).values("IS_NULLABLE"))

	for _, keys := range []metadataCall{plain(tcli.GetPrimaryKeys), plain(tcli.GetCrossReference)} {
		assert.NotEmpty(t, keys.on(t, p.spark).message)
		got := keys.on(t, p.kitsune)
		assert.Contains(t, got.shape(), "KEY_SEQ INT")
		assert.Empty(t, got.Rows)
	}
}

func TestInfoEqualsThriftServers(t *testing.T) {
	p := openPair(t)
	for _, kind := range []tcli.InfoType{
		tcli.InfoType_SERVER_NAME, tcli.InfoType_DBMS_NAME, tcli.InfoType_DBMS_VER, tcli.InfoType_ODBC_KEYWORDS,
	} {
		want, err := p.spark.Info(t.Context(), kind)
		require.NoError(t, err)
		got, err := p.kitsune.Info(t.Context(), kind)
		require.NoError(t, err)
		assert.Equal(t, strings.Split(want.GetStringValue(), ","), strings.Split(got.GetStringValue(), ","), kind)
	}
}

func TestMetadataOfACatalogPlugin(t *testing.T) {
	s := connect(t, hs2client.Options{})
	query(t, s, "CREATE NAMESPACE store.`STOCK`")
	query(t, s, "CREATE TABLE store.`STOCK`.items (id INT, price DOUBLE)")

	assert.Equal(t, [][]any{{"STOCK", "store"}}, schemas(new("store"), new("stock")).on(t, s).Rows)
	assert.Equal(t, []any{"items"}, tables(new("store"), new("stock"), nil).on(t, s).values("TABLE_NAME"))
	assert.Equal(t, []any{"INT", "DOUBLE"}, columns(new("store"), new("stock"), new("items"), nil).on(t, s).values("TYPE_NAME"))
	assert.Empty(t, tables(new("no_such_catalog"), nil, nil).on(t, s).Rows)

	query(t, s, "SET CATALOG store")
	assert.Equal(t, []any{"store"}, tables(nil, new("stock"), nil).on(t, s).values("TABLE_CAT"))
}
