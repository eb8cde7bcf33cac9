package session

import (
	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

// Every session holds a launch's result, so they share all that they can of it.
var (
	launchSchema = &result.Schema{Columns: []result.Column{
		{Name: "key", Type: result.Type{Kind: result.String}}, {Name: "value", Type: result.Type{Kind: result.String}},
	}}
	launchFields = arrow.NewSchema([]arrow.Field{
		{Name: "key", Type: arrow.BinaryTypes.String}, {Name: "value", Type: arrow.BinaryTypes.String},
	}, nil)
	launchKey = oneString("id")
)

// finishLaunch gives the launch its result: the engine's id, as the one key and value.
func (s *Session) finishLaunch() {
	s.launch.cursor.push(array.NewRecordBatch(launchFields, []arrow.Array{launchKey, oneString(s.ticket.Load().Engine().ID)}, 1), 0)
	s.launch.finish(launchSchema)
}

// oneString does without a builder, which would make room for 32 values.
func oneString(value string) arrow.Array {
	offsets := memory.NewBufferBytes(arrow.GetBytes([]int32{0, int32(len(value))}))
	return array.NewStringData(array.NewData(arrow.BinaryTypes.String, 1, []*memory.Buffer{nil, offsets, memory.NewBufferBytes([]byte(value))}, nil, 0, 0))
}
