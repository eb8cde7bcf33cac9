// Package textfile reads small files as editors write them: with or without a byte order mark, and
// with either kind of line end. It knows nothing of what the lines mean.
package textfile

import (
	"iter"
	"strings"
)

func text(content []byte) string { return strings.TrimPrefix(string(content), "\ufeff") }

// Password is a file's one line. Its spaces count.
func Password(content []byte) string { return strings.TrimRight(text(content), "\r\n") }

// Lines yields each line that is neither blank nor a # comment, trimmed, after its number.
func Lines(content []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text(content)) {
			number++
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !yield(number, line) {
				return
			}
		}
	}
}
