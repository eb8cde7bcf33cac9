package metadata

import (
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

// traits is how JDBC sees a type. A nil number is unknown or does not apply.
type traits struct {
	kind      result.Kind
	name      string
	code      int // in java.sql.Types
	precision any // the most digits of a number
	size      any // bytes in memory, which Thrift Server reports as a column's size
	digits    any // after the point
}

const otherCode = 1111

// types is in the order of GetTypeInfo.
var types = []traits{
	{result.Void, "VOID", 0, nil, 1, nil},
	{result.Boolean, "BOOLEAN", 16, nil, 1, 0},
	{result.Byte, "TINYINT", -6, 3, 1, nil},
	{result.Short, "SMALLINT", 5, 5, 2, nil},
	{result.Integer, "INT", 4, 10, 4, 0},
	{result.Long, "BIGINT", -5, 19, 8, nil},
	{result.Float, "FLOAT", 6, 7, 4, 7},
	{result.Double, "DOUBLE", 8, 15, 8, 15},
	{result.String, "STRING", 12, nil, nil, nil},
	{result.Binary, "BINARY", -2, nil, nil, nil},
	{result.Decimal, "DECIMAL", 3, 38, nil, nil},
	{result.Date, "DATE", 91, nil, 4, nil},
	{result.Timestamp, "TIMESTAMP", 93, nil, 8, 6},
	{result.Array, "ARRAY", 2003, nil, nil, nil},
	{result.Map, "MAP", 2000, nil, nil, nil},
	{result.Struct, "STRUCT", 2002, nil, nil, nil},
	{result.Char, "CHAR", 1, nil, nil, nil},
	{result.Varchar, "VARCHAR", 12, nil, nil, nil},
	{result.YearMonthInterval, "INTERVAL_YEAR_MONTH", otherCode, nil, 4, nil},
	{result.DayTimeInterval, "INTERVAL_DAY_TIME", otherCode, nil, 8, nil},
}

func traitsOf(kind result.Kind) traits {
	if kind == result.TimestampNTZ {
		kind = result.Timestamp
	}
	if i := slices.IndexFunc(types, func(t traits) bool { return t.kind == kind }); i >= 0 {
		return types[i]
	}
	return traits{code: otherCode}
}

func (t traits) radix() any {
	if t.precision == nil {
		return nil
	}
	return 10
}

func columnSize(t result.Type) any {
	switch t.Kind {
	case result.Char, result.Varchar, result.Decimal:
		return t.Precision
	case result.Struct:
		sum := 0
		for _, field := range t.Fields {
			size, known := columnSize(field.Type).(int)
			if !known {
				return nil
			}
			sum += size
		}
		return sum
	default:
		return traitsOf(t.Kind).size
	}
}

func decimalDigits(t result.Type) any {
	if t.Kind == result.Decimal {
		return t.Scale
	}
	return traitsOf(t.Kind).digits
}

// TypeInfo is GetTypeInfo.
func TypeInfo() *Table {
	const nullable, unsearchable, searchable = 1, 0, 3
	table := newTable(`TYPE_NAME DATA_TYPE:integer PRECISION:integer LITERAL_PREFIX LITERAL_SUFFIX CREATE_PARAMS NULLABLE:short
		CASE_SENSITIVE:boolean SEARCHABLE:short UNSIGNED_ATTRIBUTE:boolean FIXED_PREC_SCALE:boolean AUTO_INCREMENT:boolean
		LOCAL_TYPE_NAME MINIMUM_SCALE:short MAXIMUM_SCALE:short SQL_DATA_TYPE:integer SQL_DATETIME_SUB:integer NUM_PREC_RADIX:integer`)
	for _, t := range types {
		search := searchable
		if t.kind == result.Array || t.kind == result.Map || t.kind == result.Struct {
			search = unsearchable
		}
		table.add(t.name, t.code, t.precision, nil, nil, nil, nullable,
			t.kind == result.String, search, t.precision == nil, false, false,
			nil, 0, 0, nil, nil, t.radix())
	}
	return table
}
