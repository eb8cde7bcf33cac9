// Package result describes what a statement returns: typed columns, pages of Arrow rows, and
// errors that carry a SQLSTATE. Engines produce these values and front ends encode them, so the
// package knows neither side.
package result

import "github.com/apache/arrow-go/v18/arrow"

// Kind is a Spark SQL type without its parameters.
type Kind string

// The kinds whose values travel in their natural Arrow type.
const (
	Void         Kind = "void"
	Boolean      Kind = "boolean"
	Byte         Kind = "byte"
	Short        Kind = "short"
	Integer      Kind = "integer"
	Long         Kind = "long"
	Float        Kind = "float"
	Double       Kind = "double"
	Decimal      Kind = "decimal"
	String       Kind = "string"
	Char         Kind = "char"
	Varchar      Kind = "varchar"
	Binary       Kind = "binary"
	Date         Kind = "date"
	Timestamp    Kind = "timestamp"
	TimestampNTZ Kind = "timestamp_ntz"
	Array        Kind = "array"
	Map          Kind = "map"
	Struct       Kind = "struct"
)

// The kinds that only Spark's own classes can print. The engine sends a column that holds one of
// them, at any depth, as finished text in an Arrow string array.
const (
	YearMonthInterval Kind = "interval_year_month"
	DayTimeInterval   Kind = "interval_day_time"
	Other             Kind = "other" // VARIANT, TIME, calendar intervals, user-defined types
)

// Type is a Spark SQL type.
type Type struct {
	Kind      Kind `json:"kind"`
	Precision int  `json:"precision,omitempty"` // digits of a Decimal, length of a Char or Varchar
	Scale     int  `json:"scale,omitempty"`
	// Fields holds a Struct's fields, an Array's element, or a Map's key and value. Their names
	// are the true ones; Arrow's differ where a struct repeats a name.
	Fields []Column `json:"fields,omitempty"`
}

// Column is one column of a result, or one part of a nested type.
type Column struct {
	Name    string `json:"name"`
	Type    Type   `json:"type"`
	Comment string `json:"comment,omitempty"`
}

// Schema describes a result.
type Schema struct {
	Columns []Column `json:"columns"`
	// Zone is the session's time zone when the statement ran.
	Zone Zone `json:"zone"`
}

// Page is a run of consecutive rows. Its batches stay valid until the next fetch from the same
// operation.
type Page struct {
	Offset  int64 // position of the first row in the whole result
	Batches []arrow.RecordBatch
	More    bool // false only when the result is known to end with this page
}

// Rows counts the page's rows.
func (p Page) Rows() int {
	var n int64
	for _, b := range p.Batches {
		n += b.NumRows()
	}
	return int(n)
}

// Error is a failure that a SQL client should see with its SQLSTATE.
type Error struct {
	Message  string `json:"message"`
	SQLState string `json:"sql_state,omitempty"`
}

func (e *Error) Error() string { return e.Message }
