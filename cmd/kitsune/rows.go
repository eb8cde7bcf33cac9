package main

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
)

// formatter prints one batch of a result, so that a result of any size takes little memory.
type formatter func(columns []hs2client.Column, rows [][]any, first bool) error

func (f *sqlFlags) formatter(w *bufio.Writer) (formatter, error) {
	switch name := strings.ToLower(f.format); {
	case f.json || name == "json":
		return func(columns []hs2client.Column, rows [][]any, _ bool) error { return writeJSON(w, columns, rows) }, nil
	case name == "csv":
		return withHeader(func(rows [][]any) error { return writeCSV(w, rows, !f.rawCSV) }), nil
	case name == "table":
		return withHeader(func(rows [][]any) error { return writeTable(w, rows) }), nil
	}
	return nil, fmt.Errorf("--format %q is not table, csv or json", f.format)
}

func withHeader(write func([][]any) error) formatter {
	return func(columns []hs2client.Column, rows [][]any, first bool) error {
		if first {
			header := make([]any, len(columns))
			for i, c := range columns {
				header[i] = c.Name
			}
			rows = append([][]any{header}, rows...)
		}
		return write(rows)
	}
}

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case []byte:
		return hex.EncodeToString(v)
	case float64:
		if math.Abs(v) >= 1 && math.Abs(v) < 1e15 {
			return strconv.FormatFloat(v, 'f', -1, 64)
		}
		return strings.NewReplacer("+Inf", "Infinity", "-Inf", "-Infinity").Replace(fmt.Sprint(v))
	}
	return fmt.Sprint(value)
}

func writeTable(w *bufio.Writer, rows [][]any) error {
	t := newTable(w)
	for _, row := range rows {
		for i := range row {
			row[i] = text(row[i])
		}
		t.row(row...)
	}
	if err := t.Flush(); err != nil {
		return err
	}
	return w.Flush()
}

var (
	formula = regexp.MustCompile(`^(\s*[-+=@]|[\t\r])`)
	number  = regexp.MustCompile(`^[-+]?[0-9.]+([eE][-+]?[0-9]+)?$`)
)

// writeCSV leaves NULL empty and quotes the empty string, which encoding/csv cannot tell apart.
func writeCSV(w *bufio.Writer, rows [][]any, defuse bool) error {
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, value := range row {
			if value == nil {
				continue
			}
			cell := text(value)
			if _, isText := value.(string); isText && defuse && formula.MatchString(cell) && !number.MatchString(cell) {
				cell = "'" + cell
			}
			if cell == "" || strings.ContainsAny(cell, "\",\r\n") {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			cells[i] = cell
		}
		_, _ = fmt.Fprintln(w, strings.Join(cells, ",")) // Flush reports a failure
	}
	return w.Flush()
}

// keysOf names each column in JSON. A repeat of a is a_2, or the next such name that no column has.
func keysOf(columns []hs2client.Column) []string {
	named, repeats := map[string]bool{}, map[string]int{}
	for _, c := range columns {
		named[c.Name] = true
	}
	keys := make([]string, len(columns))
	for i, c := range columns {
		key := c.Name
		for repeats[c.Name]++; repeats[c.Name] > 1; repeats[c.Name]++ {
			if key = fmt.Sprintf("%s_%d", c.Name, repeats[c.Name]); !named[key] {
				break
			}
		}
		quoted, _ := json.Marshal(key)
		keys[i] = string(quoted)
	}
	return keys
}

// writeJSON keeps the columns' order.
func writeJSON(w *bufio.Writer, columns []hs2client.Column, rows [][]any) error {
	keys := keysOf(columns)
	for _, row := range rows {
		fields := make([]string, len(row))
		for i, value := range row {
			if _, binary := value.([]byte); binary {
				value = text(value)
			}
			encoded, err := json.Marshal(value)
			if err != nil { // JSON has no NaN or infinity
				encoded = strconv.AppendQuote(nil, text(value))
			}
			fields[i] = keys[i] + ":" + string(encoded)
		}
		_, _ = fmt.Fprintf(w, "{%s}\n", strings.Join(fields, ",")) // Flush reports a failure
	}
	return w.Flush()
}
