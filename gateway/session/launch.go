package session

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

// finishLaunch gives the launch its result: the engine's id, as the one key and value.
func (s *Session) finishLaunch() {
	var schema result.Schema
	var fields []arrow.Field
	var columns []arrow.Array
	for _, column := range [][2]string{{"key", "id"}, {"value", s.ticket.Load().Engine().ID}} {
		builder := array.NewStringBuilder(memory.DefaultAllocator)
		builder.Append(column[1])
		columns = append(columns, builder.NewArray())
		fields = append(fields, arrow.Field{Name: column[0], Type: arrow.BinaryTypes.String})
		schema.Columns = append(schema.Columns, result.Column{Name: column[0], Type: result.Type{Kind: result.String}})
	}
	s.launch.cursor.push(array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, 1), 0)
	s.launch.finish(&schema)
}
