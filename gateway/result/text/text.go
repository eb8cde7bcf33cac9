// Package text prints Arrow values as Spark Thrift Server prints them. It appends to the caller's
// buffer and knows no wire format.
package text

import (
	"fmt"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

// Printer appends the text of the value in a row, which must not be null. It is not safe for
// concurrent use.
type Printer func(dst []byte, row int) []byte

// New returns the printer of a column. An array of strings is printed as it is, whatever t says,
// since that is how the engine sends what only Spark can print.
func New(t result.Type, values arrow.Array, zone *result.Zone) (Printer, error) {
	switch a := values.(type) {
	case *array.Null:
		return func(dst []byte, _ int) []byte { return dst }, nil
	case *array.Boolean:
		return func(dst []byte, i int) []byte { return strconv.AppendBool(dst, a.Value(i)) }, nil
	case *array.Int8:
		return integers(a.Values()), nil
	case *array.Int16:
		return integers(a.Values()), nil
	case *array.Int32:
		return integers(a.Values()), nil
	case *array.Int64:
		return integers(a.Values()), nil
	case *array.Float32:
		return func(dst []byte, i int) []byte { return appendFloat(dst, float64(a.Value(i)), 32) }, nil
	case *array.Float64:
		return func(dst []byte, i int) []byte { return appendFloat(dst, a.Value(i), 64) }, nil
	case *array.Decimal128:
		sent, _ := a.DataType().(*arrow.Decimal128Type)
		decimals := a.Values()
		return func(dst []byte, i int) []byte { return appendDecimal(dst, decimals[i], int(sent.Scale)) }, nil
	case *array.Date32:
		days := a.Values()
		return func(dst []byte, i int) []byte { return appendDate(dst, int64(days[i])) }, nil
	case *array.Timestamp:
		if t.Kind == result.TimestampNTZ {
			zone = &result.Zone{}
		}
		micros := a.Values()
		return func(dst []byte, i int) []byte { return appendTimestamp(dst, int64(micros[i]), zone) }, nil
	case *array.String:
		return func(dst []byte, i int) []byte { return appendUTF8(dst, a.Value(i)) }, nil
	case *array.Binary:
		return func(dst []byte, i int) []byte { return appendUTF8(dst, a.ValueString(i)) }, nil
	case *array.Map:
		return maps(t, a, zone)
	case *array.List:
		return lists(t, a, zone)
	case *array.Struct:
		return structs(t, a, zone)
	}
	return nil, mismatch(t, values)
}

func integers[T int8 | int16 | int32 | int64](values []T) Printer {
	return func(dst []byte, i int) []byte { return strconv.AppendInt(dst, int64(values[i]), 10) }
}

func mismatch(t result.Type, values arrow.Array) error {
	return fmt.Errorf("cannot print a value of type %s that the engine sent as Arrow's %s", t.Kind, values.DataType())
}
