package policy

import (
	"cmp"
	"slices"
	"strings"
)

const hiddenSecret = "(secret)"

// Scrub hides the launch's secrets in text that came from its engine. Spark quotes a value that it rejects.
func (l Launch) Scrub(text string) string {
	var values []string
	for key := range l.secrets {
		if value := l.Conf[key]; value != "" {
			values = append(values, value)
		}
	}
	// The longest goes first, since one secret may hold another.
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	var pairs []string
	for _, value := range values {
		pairs = append(pairs, value, hiddenSecret)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
