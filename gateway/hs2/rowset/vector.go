package rowset

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/thrift/lib/go/thrift"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result/text"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// vector is one of the typed lists that a tcli.Column may hold.
type vector struct {
	field   int16
	element thrift.TType
	arrow   arrow.Type // what its values arrive as; strings are printed from any type
}

var (
	stringVector = vector{tcli.StringVector, thrift.STRING, arrow.STRING}
	binaryVector = vector{tcli.BinaryVector, thrift.STRING, arrow.BINARY}

	nativeVectors = map[result.Kind]vector{
		result.Boolean: {tcli.BoolVector, thrift.BOOL, arrow.BOOL},
		result.Byte:    {tcli.ByteVector, thrift.BYTE, arrow.INT8},
		result.Short:   {tcli.I16Vector, thrift.I16, arrow.INT16},
		result.Integer: {tcli.I32Vector, thrift.I32, arrow.INT32},
		result.Long:    {tcli.I64Vector, thrift.I64, arrow.INT64},
		result.Float:   {tcli.DoubleVector, thrift.DOUBLE, arrow.FLOAT32},
		result.Double:  {tcli.DoubleVector, thrift.DOUBLE, arrow.FLOAT64},
		result.Binary:  binaryVector,
	}
)

func vectorOf(kind result.Kind) vector {
	if v, ok := nativeVectors[kind]; ok {
		return v
	}
	return stringVector
}

// appendStart appends a Column up to its first value.
func (v vector) appendStart(dst []byte, rows int) []byte {
	return appendList(tcli.AppendField(dst, thrift.STRUCT, v.field), 1, v.element, rows)
}

// appendValues appends one element for each value. That of a null means nothing.
func (v vector) appendValues(dst []byte, t result.Type, values arrow.Array, zone *result.Zone) ([]byte, error) {
	if values.Len() == 0 {
		return dst, nil
	}
	if v == stringVector {
		if a, ok := values.(*array.String); ok && wellFormed(a) {
			return appendSpans(dst, a.ValueOffsets(), a.ValueBytes()), nil
		}
		return appendPrinted(dst, t, values, zone)
	}
	if values.DataType().ID() != v.arrow {
		return nil, fmt.Errorf("the engine sent a value of type %s as Arrow's %s", t.Kind, values.DataType())
	}
	var out []byte
	switch a := values.(type) {
	case *array.Boolean:
		dst, out = extend(dst, a.Len())
		clear(out)
		for i := range out {
			if a.Value(i) {
				out[i] = 1
			}
		}
	case *array.Int8:
		dst = append(dst, arrow.GetBytes(a.Values())...)
	case *array.Int16:
		dst, out = extend(dst, 2*a.Len())
		for i, n := range a.Values() {
			binary.BigEndian.PutUint16(out[2*i:], uint16(n))
		}
	case *array.Int32:
		dst, out = extend(dst, 4*a.Len())
		for i, n := range a.Values() {
			binary.BigEndian.PutUint32(out[4*i:], uint32(n))
		}
	case *array.Int64:
		dst = appendWords(dst, a.Values())
	case *array.Float64:
		dst = appendWords(dst, arrow.GetData[int64](arrow.GetBytes(a.Values())))
	case *array.Float32:
		dst, out = extend(dst, 8*a.Len())
		for i, f := range a.Values() {
			binary.BigEndian.PutUint64(out[8*i:], math.Float64bits(text.Widen(f)))
		}
	case *array.Binary:
		dst = appendSpans(dst, a.ValueOffsets(), a.ValueBytes())
	}
	return dst, nil
}

// extend lengthens dst by n bytes of any content, and returns them too.
func extend(dst []byte, n int) (whole, added []byte) {
	whole = slices.Grow(dst, n)[:len(dst)+n]
	return whole, whole[len(dst):]
}

func appendWords(dst []byte, words []int64) []byte {
	dst, out := extend(dst, 8*len(words))
	for i, w := range words {
		binary.BigEndian.PutUint64(out[8*i:], uint64(w))
	}
	return dst
}

// wellFormed reports whether every value is UTF-8: all are together, and none starts mid-character.
func wellFormed(a *array.String) bool {
	data, offsets := a.ValueBytes(), a.ValueOffsets()
	for _, offset := range offsets {
		if at := int(offset - offsets[0]); at < len(data) && !utf8.RuneStart(data[at]) {
			return false
		}
	}
	return utf8.Valid(data)
}

// appendSpans appends the values that offsets cut data into. data starts at the first offset.
func appendSpans(dst []byte, offsets []int32, data []byte) []byte {
	dst, out := extend(dst, 4*(len(offsets)-1)+len(data))
	for i, end := range offsets[1:] {
		size := int(end - offsets[i])
		binary.BigEndian.PutUint32(out, uint32(size))
		copy(out[4:], data[:size])
		out, data = out[4+size:], data[size:]
	}
	return dst
}

func appendPrinted(dst []byte, t result.Type, values arrow.Array, zone *result.Zone) ([]byte, error) {
	printer, err := text.New(t, values, zone)
	if err != nil {
		return nil, err
	}
	full := values.NullN() == 0
	for i := range values.Len() {
		start := len(dst)
		dst = append(dst, 0, 0, 0, 0)
		if full || values.IsValid(i) {
			dst = printer(dst, i)
			binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-4))
		}
	}
	return dst, nil
}
