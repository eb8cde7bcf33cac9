package rowset

import (
	"bytes"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result/text"
)

// ArrowHints go in the status of a schema, and tell Kyuubi's driver to expect AppendArrow's rows.
var ArrowHints = []string{
	"__kyuubi_operation_result_format__=arrow",
	"__kyuubi_operation_result_arrow_timestampAsString__=true",
}

// AppendArrow appends a page as Kyuubi's driver reads Arrow results: a tcli.RowSet whose only value
// is a record batch message. The driver derives the batch's schema from the Thrift one, and takes
// timestamps and nested values as text.
func AppendArrow(dst []byte, schema *result.Schema, page result.Page) ([]byte, error) {
	rows := page.Rows()
	if rows == 0 {
		return append(appendStart(dst, page.Offset, 0), thrift.STOP), nil // here the end has no columns
	}
	fields := make([]arrow.Field, len(schema.Columns))
	columns := make([]arrow.Array, len(schema.Columns))
	for n, column := range schema.Columns {
		var err error
		if columns[n], err = joinColumn(column.Type, page.Batches, n, &schema.Zone); err != nil {
			return nil, fmt.Errorf("column %q: %w", column.Name, err)
		}
		defer columns[n].Release()
		fields[n] = arrow.Field{Name: column.Name, Type: columns[n].DataType(), Nullable: true}
	}
	batch := array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, int64(rows))
	defer batch.Release()
	payload, err := ipc.GetRecordBatchPayload(batch)
	if err != nil {
		return nil, err
	}
	defer payload.Release()
	var message bytes.Buffer
	if _, err := payload.WritePayload(&message); err != nil {
		return nil, err
	}
	return appendSingle(dst, page.Offset, binaryVector, [][]byte{message.Bytes()}), nil
}

// joinColumn makes one array of a column's part in each batch.
func joinColumn(t result.Type, batches []arrow.RecordBatch, n int, zone *result.Zone) (arrow.Array, error) {
	parts := make([]arrow.Array, len(batches))
	for i, batch := range batches {
		parts[i] = batch.Column(n)
	}
	if id := parts[0].DataType().ID(); id != arrow.TIMESTAMP && !arrow.IsNested(id) {
		return array.Concatenate(parts, memory.DefaultAllocator)
	}
	builder := array.NewBinaryBuilder(memory.DefaultAllocator, arrow.BinaryTypes.String)
	defer builder.Release()
	var value []byte
	for _, part := range parts {
		printer, err := text.New(t, part, zone)
		if err != nil {
			return nil, err
		}
		for i := range part.Len() {
			if part.IsNull(i) {
				builder.AppendNull()
				continue
			}
			value = printer(value[:0], i)
			builder.Append(value)
		}
	}
	return builder.NewArray(), nil
}
