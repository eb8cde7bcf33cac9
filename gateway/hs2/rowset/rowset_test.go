package rowset

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// samples holds, for each row number, a value of each kind as Arrow's JSON and as a client gets it.
var samples = []struct {
	kind  result.Kind
	arrow arrow.DataType
	json  func(i int) string
	sent  func(c *tcli.Column, row int) (value any, nulls []byte)
	want  func(i int) any
}{
	{
		result.Boolean, arrow.FixedWidthTypes.Boolean, func(i int) string { return fmt.Sprint(i%2 == 0) },
		func(c *tcli.Column, r int) (any, []byte) { return c.BoolVal.Values[r], c.BoolVal.Nulls }, func(i int) any { return i%2 == 0 },
	},
	{
		result.Byte, arrow.PrimitiveTypes.Int8, func(i int) string { return fmt.Sprint(int8(-i)) },
		func(c *tcli.Column, r int) (any, []byte) { return c.ByteVal.Values[r], c.ByteVal.Nulls }, func(i int) any { return int8(-i) },
	},
	{
		result.Short, arrow.PrimitiveTypes.Int16, format("-%d"),
		func(c *tcli.Column, r int) (any, []byte) { return c.I16Val.Values[r], c.I16Val.Nulls }, func(i int) any { return int16(-i) },
	},
	{
		result.Integer, arrow.PrimitiveTypes.Int32, format("%d"),
		func(c *tcli.Column, r int) (any, []byte) { return c.I32Val.Values[r], c.I32Val.Nulls }, func(i int) any { return int32(i) },
	},
	{
		result.Long, arrow.PrimitiveTypes.Int64, format("-%d"),
		func(c *tcli.Column, r int) (any, []byte) { return c.I64Val.Values[r], c.I64Val.Nulls }, func(i int) any { return int64(-i) },
	},
	{result.Float, arrow.PrimitiveTypes.Float32, format("%d.1"), doubles, func(i int) any { return float64(10*i+1) / 10 }},
	{result.Double, arrow.PrimitiveTypes.Float64, format("%d.5"), doubles, func(i int) any { return float64(i) + 0.5 }},
	{
		result.Binary, arrow.BinaryTypes.Binary, func(int) string { return `"/wA="` },
		func(c *tcli.Column, r int) (any, []byte) { return c.BinaryVal.Values[r], c.BinaryVal.Nulls }, func(int) any { return []byte{255, 0} },
	},
	{result.String, arrow.BinaryTypes.String, format(`"é%d"`), texts, func(i int) any { return fmt.Sprint("é", i) }},
	{result.Decimal, &arrow.Decimal128Type{Precision: 9, Scale: 2}, format(`"%d.5"`), texts, func(i int) any { return fmt.Sprint(i, ".50") }},
	{result.Timestamp, arrow.FixedWidthTypes.Timestamp_us, func(int) string { return "1500" }, texts, func(int) any { return "1970-01-01 00:00:00.0015" }},
	{result.Void, arrow.Null, func(int) string { return "null" }, texts, func(int) any { return nil }},
}

func format(f string) func(int) string { return func(i int) string { return fmt.Sprintf(f, i) } }

func doubles(c *tcli.Column, r int) (any, []byte) { return c.DoubleVal.Values[r], c.DoubleVal.Nulls }

func texts(c *tcli.Column, r int) (any, []byte) { return c.StringVal.Values[r], c.StringVal.Nulls }

func isNull(row, column int) bool { return (row*7+column)%5 == 0 }

func sampleBatch(t require.TestingT, rows int) (*result.Schema, arrow.RecordBatch) {
	var schema result.Schema
	var fields []arrow.Field
	var columns []arrow.Array
	for n, s := range samples {
		values := make([]string, rows)
		for i := range values {
			if values[i] = "null"; !isNull(i, n) {
				values[i] = s.json(i)
			}
		}
		column, _, err := array.FromJSON(memory.DefaultAllocator, s.arrow, strings.NewReader("["+strings.Join(values, ",")+"]"))
		require.NoError(t, err)
		schema.Columns = append(schema.Columns, result.Column{Name: string(s.kind), Type: result.Type{Kind: s.kind}})
		fields, columns = append(fields, arrow.Field{Name: string(s.kind), Type: s.arrow, Nullable: true}), append(columns, column)
	}
	return &schema, array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(rows))
}

