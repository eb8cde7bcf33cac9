package text

import "unicode/utf8"

// appendUTF8 appends s as Java decodes it: each malformed sequence becomes one U+FFFD. Spark's
// strings may hold any bytes, and Python's clients fail on a whole batch that is not UTF-8.
func appendUTF8(dst []byte, s string) []byte {
	if utf8.ValidString(s) {
		return append(dst, s...)
	}
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			size = malformedLength(s)
		}
		dst, s = utf8.AppendRune(dst, r), s[size:]
	}
	return dst
}

// malformedLength measures the malformed sequence that s starts with: the longest start of a
// character, or an encoded surrogate.
func malformedLength(s string) int {
	n := 1
	if s[0] == 0xED {
		for n < min(3, len(s)) && !utf8.RuneStart(s[n]) {
			n++
		}
		return n
	}
	for n < len(s) && !utf8.FullRuneInString(s[:n+1]) {
		n++
	}
	return n
}
