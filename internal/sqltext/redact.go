package sqltext

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// MaxText is the most bytes of a statement that Redact returns, before its ellipsis.
const MaxText = 16 << 10

// Redact puts ? for each string, number and value of a SET, drops comments and folds white space.
// The hash is of all the redacted text, so it groups statements and betrays no literal.
func Redact(sql string) (text, hash string) {
	var out []byte
	var previous token
	gap, first, setting, script, inValue := false, true, false, false, false
	for t := range tokens(sql) {
		if t.kind == blank {
			gap = len(out) > 0
			continue
		}
		if inValue && (!script || !t.is(";")) {
			continue
		}
		if gap {
			out = append(out, ' ')
		}
		if t.kind == literal {
			out = append(out, '?')
		} else {
			out = append(out, t.text...)
		}
		switch {
		case t.is(";"):
			setting, inValue = false, false
		case t.is("SET") && (first || previous.is(";", "BEGIN", "THEN", "ELSE", "DO", "LOOP", "REPEAT")):
			setting, script = true, !first
		case setting && t.is("="):
			// A setting's value needs no quotes.
			out, inValue = append(out, '?'), true
		}
		previous, gap, first = t, false, false
	}
	sum := sha256.Sum256(out)
	if len(out) > MaxText {
		out = append(out[:MaxText], "…"...)
	}
	return strings.ToValidUTF8(string(out), "\uFFFD"), hex.EncodeToString(sum[:8])
}
