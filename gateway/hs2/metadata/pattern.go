package metadata

import (
	"regexp"
	"strings"
)

const everything = "(?s).*"

// expression translates a search pattern to a regular expression that Go and Java read alike, to be
// matched against a whole name. A missing pattern matches every name. Beside JDBC's % and _ with
// their \ escape, clients written for Hive send *, .* and alternatives joined by |.
func expression(pattern *string) string {
	if pattern == nil {
		return everything
	}
	var b strings.Builder
	b.WriteString("(?is)")
	for rest := []rune(*pattern); len(rest) > 0; rest = rest[1:] {
		switch r := rest[0]; {
		case r == '\\' && len(rest) > 1:
			rest = rest[1:]
			b.WriteString(regexp.QuoteMeta(string(rest[0])))
		case r == '.' && len(rest) > 1 && rest[1] == '*': // the star says it all
		case r == '%' || r == '*':
			b.WriteString(".*")
		case r == '_':
			b.WriteByte('.')
		case r == '|':
			b.WriteByte('|')
		default:
			b.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return b.String()
}

// schemaExpression takes an empty pattern for a missing one, as Thrift Server does for schemas.
func schemaExpression(pattern string) string {
	if pattern == "" {
		return everything
	}
	return expression(&pattern)
}
