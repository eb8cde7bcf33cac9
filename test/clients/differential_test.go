package clients

import (
	"errors"
	"math"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
)

// outcome is all that a client learns from an operation.
type outcome struct {
	Columns  []hs2client.Column
	Rows     [][]any
	SQLState string
	Class    string // Spark's error condition
	message  string
}

var errorClass = regexp.MustCompile(`\[[A-Z_.]{5,}]`)

func observe(t *testing.T, op *hs2client.Operation, err error) (o outcome) {
	t.Helper()
	if err == nil {
		err = op.Wait(t.Context())
	}
	if err == nil {
		o.Columns, err = op.Columns(t.Context())
	}
	if err == nil {
		o.Rows, err = op.Collect(t.Context())
	}
	if failure, ok := errors.AsType[*hs2client.Error](err); ok {
		return outcome{SQLState: failure.SQLState, Class: errorClass.FindString(failure.Message), message: failure.Message}
	}
	require.NoError(t, err)
	for _, row := range o.Rows {
		for i, value := range row {
			if f, ok := value.(float64); ok && (math.IsNaN(f) || f == 0) {
				row[i] = [1]uint64{math.Float64bits(f)} // so that NaN equals NaN, and 0 differs from -0
			}
		}
	}
	return o
}

func run(t *testing.T, s *hs2client.Session, sql string) outcome {
	t.Helper()
	op, err := s.Start(t.Context(), sql)
	return observe(t, op, err)
}

// pair is a session on each server.
type pair struct{ kitsune, spark *hs2client.Session }

func openPair(t *testing.T) pair {
	return pair{connect(t, hs2client.Options{}), open(t, thriftServer(t), hs2client.Options{})}
}

// agree runs a statement on both servers and returns the outcome that they share.
func (p pair) agree(t *testing.T, sql string) outcome {
	t.Helper()
	want, got := run(t, p.spark, sql), run(t, p.kitsune, sql)
	about := []any{"%.300s\nThrift Server: %.500s\nKitsune: %.500s", sql, want.message, got.message}
	assert.Equal(t, []string{want.SQLState, want.Class}, []string{got.SQLState, got.Class}, about...)
	if !assert.Equal(t, want.message == "", got.message == "", about...) {
		return want
	}
	assert.Equal(t, want.Columns, got.Columns, about...)
	if assert.Len(t, got.Rows, len(want.Rows), about...) {
		for i := range want.Rows {
			assert.Equal(t, want.Rows[i], got.Rows[i], about...)
		}
	}
	return want
}

func (p pair) succeed(t *testing.T, sql string) outcome {
	t.Helper()
	o := p.agree(t, sql)
	require.Empty(t, o.message, "%.300s", sql)
	return o
}

func TestGeneratedValuesEqualThriftServers(t *testing.T) {
	p := openPair(t)
	for seed, zone := range []string{"UTC", "America/Los_Angeles", "Asia/Kathmandu", "Australia/Lord_Howe", "-03:30"} {
		t.Run(zone, func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(uint64(seed), 0))}
			p.succeed(t, "SET TIME ZONE '"+zone+"'")
			assert.Len(t, p.succeed(t, g.query(g.scalars(), 60)).Rows, 60)
			for depth := 1; depth <= 4; depth++ {
				types := make([]sqlType, 16/depth)
				for i := range types {
					types[i] = g.nested(depth)
				}
				p.succeed(t, g.query(types, 8))
			}
		})
	}
}

