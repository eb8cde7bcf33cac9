package text

import (
	"cmp"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

// parts returns printers for the values inside a nested one. These print nulls, and put strings in
// quotes. Spark escapes nothing, so the text only resembles JSON.
func parts(t result.Type, whole arrow.Array, zone *result.Zone, arrays ...arrow.Array) ([]Printer, error) {
	if len(t.Fields) != len(arrays) {
		return nil, mismatch(t, whole)
	}
	printers := make([]Printer, len(arrays))
	for n, values := range arrays {
		kind := t.Fields[n].Type.Kind
		plain, err := New(t.Fields[n].Type, values, zone)
		if err != nil {
			return nil, err
		}
		void := values.DataType().ID() == arrow.NULL
		quoted := kind == result.String || kind == result.Char || kind == result.Varchar
		printers[n] = func(dst []byte, i int) []byte {
			switch {
			case void || values.IsNull(i):
				return append(dst, "null"...)
			case quoted:
				return append(plain(append(dst, '"'), i), '"')
			}
			return plain(dst, i)
		}
	}
	return printers, nil
}

func lists(t result.Type, a *array.List, zone *result.Zone) (Printer, error) {
	element, err := parts(t, a, zone, a.ListValues())
	return func(dst []byte, row int) []byte {
		start, end := a.ValueOffsets(row)
		dst = append(dst, '[')
		for i := start; i < end; i++ {
			if i > start {
				dst = append(dst, ',')
			}
			dst = element[0](dst, int(i))
		}
		return append(dst, ']')
	}, err
}

func structs(t result.Type, a *array.Struct, zone *result.Zone) (Printer, error) {
	arrays := make([]arrow.Array, a.NumField())
	for n := range arrays {
		arrays[n] = a.Field(n)
	}
	fields, err := parts(t, a, zone, arrays...)
	return func(dst []byte, row int) []byte {
		dst = append(dst, '{')
		for n, field := range fields {
			if n > 0 {
				dst = append(dst, ',')
			}
			dst = append(append(append(dst, '"'), t.Fields[n].Name...), '"', ':')
			dst = field(dst, row)
		}
		return append(dst, '}')
	}, err
}

// maps prints entries in the order of their text, as Spark does.
func maps(t result.Type, a *array.Map, zone *result.Zone) (Printer, error) {
	entry, err := parts(t, a, zone, a.Keys(), a.Items())
	var scratch []byte
	var entries [][]byte // a growing scratch leaves earlier entries intact in its old array
	return func(dst []byte, row int) []byte {
		start, end := a.ValueOffsets(row)
		scratch, entries = scratch[:0], entries[:0]
		for i := int(start); i < int(end); i++ {
			from := len(scratch)
			scratch = entry[1](append(entry[0](scratch, i), ':'), i)
			entries = append(entries, scratch[from:])
		}
		slices.SortFunc(entries, compareUTF16)
		dst = append(dst, '{')
		for n, e := range entries {
			if n > 0 {
				dst = append(dst, ',')
			}
			dst = append(dst, e...)
		}
		return append(dst, '}')
	}, err
}

// compareUTF16 orders UTF-8 as Java orders strings. That is the order of the bytes, except that
// U+E000 to U+FFFF, which start with 0xEE or 0xEF, follow the characters that need surrogates.
func compareUTF16(a, b []byte) int {
	rank := func(c byte) int {
		if c == 0xEE || c == 0xEF {
			return int(c) + 0x100
		}
		return int(c)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return cmp.Compare(rank(a[i]), rank(b[i]))
		}
	}
	return cmp.Compare(len(a), len(b))
}
