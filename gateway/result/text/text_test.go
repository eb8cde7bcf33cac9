package text

import (
	"math"
	"math/big"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

func TestFloatsFollowJava(t *testing.T) {
	for want, f := range map[string]float64{
		"0.0": 0, "-0.0": math.Copysign(0, -1), "1.0": 1, "0.001": 0.001, "9.99E-4": 0.000999, "9999999.0": 9999999,
		"1.0E7": 1e7, "-1.5E100": -1.5e100, "4.9E-324": math.SmallestNonzeroFloat64, "NaN": math.NaN(), "-Infinity": math.Inf(-1),
	} {
		assert.Equal(t, want, string(appendFloat(nil, f, 64)))
	}
	for want, f := range map[string]float32{"0.1": 0.1, "0.001": 0.001, "3.4028235E38": math.MaxFloat32, "1.4E-45": math.SmallestNonzeroFloat32} {
		assert.Equal(t, want, string(appendFloat(nil, float64(f), 32)))
	}
}

func TestWidenIsTheDoubleOfTheFloatsText(t *testing.T) {
	check := func(f float32) {
		want, err := strconv.ParseFloat(string(appendFloat(nil, float64(f), 32)), 64)
		if got := Widen(f); err != nil || math.Float64bits(got) != math.Float64bits(want) && !math.IsNaN(want) {
			t.Fatalf("Widen(%v) = %v, want %v (%v)", f, got, want, err)
		}
	}
	for bits := uint64(0); bits < 1<<32; bits += 20011 {
		check(math.Float32frombits(uint32(bits)))
	}
	for n := range 100_000 {
		check(float32(n) / 100)
	}
	assert.Equal(t, "0.1", strconv.FormatFloat(Widen(0.1), 'g', -1, 64))
}

func TestDecimalsArePlain(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unscaled, _ := new(big.Int).SetString(rapid.StringMatching(`-?[0-9]{1,38}`).Draw(t, "digits"), 10)
		scale := rapid.IntRange(0, 38).Draw(t, "scale")
		want := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(scale)), nil)).FloatString(scale)
		require.Equal(t, "x"+want, string(appendDecimal([]byte("x"), decimal128.FromBigInt(unscaled), scale)))
	})
	assert.Equal(t, "-1200", string(appendDecimal(nil, decimal128.FromI64(-12), -2)))
}

func TestTimestamps(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		micros := rapid.Int64Range(-62135000000e6, 253402000000e6).Draw(t, "micros")
		offset := rapid.Int32Range(-18*3600, 18*3600).Draw(t, "offset")
		want := time.UnixMicro(micros).In(time.FixedZone("", int(offset))).Format("2006-01-02 15:04:05.999999")
		require.Equal(t, want, string(appendTimestamp(nil, micros, &result.Zone{Initial: offset})))
	})
	assert.Equal(t, "+294247-01-10 04:00:54.775807", string(appendTimestamp(nil, math.MaxInt64, &result.Zone{})))
	assert.Equal(t, "-290308-12-21 19:59:05.224192", string(appendTimestamp(nil, math.MinInt64, &result.Zone{})))
	assert.Equal(t, "-0001-12-31", string(appendDate(nil, -719529)))
}

func TestMalformedUTF8IsReplacedAsInJava(t *testing.T) {
	for in, want := range map[string]string{
		"é\uFFFD": "é\uFFFD", "a\xffb": "a\uFFFDb", "\xe2\x82": "\uFFFD", "\xe2\x82a": "\uFFFDa", "\xf0\x9f\x98": "\uFFFD",
		"\xc0\x80": "\uFFFD\uFFFD", "\xed\xa0\x80": "\uFFFD", "\xc3\xc3\xa9": "\uFFFDé", "\xe0\x80": "\uFFFD\uFFFD",
	} {
		assert.Equal(t, want, string(appendUTF8(nil, in)), "%q", in)
	}
}

func TestNestedValues(t *testing.T) {
	of := func(kind result.Kind, fields ...result.Type) result.Type {
		t := result.Type{Kind: kind}
		for _, f := range fields {
			t.Fields = append(t.Fields, result.Column{Name: "f", Type: f})
		}
		return t
	}
	str := arrow.BinaryTypes.String
	for name, c := range map[string]struct {
		spark      result.Type
		arrow      arrow.DataType
		json, want string
	}{
		"strings are quoted and not escaped": {of(result.Array, of(result.String)), arrow.ListOf(str), `["a\"b", null]`, `["a"b",null]`},
		"binary is bare text":                {of(result.Array, of(result.Binary)), arrow.ListOf(arrow.BinaryTypes.Binary), `["aGk="]`, `[hi]`},
		"void":                               {of(result.Array, of(result.Void)), arrow.ListOf(arrow.Null), `[null]`, `[null]`},
		"text from the engine":               {of(result.Array, of(result.Other)), str, `"[1]"`, `[1]`},
		"maps sort as Java's strings": {
			of(result.Map, of(result.String), of(result.Double)), arrow.MapOf(str, arrow.PrimitiveTypes.Float64),
			`[{"key":"\uff21","value":1},{"key":"😀","value":null},{"key":"a","value":1e10}]`, `{"a":1.0E10,"😀":null,"Ａ":1.0}`,
		},
		"fields have Spark's names, and only instants a zone": {
			of(result.Struct, of(result.Timestamp), of(result.TimestampNTZ)),
			arrow.StructOf(arrow.Field{Name: "a", Type: arrow.FixedWidthTypes.Timestamp_us}, arrow.Field{Name: "b", Type: arrow.FixedWidthTypes.Timestamp_us}),
			`{"a":0,"b":0}`, `{"f":1970-01-01 01:00:00,"f":1970-01-01 00:00:00}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			whole, _, err := array.FromJSON(memory.DefaultAllocator, c.arrow, strings.NewReader("[null,"+c.json+","+c.json+"]"))
			require.NoError(t, err)
			printer, err := New(c.spark, array.NewSlice(whole, 2, 3), &result.Zone{Initial: 3600})
			require.NoError(t, err)
			assert.Equal(t, c.want, string(printer(nil, 0)))
		})
	}
}

func TestATypeThatDoesNotFitItsArrayIsAnError(t *testing.T) {
	values := array.MakeArrayOfNull(memory.DefaultAllocator, arrow.ListOf(arrow.Null), 1)
	_, err := New(result.Type{Kind: result.Date}, values, &result.Zone{})
	assert.ErrorContains(t, err, "type date")
}