func TestStatementsEqualThriftServers(t *testing.T) {
	p := openPair(t)
	for _, sql := range []string{
		"SELECT * FROM shop.orders ORDER BY id",
		"SELECT * FROM shop.kinds",
		"SELECT 1 AS a, 'x' AS a, named_struct('f', 1, 'f', 2) AS A",
		"SELECT array('b' COLLATE UNICODE), make_interval(1, 2, 0, 3), array(parse_json('{\"k\":[1.50]}'))",
		"SELECT map(2, 'b', 10, 'a'), map(array(1), X'6869'), map(DATE'2020-01-01', 1.5F), struct(), array(), map()",
		"SELECT INTERVAL 5 MONTH, INTERVAL -90 MINUTE, array(INTERVAL 1 DAY)",
		"SELECT id, id / 7, cast(id / 3 AS FLOAT), timestamp_seconds(id * 1e5), array(id) FROM range(0, 30000, 1, 7)",
		"SELECT id FROM range(0)",
		"SELECT 1;", "SELECT 1 ;; \r\n", "/* {\"app\": \"dbt\"} */ -- why\r\nsElEcT\r\n2", "SELECT ';' AS `größe`, '日本語' -- ;",
		"SHOW TABLES IN shop", "DESCRIBE shop.kinds", "SHOW DATABASES LIKE 'sho*'", "USE shop", "SELECT current_database()",
		"CREATE TEMPORARY VIEW v AS SELECT 1 AS one", "SELECT * FROM v", "DROP VIEW v",
		"SET spark.sql.shuffle.partitions=3", "SET spark.sql.shuffle.partitions", "RESET spark.sql.shuffle.partitions",
		"DECLARE n INT DEFAULT 4", "SET VAR n = 5", "SELECT n", "EXECUTE IMMEDIATE 'SELECT ? + 1' USING 2",
		"SET size=2", "SET who=Zoë", "SELECT '${who}', ${size}",
		"SELECT make_dt_interval(id), array(X'6869'), array(struct(X'6869', TIME'1:2:3')) FROM range(0, 3, 1, 2)",
		"SET spark.sql.binaryOutputStyle=HEX", "SELECT X'00ff', array(X'00ff')",
	} {
		p.succeed(t, sql)
	}
}

func TestErrorsEqualThriftServers(t *testing.T) {
	p := openPair(t)
	for sql, state := range map[string]string{
		"SELEC 1":                                "42601",
		"":                                       "42617",
		"SELECT * FROM no_such_table":            "42P01",
		"SELECT no_such_column FROM shop.orders": "42703",
		"SELECT no_such_function(1)":             "42883",
		"USE no_such_schema":                     "42704",
		"CREATE TABLE shop.orders (a INT)":       "42P07",
		"SELECT array(1) + 1":                    "42K09",
		"SELECT 1 / 0":                           "22012",
		"SELECT 1 / (id - 5000) FROM range(0, 9000, 1, 4)":       "22012",
		"SELECT CAST(concat('x', id) AS INT) FROM range(3)":      "22018",
		"SELECT 9223372036854775807L + id FROM range(3)":         "22003",
		"SELECT raise_error('größe') FROM range(1)":              "P0001",
		"INSERT INTO shop.orders VALUES (9, repeat('x', 21), 0)": "54006",
	} {
		o := p.agree(t, sql)
		assert.Equal(t, state, o.SQLState, "%s: %s", sql, o.message)
	}
}

// The differences that docs/clients.md lists for values.
func TestValuesThatDifferFromThriftServers(t *testing.T) {
	p := openPair(t)

	const variant = `SELECT parse_json('{"a": [1, null]}'), NULL`
	assert.NotEmpty(t, run(t, p.spark, variant).message)
	assert.Equal(t, [][]any{{`{"a":[1,null]}`, nil}}, run(t, p.kitsune, variant).Rows)

	for sql, answers := range map[string][2][]any{
		"SELECT 'a' COLLATE UTF8_LCASE": {{`"a"`}, {"a"}},
		"SET hivevar:who=Zoë":           {{"hivevar:who", "Zoë"}, {"who", "Zoë"}},
		"SELECT '${unknown}' AS x":      {{""}, {"${unknown}"}},
	} {
		assert.Equal(t, [][]any{answers[0]}, run(t, p.spark, sql).Rows, sql)
		assert.Equal(t, [][]any{answers[1]}, run(t, p.kitsune, sql).Rows, sql)
	}
	p.succeed(t, "SELECT '${who}', '${hivevar:who}'")

	const large = "SELECT 123456789F"
	want, got := run(t, p.spark, large).Rows[0][0].(float64), run(t, p.kitsune, large).Rows[0][0].(float64)
	assert.Equal(t, math.Float32bits(float32(want)), math.Float32bits(float32(got)))
	assert.Equal(t, math.Float64bits(1.2345679e8), math.Float64bits(got))
}
