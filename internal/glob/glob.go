// Package glob matches names against patterns in which * is the only special character.
package glob

import "strings"

// Pattern is the literal text around the wildcards of a pattern. Because it is split already, text
// that is substituted into its parts stays literal.
type Pattern []string

// New splits a pattern.
func New(pattern string) Pattern { return strings.Split(pattern, "*") }

// Literal reports whether the pattern has no wildcard.
func (p Pattern) Literal() bool { return len(p) == 1 }

// Match reports whether the whole of s fits the pattern. It never backtracks.
func (p Pattern) Match(s string) bool {
	if p.Literal() {
		return s == p[0]
	}
	s, ok := strings.CutPrefix(s, p[0])
	for _, part := range p[1 : len(p)-1] {
		if !ok {
			return false
		}
		_, s, ok = strings.Cut(s, part)
	}
	return ok && strings.HasSuffix(s, p[len(p)-1])
}

// Set is a list of alternative patterns.
type Set []Pattern

// NewSet splits each pattern. The set is nil only if the list is.
func NewSet(patterns ...string) Set {
	if patterns == nil {
		return nil
	}
	set := make(Set, len(patterns))
	for i, pattern := range patterns {
		set[i] = New(pattern)
	}
	return set
}

// Match reports whether s fits any of the patterns.
func (set Set) Match(s string) bool {
	for _, p := range set {
		if p.Match(s) {
			return true
		}
	}
	return false
}

// First returns the name that fits the earliest pattern; among several, the earliest name.
func (set Set) First(names []string) (string, bool) {
	for _, p := range set {
		for _, name := range names {
			if p.Match(name) {
				return name, true
			}
		}
	}
	return "", false
}
