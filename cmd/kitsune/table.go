package main

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
)

// table lines cells up in columns. What it has been given is written at Flush.
type table struct{ *tabwriter.Writer }

func newTable(w io.Writer) table { return table{tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)} }

func (t table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = printable(fmt.Sprint(cell))
	}
	_, _ = fmt.Fprintln(t, strings.Join(texts, "\t")) // Flush reports a failure
}

// list prints items as JSON, or as a table whose header is given as one string.
func list[T any](c call, items []T, header string, cells func(T) []any) error {
	return c.show(items, func() error {
		t := newTable(c.out)
		_, _ = fmt.Fprintln(t, strings.ReplaceAll(header, " ", "\t"))
		for _, item := range items {
			row := cells(item)
			for i := range row {
				row[i] = cmp.Or(fmt.Sprint(row[i]), "-")
			}
			t.row(row...)
		}
		return t.Flush()
	})
}

// printable spells out what would move a terminal's cursor, start a line or reorder one.
func printable(s string) string {
	var out strings.Builder
	for _, r := range s {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// printableLines is printable for text whose lines and tabs are its own.
func printableLines(s string) string {
	var out strings.Builder
	for part := range strings.SplitAfterSeq(strings.ReplaceAll(s, "\t", "    "), "\n") {
		line, ended := strings.CutSuffix(part, "\n")
		if out.WriteString(printable(line)); ended {
			out.WriteByte('\n')
		}
	}
	return out.String()
}

func clip(s string, most int) string {
	if runes := []rune(s); len(runes) > most {
		return string(runes[:most-1]) + "…"
	}
	return s
}

func since(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }
