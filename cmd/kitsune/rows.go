package main

import (
	"bufio"
	"bytes"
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

var infinities = strings.NewReplacer("+Inf", "Infinity", "-Inf", "-Infinity")

func text(value any) string {
	switch v := value.(type) {
	case nil:
		return "NULL"
	case string:
		return v
	case int64:
		return strconv.FormatInt(v, 10)
	case bool:
		return strconv.FormatBool(v)
	case []byte:
		return hex.EncodeToString(v)
	case float64:
		if math.Abs(v) >= 1 && math.Abs(v) < 1e15 {
			return strconv.FormatFloat(v, 'f', -1, 64)
		}
		return infinities.Replace(fmt.Sprint(v))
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

var number = regexp.MustCompile(`^[-+]?[0-9.]+([eE][-+]?[0-9]+)?$`)

// isFormula reports whether a spreadsheet might run the text.
func isFormula(cell string) bool {
	startsWith := func(s, these string) bool { return s != "" && strings.IndexByte(these, s[0]) >= 0 }
	return startsWith(cell, "\t\r") || startsWith(strings.TrimLeft(cell, " \t\n\f\r"), "-+=@") && !number.MatchString(cell)
}

// writeCSV leaves NULL empty and quotes the empty string, which encoding/csv cannot tell apart.
func writeCSV(w *bufio.Writer, rows [][]any, defuse bool) error {
	var line []byte
	for _, row := range rows {
		line = line[:0]
		for i, value := range row {
			if i > 0 {
				line = append(line, ',')
			}
			if value == nil {
				continue
			}
			cell := text(value)
			if _, isText := value.(string); isText && defuse && isFormula(cell) {
				cell = "'" + cell
			}
			if cell == "" || strings.ContainsAny(cell, "\",\r\n") {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			line = append(line, cell...)
		}
		line = append(line, '\n')
		_, _ = w.Write(line) // Flush reports a failure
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
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	for _, row := range rows {
		line.Reset()
		line.WriteByte('{')
		for i, value := range row {
			if _, binary := value.([]byte); binary {
				value = text(value)
			}
			line.WriteString(keys[i])
			line.WriteByte(':')
			if encoder.Encode(value) != nil { // JSON has no NaN or infinity
				line.WriteString(strconv.Quote(text(value)) + "\n")
			}
			line.Bytes()[line.Len()-1] = ',' // in place of the encoder's newline
		}
		_, _ = w.Write(append(bytes.TrimSuffix(line.Bytes(), []byte(",")), "}\n"...)) // Flush reports a failure
	}
	return w.Flush()
}
