package policy

import (
	"cmp"
	"slices"
	"strings"
)

const hiddenSecret = "(secret)"

// Scrub hides the launch's secrets in text that came from its engine. Spark quotes a value that it rejects.
func (l Launch) Scrub(text string) string {
	values := slices.Clone(l.hidden)
	for key := range l.secrets {
		values = append(values, l.Conf[key])
	}
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	// The longest goes first, since one secret may hold another.
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, hiddenSecret)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
