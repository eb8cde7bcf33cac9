package policy

import (
	"cmp"
	"slices"
	"strings"
)

const (
	hiddenSecret       = "(secret)"
	shortestSecretLine = 8
)

// Secrets returns the values that must not be shown, in the order in which to hide them.
func (l Launch) Secrets() []string {
	values := slices.Clone(l.hidden)
	for key := range l.secrets {
		values = append(values, l.Conf[key])
	}
	// Logs are read a line at a time, so each line of a key or a JSON file is a secret too.
	for _, value := range values {
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); line != value && len(line) >= shortestSecretLine {
				values = append(values, line)
			}
		}
	}
	values = slices.DeleteFunc(values, func(value string) bool { return value == "" })
	// The longest goes first, since one secret may hold another.
	slices.SortFunc(values, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return values
}

// Scrub hides the launch's secrets in text that came from its engine. Spark quotes a value that it rejects.
func (l Launch) Scrub(text string) string { return Scrub(text, l.Secrets()) }

// Scrub hides what Launch.Secrets once returned.
func Scrub(text string, secrets []string) string {
	var pairs []string
	for _, value := range secrets {
		pairs = append(pairs, value, hiddenSecret)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}
