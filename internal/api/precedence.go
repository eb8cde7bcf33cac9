package api

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
)

var defaultPriority = WithDefaults(SharePolicy{}).Priority

// CompareOrder orders two rules as they are tried: lowest priority first, ties by name.
func CompareOrder(aPriority *int, aName string, bPriority *int, bName string) int {
	return cmp.Or(cmp.Compare(*cmp.Or(aPriority, defaultPriority), *cmp.Or(bPriority, defaultPriority)), cmp.Compare(aName, bName))
}

// rule is what the resources that are tried in order have in common.
type rule struct {
	ref      Ref
	priority int
	match    Match
}

func ruleOf(r Resource) (rule, bool) {
	build := func(priority *int, match *Match) (rule, bool) {
		return rule{r.Ref(), *cmp.Or(priority, defaultPriority), *cmp.Or(match, &Match{})}, true
	}
	switch r := r.(type) {
	case SharePolicy:
		return build(r.Priority, r.Match)
	case QueueMapping:
		return build(r.Priority, r.Match)
	case ConfigAllowlist:
		return build(r.Priority, r.Match)
	}
	return rule{}, false
}

// Conflicts warns where r and another rule of its kind get in each other's way: one can never
// match, or both match the same sessions and only their names decide. It reports what the rules
// themselves prove, and does not guess that two different groups have a member in common.
func Conflicts(r Resource, others []Resource) Problems {
	mine, ok := ruleOf(r)
	if !ok {
		return nil
	}
	c := checker{found: new(Problems), resource: mine.ref}
	for _, other := range others {
		theirs, _ := ruleOf(other)
		if theirs.ref.Kind != mine.ref.Kind || theirs.ref == mine.ref || !mine.match.overlaps(theirs.match) {
			continue
		}
		subject, contested := contest(r, other)
		if !contested {
			continue
		}
		first, second := mine, theirs
		if CompareOrder(&mine.priority, mine.ref.Name, &theirs.priority, theirs.ref.Name) > 0 {
			first, second = theirs, mine
		}
		switch {
		case first.match.covers(second.match):
			c.at("priority").warnf("%s (priority %d) can never match%s: %s (priority %d) comes first and matches all of its sessions",
				second.ref, second.priority, subject, first.ref, first.priority)
		case first.priority == second.priority:
			c.at("priority").warnf("%s and %s overlap%s at priority %d, so %q wins only by its name; give them different priorities",
				first.ref, second.ref, subject, first.priority, first.ref.Name)
		}
	}
	return c.done()
}

// contest says what two rules of one kind compete for. Allowlists add up, except in the keys that
// both name with different rules.
func contest(a, b Resource) (subject string, contested bool) {
	mine, isAllowlist := a.(ConfigAllowlist)
	theirs, _ := b.(ConfigAllowlist)
	if !isAllowlist {
		return "", true
	}
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(mine.Settings)), func(key string) bool {
		their, named := theirs.Settings[key]
		return !named || reflect.DeepEqual(their, mine.Settings[key])
	})
	return fmt.Sprintf(" for %q", keys), len(keys) > 0
}

// covered reports whether one of the patterns matches every name that pattern does. A wildcard in
// pattern is then matched by a wildcard, since it equals no literal character.
func covered(patterns []string, pattern string) bool {
	return slices.ContainsFunc(patterns, func(p string) bool { return p == pattern || strings.Contains(p, "*") && glob.New(p).Match(pattern) })
}

func networkCovered(networks []string, network string) bool {
	inner, err := ParseNetwork(network)
	return err == nil && slices.ContainsFunc(networks, func(n string) bool {
		outer, _ := ParseNetwork(n)
		return outer.Bits() <= inner.Bits() && outer.Contains(inner.Addr())
	})
}

// dimension is one list of a Match, with its test of whether a list takes in an element.
type dimension struct {
	list    []string
	takesIn func(list []string, element string) bool
}

func (d dimension) takesInAll(other dimension) bool {
	return !slices.ContainsFunc(other.list, func(e string) bool { return !d.takesIn(d.list, e) })
}

func (d dimension) meets(other dimension) bool {
	return slices.ContainsFunc(other.list, func(e string) bool { return d.takesIn(d.list, e) }) ||
		slices.ContainsFunc(d.list, func(e string) bool { return d.takesIn(other.list, e) })
}

func (m Match) who() (users, groups dimension) {
	return dimension{m.Users, covered}, dimension{m.Groups, covered}
}

func (m Match) anyone() bool {
	return m.Users == nil && m.Groups == nil || slices.Contains(m.Users, "*")
}

func (m Match) narrowers() [5]dimension {
	return [...]dimension{
		{m.AuthenticatedUsers, covered},
		{m.ClientCIDRs, networkCovered},
		{m.RequestedClusters, covered},
		{m.Profiles, covered},
		{m.Pools, covered},
	}
}

func (m Match) nobody() bool {
	narrowers := m.narrowers()
	return !m.anyone() && len(m.Users)+len(m.Groups) == 0 || m.Percent != nil && *m.Percent == 0 ||
		slices.ContainsFunc(narrowers[:], func(d dimension) bool { return d.list != nil && len(d.list) == 0 })
}

// covers reports whether m is sure to match every session that other does.
func (m Match) covers(other Match) bool {
	theirs := other.narrowers()
	for i, mine := range m.narrowers() {
		if mine.list != nil && (theirs[i].list == nil || !mine.takesInAll(theirs[i])) {
			return false
		}
	}
	users, groups := m.who()
	theirUsers, theirGroups := other.who()
	return (m.Percent == nil || *m.Percent == 100) &&
		(m.anyone() || !other.anyone() && users.takesInAll(theirUsers) && groups.takesInAll(theirGroups))
}

// overlaps reports whether both name some of the same sessions.
func (m Match) overlaps(other Match) bool {
	users, groups := m.who()
	theirUsers, theirGroups := other.who()
	if !m.anyone() && !other.anyone() && !users.meets(theirUsers) && !groups.meets(theirGroups) {
		return false
	}
	theirs := other.narrowers()
	for i, mine := range m.narrowers() {
		if mine.list != nil && theirs[i].list != nil && !mine.meets(theirs[i]) {
			return false
		}
	}
	return !m.nobody() && !other.nobody()
}
