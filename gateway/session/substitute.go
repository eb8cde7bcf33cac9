package session

import (
	"fmt"
	"regexp"
	"strings"
)

// maxExpansion is how much longer substitution may make a statement.
const maxExpansion = 16 << 20

// reference leaves out Spark's env: and system:, which would read the engine's environment.
var reference = regexp.MustCompile(`\$\{(?:(?:hivevar|hiveconf|sparkconf|spark):)?([^\s{}$:]+)\}`)

// substitute replaces each ${name} with its value in the first scope that has one. A value is not
// searched again, and an unknown name stays as it was written.
func substitute(sql string, scopes ...map[string]string) (string, error) {
	if !strings.Contains(sql, "${") {
		return sql, nil
	}
	var out strings.Builder
	done := 0
	for _, at := range reference.FindAllStringSubmatchIndex(sql, -1) {
		value, ok := lookup(sql[at[2]:at[3]], scopes...)
		if !ok {
			continue
		}
		out.WriteString(sql[done:at[0]])
		out.WriteString(value)
		if done = at[1]; out.Len() > len(sql)+maxExpansion {
			return "", fmt.Errorf("variables add more than %d MiB to the statement", maxExpansion>>20)
		}
	}
	return out.String() + sql[done:], nil
}

func lookup(name string, scopes ...map[string]string) (string, bool) {
	for _, scope := range scopes {
		if value, ok := scope[name]; ok {
			return value, true
		}
	}
	return "", false
}
