package sqltext

import "strings"

// Split cuts text into statements at its semicolons, and leaves out those that hold only comments.
// A BEGIN ... END script is one statement.
func Split(text string) (statements []string) {
	text = strings.TrimPrefix(text, "\ufeff")
	var previous token
	start, at, seen, depth, script := 0, 0, 0, 0, false
	for t := range tokens(text) {
		at += len(t.text)
		switch {
		case t.kind == blank:
			continue
		case t.is(";") && depth <= 0:
			if seen > 0 {
				statements = append(statements, strings.TrimSpace(text[start:at-1]))
			}
			start, seen, depth, script, previous = at, 0, 0, false, t
			continue
		case previous.is("."): // a field, whatever its name
		case t.is("BEGIN") && (seen == 0 || depth > 0 || seen == 2 && previous.is(":")):
			depth, script = depth+1, true
		case depth > 0 && t.is("CASE") && !previous.is("END"):
			depth++
		case depth > 0 && t.is("END"):
			depth--
		case script && previous.is("END") && t.is("IF", "WHILE", "LOOP", "REPEAT", "FOR"):
			depth++ // that END closed something that was not counted
		}
		previous = t
		seen++
	}
	if seen > 0 {
		statements = append(statements, strings.TrimSpace(text[start:]))
	}
	return statements
}
