// Package sqltext reads Spark SQL as far as its quotes and comments, to split scripts and to remove
// literals. It has no grammar, accepts any text, and decides nothing about what may run.
package sqltext

import (
	"iter"
	"strings"
)

type kind int

const (
	blank kind = iota // white space or a comment
	word              // a keyword or a name, quoted or not
	literal
	symbol
)

type token struct {
	kind kind
	text string
}

func (t token) is(keywords ...string) bool {
	for _, keyword := range keywords {
		if strings.EqualFold(t.text, keyword) {
			return true
		}
	}
	return false
}

// tokens yields all of sql. A quote or comment that is not closed runs to the end.
func tokens(sql string) iter.Seq[token] {
	return func(yield func(token) bool) {
		for sql != "" {
			kind, n := next(sql)
			if !yield(token{kind, sql[:n]}) {
				return
			}
			sql = sql[n:]
		}
	}
}

func next(s string) (kind, int) {
	switch c := s[0]; {
	case c <= ' ':
		return blank, 1
	case strings.HasPrefix(s, "--"):
		return blank, lineComment(s)
	case strings.HasPrefix(s, "/*"):
		return blank, blockComment(s)
	case c == '\'' || c == '"':
		return literal, quoted(s, true)
	case (c == 'r' || c == 'R') && len(s) > 1 && (s[1] == '\'' || s[1] == '"'):
		return literal, 1 + quoted(s[1:], false)
	case c == '`':
		return word, quoted(s, false)
	case isDigit(c):
		return literal, span(s, func(c byte) bool { return inWord(c) || c == '.' })
	case inWord(c):
		return word, span(s, inWord)
	}
	return symbol, 1
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func inWord(c byte) bool {
	return isDigit(c) || c == '_' || c >= 0x80 || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func span(s string, in func(byte) bool) (n int) {
	for n < len(s) && in(s[n]) {
		n++
	}
	return n
}

func quoted(s string, escapes bool) int {
	for i := 1; i < len(s); i++ {
		if s[i] == s[0] {
			return i + 1
		} else if escapes && s[i] == '\\' {
			i++
		}
	}
	return len(s)
}

// lineComment goes on past a line that ends in a backslash, as Spark's does.
func lineComment(s string) int {
	for i := 2; i < len(s); i++ {
		if s[i] == '\r' || s[i] == '\n' && s[i-1] != '\\' {
			return i
		}
	}
	return len(s)
}

func blockComment(s string) int {
	depth := 0
	for i := 0; i+1 < len(s); i++ {
		switch s[i : i+2] {
		case "/*":
			depth, i = depth+1, i+1
		case "*/":
			if depth, i = depth-1, i+1; depth == 0 {
				return i + 1
			}
		}
	}
	return len(s)
}
