package rowset

import (
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// typeIDs leaves out the kinds that clients are told are strings.
var typeIDs = map[result.Kind]tcli.TypeID{
	result.Void:              tcli.TypeID_NULL,
	result.Boolean:           tcli.TypeID_BOOLEAN,
	result.Byte:              tcli.TypeID_TINYINT,
	result.Short:             tcli.TypeID_SMALLINT,
	result.Integer:           tcli.TypeID_INT,
	result.Long:              tcli.TypeID_BIGINT,
	result.Float:             tcli.TypeID_FLOAT,
	result.Double:            tcli.TypeID_DOUBLE,
	result.Decimal:           tcli.TypeID_DECIMAL,
	result.Char:              tcli.TypeID_CHAR,
	result.Varchar:           tcli.TypeID_VARCHAR,
	result.Binary:            tcli.TypeID_BINARY,
	result.Date:              tcli.TypeID_DATE,
	result.Timestamp:         tcli.TypeID_TIMESTAMP,
	result.TimestampNTZ:      tcli.TypeID_TIMESTAMP,
	result.Array:             tcli.TypeID_ARRAY,
	result.Map:               tcli.TypeID_MAP,
	result.Struct:            tcli.TypeID_STRUCT,
	result.YearMonthInterval: tcli.TypeID_INTERVAL_YEAR_MONTH,
	result.DayTimeInterval:   tcli.TypeID_INTERVAL_DAY_TIME,
}

// Describe returns the schema that a client gets. Unless intervals is set, it calls intervals
// strings, for the clients that fail on their type ids.
func Describe(schema *result.Schema, intervals bool) *tcli.TableSchema {
	columns := make([]*tcli.ColumnDesc, len(schema.Columns))
	for n, column := range schema.Columns {
		t := column.Type
		id, ok := typeIDs[t.Kind]
		if !ok || !intervals && (t.Kind == result.YearMonthInterval || t.Kind == result.DayTimeInterval) {
			id = tcli.TypeID_STRING
		}
		qualifiers := map[string]*tcli.Qualifier{}
		switch t.Kind {
		case result.Decimal:
			qualifiers["precision"] = &tcli.Qualifier{I32Value: new(int32(t.Precision))}
			qualifiers["scale"] = &tcli.Qualifier{I32Value: new(int32(t.Scale))}
		case result.Char, result.Varchar:
			qualifiers["characterMaximumLength"] = &tcli.Qualifier{I32Value: new(int32(t.Precision))}
		default:
		}
		entry := &tcli.PrimitiveType{Type: id, TypeQualifiers: &tcli.Qualifiers{Qualifiers: qualifiers}}
		columns[n] = &tcli.ColumnDesc{
			ColumnName: column.Name,
			TypeDesc:   &tcli.TypeDesc{Types: []*tcli.TypeEntry{{PrimitiveEntry: entry}}},
			Position:   int32(n),
			Comment:    &column.Comment,
		}
	}
	return &tcli.TableSchema{Columns: columns}
}
