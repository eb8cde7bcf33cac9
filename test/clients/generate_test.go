package clients

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
)

// sqlType is a Spark type and a source of expressions for its values.
type sqlType struct {
	name  string
	value func() string
}

// generator draws types and values. The same seed gives the same statements.
type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) digits(n int) string {
	var b strings.Builder
	for range n {
		b.WriteByte(byte('0' + g.IntN(10)))
	}
	return b.String()
}

func (g generator) integer(name string, bits int) sqlType {
	return sqlType{name, func() string {
		limit := int64(math.MaxInt64) >> (64 - bits)
		return g.pick("0", fmt.Sprint(limit), fmt.Sprintf("'%d'", -limit-1), fmt.Sprint(int64(g.Uint64())>>(64-bits+g.IntN(bits))))
	}}
}

// float keeps to the magnitudes for which Java 17 prints the shortest digits, as later Javas always do.
func (g generator) float(name string, digits int) sqlType {
	return sqlType{name, func() string {
		if g.IntN(4) == 0 {
			return g.pick("'NaN'", "'Infinity'", "'-Infinity'", "'-0.0'", "0", "'1e7'", "'0.001'", "'1e10'")
		}
		return fmt.Sprintf("'%s0.%se%d'", g.pick("", "-"), g.digits(1+g.IntN(digits)), g.IntN(20)-12)
	}}
}

func (g generator) decimal() sqlType {
	precision := 1 + g.IntN(38)
	scale := g.IntN(precision + 1)
	return sqlType{fmt.Sprintf("DECIMAL(%d,%d)", precision, scale), func() string {
		return fmt.Sprintf("'%s0%s.%s'", g.pick("", "-"), g.digits(g.IntN(precision-scale+1)), g.digits(g.IntN(scale+1)))
	}}
}

func (g generator) text() string {
	var b strings.Builder
	for range g.IntN(6) {
		b.WriteString(g.pick("a", "Z", " ", `"`, `\'`, `\\`, `\n`, ",", ":", "é", "日", "😀", "Ａ", `\u0000`))
	}
	return "'" + b.String() + "'"
}

// micros covers the present, the years of local mean time, and those past any table of zone rules.
func (g generator) micros() string {
	const year = 31_556_952_000_000
	spans := [][2]int64{{30, 70}, {-120, 30}, {-2100, 9000}, {-100_000, 100_000}}
	span := spans[g.IntN(len(spans))]
	micros := span[0]*year + g.Int64N((span[1]-span[0])*year)
	return fmt.Sprintf("timestamp_micros(%dL)", micros-micros%int64(math.Pow10(g.IntN(8))))
}

// scalars has one entry for each of Spark's types that Thrift Server can send.
func (g generator) scalars() []sqlType {
	return []sqlType{
		{"BOOLEAN", func() string { return g.pick("true", "false") }},
		g.integer("TINYINT", 8), g.integer("SMALLINT", 16), g.integer("INT", 32), g.integer("BIGINT", 64),
		g.float("FLOAT", 9), g.float("DOUBLE", 17), g.decimal(), g.decimal(),
		{"STRING", g.text},
		{"STRING", func() string { return fmt.Sprintf("X'%x'", g.Uint64()|1<<63) }},
		{"BINARY", func() string { return g.pick(g.text(), fmt.Sprintf("X'%x'", g.Uint64()|1<<63)) }},
		{"DATE", g.micros},
		{"TIMESTAMP", g.micros},
		{"TIMESTAMP_NTZ", g.micros},
		{"TIME(6)", func() string {
			return fmt.Sprintf("'%d:%d:%d.%s'", g.IntN(24), g.IntN(60), g.IntN(60), g.digits(1+g.IntN(6)))
		}},
		{"INTERVAL YEAR TO MONTH", func() string { return fmt.Sprintf("'%s%d-%d'", g.pick("", "-"), g.IntN(3000), g.IntN(12)) }},
		{"INTERVAL DAY TO SECOND", func() string { return fmt.Sprintf("'%s%d 1:2:3.%s'", g.pick("", "-"), g.IntN(3000), g.digits(3)) }},
		{"VOID", func() string { return "NULL" }},
	}
}

// nested returns a type with exactly depth levels of nesting on its deepest path.
func (g generator) nested(depth int) sqlType {
	if depth == 0 {
		scalars := g.scalars()
		return scalars[g.IntN(len(scalars))]
	}
	inner := g.nested(depth - 1)
	repeat := func(part func(i int) string) string {
		parts := make([]string, g.IntN(4))
		for i := range parts {
			parts[i] = part(i)
		}
		return strings.Join(parts, ",")
	}
	switch g.IntN(3) {
	case 0:
		return sqlType{"ARRAY<" + inner.name + ">", func() string {
			return "array(" + repeat(func(int) string { return g.value(inner) }) + ")"
		}}
	case 1:
		return sqlType{"MAP<STRING," + inner.name + ">", func() string {
			return "map(" + repeat(func(i int) string { return fmt.Sprintf("%s || %d,%s", g.text(), i, g.value(inner)) }) + ")"
		}}
	}
	other := g.nested(g.IntN(depth))
	return sqlType{"STRUCT<`é \"`:" + inner.name + ",b:" + other.name + ">", func() string {
		return "struct(" + g.value(inner) + "," + g.value(other) + ")"
	}}
}

func (g generator) value(t sqlType) string {
	if g.IntN(6) == 0 {
		return "CAST(NULL AS " + t.name + ")"
	}
	return "CAST(" + t.value() + " AS " + t.name + ")"
}

// query selects rows of generated values, in the order of a first column that numbers them.
func (g generator) query(types []sqlType, rows int) string {
	tuples := make([]string, rows)
	for i := range tuples {
		values := []string{fmt.Sprint(i)}
		for _, t := range types {
			values = append(values, g.value(t))
		}
		tuples[i] = "(" + strings.Join(values, ",") + ")"
	}
	return "SELECT * FROM VALUES " + strings.Join(tuples, ",") + " ORDER BY col1"
}