// decode reads a row set with the generated code.
func decode(t *testing.T, encoded []byte) *tcli.RowSet {
	var set tcli.RowSet
	buf := bytes.NewBuffer(encoded)
	require.NoError(t, set.Read(t.Context(), thrift.NewTBinaryProtocolConf(&thrift.TMemoryBuffer{Buffer: buf}, nil)))
	require.Zero(t, buf.Len())
	return &set
}

func TestAnyCutOfBatchesReadsBack(t *testing.T) {
	schema, batch := sampleBatch(t, 200)
	rapid.Check(t, func(r *rapid.T) {
		page := result.Page{Offset: 7}
		var rows []int
		for range rapid.IntRange(0, 3).Draw(r, "batches") {
			from := rapid.IntRange(0, 200).Draw(r, "from")
			to := rapid.IntRange(from, 200).Draw(r, "to")
			page.Batches = append(page.Batches, batch.NewSlice(int64(from), int64(to)))
			for i := from; i < to; i++ {
				rows = append(rows, i)
			}
		}
		used := bytes.Repeat([]byte{0xff}, 1<<16) // a reply buffer is reused without being cleared
		encoded, err := Append(used[:0], schema, page)
		require.NoError(r, err)
		set := decode(t, encoded)
		require.EqualValues(r, 7, set.StartRowOffset)
		require.Len(r, set.Columns, len(samples))
		for n, s := range samples {
			wantNulls := make([]byte, (len(rows)+7)/8)
			gotNulls := wantNulls
			for at, i := range rows {
				var got any
				if got, gotNulls = s.sent(set.Columns[n], at); isNull(i, n) || s.want(i) == nil {
					wantNulls[at/8] |= 1 << (at % 8)
				} else {
					require.Equal(r, s.want(i), got)
				}
			}
			require.Equal(r, wantNulls, gotNulls, s.kind)
		}
	})
}

func TestACharacterSplitOverTwoValuesIsReplaced(t *testing.T) {
	builder := array.NewStringBuilder(memory.DefaultAllocator)
	builder.AppendValues([]string{"\xc3", "\xa9"}, nil)
	batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Type: arrow.BinaryTypes.String}}, nil), []arrow.Array{builder.NewArray()}, 2)
	schema := &result.Schema{Columns: []result.Column{{Type: result.Type{Kind: result.String}}}}
	encoded, err := Append(nil, schema, result.Page{Batches: []arrow.RecordBatch{batch}})
	require.NoError(t, err)
	assert.Equal(t, []string{"\uFFFD", "\uFFFD"}, decode(t, encoded).Columns[0].StringVal.Values)

	schema.Columns[0] = result.Column{Name: "n", Type: result.Type{Kind: result.Long}}
	_, err = Append(nil, schema, result.Page{Batches: []arrow.RecordBatch{batch}})
	assert.ErrorContains(t, err, `column "n": the engine sent a value of type long as Arrow's utf8`)
}

func TestArrowPagesAreOneMessage(t *testing.T) {
	schema, batch := sampleBatch(t, 20)
	encoded, err := AppendArrow(nil, schema, result.Page{Batches: []arrow.RecordBatch{batch.NewSlice(1, 4), batch.NewSlice(9, 11)}})
	require.NoError(t, err)

	fields := batch.Schema().Fields()
	fields[10].Type = arrow.BinaryTypes.String // the timestamp
	var stream bytes.Buffer
	head := ipc.GetSchemaPayload(arrow.NewSchema(fields, nil), memory.DefaultAllocator)
	_, err = head.WritePayload(&stream)
	require.NoError(t, err)
	stream.Write(decode(t, encoded).Columns[0].BinaryVal.Values[0])
	reader, err := ipc.NewReader(&stream)
	require.NoError(t, err)
	got, err := reader.Read()
	require.NoError(t, err)
	assert.Equal(t, "[(null) 2 3 9 10]", got.Column(3).String())
	assert.Equal(t, "1970-01-01 00:00:00.0015", got.Column(10).ValueStr(0))

	encoded, err = AppendArrow(nil, schema, result.Page{})
	require.NoError(t, err)
	assert.Empty(t, decode(t, encoded).Columns)
}

func BenchmarkAppend(b *testing.B) {
	schema, batch := sampleBatch(b, 1000)
	page := result.Page{Batches: []arrow.RecordBatch{batch}}
	var buf []byte
	b.ReportAllocs()
	for b.Loop() {
		buf, _ = Append(buf[:0], schema, page)
	}
	b.SetBytes(int64(len(buf)))
}
