// Package metadata gives catalog listings the columns that JDBC and ODBC prescribe, and turns their
// search patterns into filters for the engine. It makes no calls of its own.
package metadata

import (
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

// Table is a result under construction.
type Table struct {
	schema  result.Schema
	builder *array.RecordBuilder
}

var arrowTypes = map[result.Kind]arrow.DataType{
	result.String:  arrow.BinaryTypes.String,
	result.Boolean: arrow.FixedWidthTypes.Boolean,
	result.Byte:    arrow.PrimitiveTypes.Int8,
	result.Short:   arrow.PrimitiveTypes.Int16,
	result.Integer: arrow.PrimitiveTypes.Int32,
}

// newTable takes columns apart by white space, each a NAME of strings or a NAME:kind.
func newTable(columns string) *Table {
	var t Table
	var fields []arrow.Field
	for column := range strings.FieldsSeq(columns) {
		kind := result.String
		name, given, typed := strings.Cut(column, ":")
		if typed {
			kind = result.Kind(given)
		}
		t.schema.Columns = append(t.schema.Columns, result.Column{Name: name, Type: result.Type{Kind: kind}})
		fields = append(fields, arrow.Field{Name: name, Type: arrowTypes[kind], Nullable: true})
	}
	t.builder = array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema(fields, nil))
	return &t
}

// add adds a row of nil, string, bool and int values. The columns past them are null.
func (t *Table) add(row ...any) {
	for n, field := range t.builder.Fields() {
		var value any
		if n < len(row) {
			value = row[n]
		}
		text, isText := value.(string)
		number, isNumber := value.(int)
		if b, ok := field.(*array.StringBuilder); ok && isText {
			b.Append(text)
		} else if b, ok := field.(*array.Int32Builder); ok && isNumber {
			b.Append(int32(number))
		} else if value == nil {
			field.AppendNull()
		} else if err := field.AppendValueFromString(fmt.Sprint(value)); err != nil {
			panic(err) // the rows are this package's own
		}
	}
}

// Finish returns the table's columns and rows.
func (t *Table) Finish() (result.Schema, arrow.RecordBatch) {
	return t.schema, t.builder.NewRecordBatch()
}

// TableTypes lists the values of TABLE_TYPE.
func TableTypes() *Table {
	t := newTable("TABLE_TYPE")
	t.add("TABLE")
	t.add("VIEW")
	return t
}

// PrimaryKeys is empty, since Spark enforces no keys.
func PrimaryKeys() *Table {
	return newTable("TABLE_CAT TABLE_SCHEM TABLE_NAME COLUMN_NAME KEY_SEQ:integer PK_NAME")
}

// CrossReference is empty, since Spark enforces no keys.
func CrossReference() *Table {
	return newTable(`PKTABLE_CAT PKTABLE_SCHEM PKTABLE_NAME PKCOLUMN_NAME FKTABLE_CAT FKTABLE_SCHEM FKTABLE_NAME FKCOLUMN_NAME
		KEY_SEQ:integer UPDATE_RULE:integer DELETE_RULE:integer FK_NAME PK_NAME DEFERRABILITY:integer`)
}
