// Package rowset turns results into HiveServer2's schemas and row sets. It writes Thrift's bytes
// straight from Arrow columns, with no object for a row or a value. It knows nothing of sessions.
package rowset

import (
	"encoding/binary"
	"fmt"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/bitutil"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// Append appends a page as a tcli.RowSet. A page without rows still has every column.
func Append(dst []byte, schema *result.Schema, page result.Page) ([]byte, error) {
	rows := page.Rows()
	dst = appendStart(dst, page.Offset, len(schema.Columns))
	for n, column := range schema.Columns {
		v := vectorOf(column.Type.Kind)
		dst = v.appendStart(dst, rows)
		for _, batch := range page.Batches {
			var err error
			if dst, err = v.appendValues(dst, column.Type, batch.Column(n), &schema.Zone); err != nil {
				return nil, fmt.Errorf("column %q: %w", column.Name, err)
			}
		}
		var nulls []byte
		dst, nulls = appendNulls(dst, rows)
		at := 0
		for _, batch := range page.Batches {
			markNulls(nulls, at, batch.Column(n))
			at += int(batch.NumRows())
		}
	}
	return append(dst, thrift.STOP), nil
}

// AppendLines appends a tcli.RowSet of one string column, which is how logs travel.
func AppendLines(dst []byte, lines []string) []byte {
	return appendSingle(dst, 0, stringVector, lines)
}

// appendSingle appends a tcli.RowSet of one column of strings or bytes, without nulls.
func appendSingle[T string | []byte](dst []byte, offset int64, v vector, values []T) []byte {
	dst = v.appendStart(appendStart(dst, offset, 1), len(values))
	for _, value := range values {
		dst = append(binary.BigEndian.AppendUint32(dst, uint32(len(value))), value...)
	}
	dst, _ = appendNulls(dst, len(values))
	return append(dst, thrift.STOP)
}

// appendStart appends a RowSet's fields up to its first column.
func appendStart(dst []byte, offset int64, columns int) []byte {
	dst = binary.BigEndian.AppendUint64(tcli.AppendField(dst, thrift.I64, 1), uint64(offset))
	dst = appendList(dst, 2, thrift.STRUCT, 0)
	return appendList(dst, 3, thrift.STRUCT, columns)
}

func appendList(dst []byte, field int16, element thrift.TType, length int) []byte {
	dst = append(tcli.AppendField(dst, thrift.LIST, field), byte(element))
	return binary.BigEndian.AppendUint32(dst, uint32(length))
}

// appendNulls ends a column with a bitmap that has no nulls yet, and returns the bitmap too.
func appendNulls(dst []byte, rows int) (out, bitmap []byte) {
	size := (rows + 7) / 8
	dst = binary.BigEndian.AppendUint32(tcli.AppendField(dst, thrift.STRING, 2), uint32(size))
	dst = append(append(dst, make([]byte, size)...), thrift.STOP, thrift.STOP)
	return dst, dst[len(dst)-2-size : len(dst)-2]
}

// markNulls sets the bits, from at on, of the null values. Both formats put the lowest bit first.
func markNulls(bitmap []byte, at int, values arrow.Array) {
	switch {
	case values.DataType().ID() == arrow.NULL:
		bitutil.SetBitsTo(bitmap, int64(at), int64(values.Len()), true)
	case values.NullN() > 0:
		bitutil.InvertBitmap(values.NullBitmapBytes(), values.Data().Offset(), values.Len(), bitmap, at)
	}
}
