package policy

import (
	"net/netip"
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
)

// index holds rules in the order in which they are tried. Each is filed under one field of its
// match, so that a lookup tests only the rules that this field leaves possible.
type index[R interface{ common() *rule }] struct {
	rules []R

	// Everything below holds ascending positions in rules.
	users, groups, authenticated, clusters, profiles, pools nameIndex
	networks                                                map[netip.Prefix][]int
	networkBits                                             []int
	unfiled                                                 []int
}

func newIndex[R interface{ common() *rule }](rules []R) *index[R] {
	slices.SortFunc(rules, func(a, b R) int {
		x, y := a.common(), b.common()
		return api.CompareOrder(x.priority, x.ref.Name, y.priority, y.ref.Name)
	})
	x := &index[R]{rules: rules, networks: map[netip.Prefix][]int{}}
	for i, r := range rules {
		switch m := &r.common().match; {
		case m.namesWho() && !slices.ContainsFunc(m.users, unanchored):
			x.users.add(m.users, i)
			x.groups.add(m.groups, i)
		case m.authenticated != nil:
			x.authenticated.add(m.authenticated, i)
		case m.networks != nil:
			for _, network := range m.networks {
				x.networks[network] = append(x.networks[network], i)
				x.networkBits = include(x.networkBits, network.Bits())
			}
		case m.clusters != nil:
			x.clusters.add(m.clusters, i)
		case m.profiles != nil:
			x.profiles.add(m.profiles, i)
		case m.pools != nil:
			x.pools.add(m.pools, i)
		default:
			x.unfiled = append(x.unfiled, i)
		}
	}
	return x
}

func unanchored(p glob.Pattern) bool { return p[0] == "" && p[len(p)-1] == "" }

// candidates visits lists that together hold every rule that can match s.
func (x *index[R]) candidates(s *subject, visit func([]int)) {
	x.users.find(s.user, visit)
	for _, group := range s.groups {
		x.groups.find(group, visit)
	}
	x.authenticated.find(s.authenticated, visit)
	for _, bits := range x.networkBits {
		if network, err := s.address.Prefix(bits); err == nil {
			visit(x.networks[network])
		}
	}
	x.clusters.find(s.cluster, visit)
	x.profiles.find(s.profile, visit)
	x.pools.find(s.pool, visit)
	visit(x.unfiled)
}

// first returns the first rule that matches s.
func (x *index[R]) first(s *subject) (r R, ok bool) {
	best := len(x.rules)
	x.candidates(s, func(list []int) {
		for _, i := range list {
			if i >= best || x.rules[i].common().match.miss(s) == fieldNone {
				best = min(best, i)
				return
			}
		}
	})
	if best == len(x.rules) {
		return r, false
	}
	return x.rules[best], true
}

// all returns the rules that match s, in order.
func (x *index[R]) all(s *subject) []R {
	var found []int
	x.candidates(s, func(list []int) { found = append(found, list...) })
	slices.Sort(found)
	var rules []R
	for _, i := range slices.Compact(found) {
		if x.rules[i].common().match.miss(s) == fieldNone {
			rules = append(rules, x.rules[i])
		}
	}
	return rules
}

// nameIndex files a pattern under its whole text, or else under the longer of its literal ends.
type nameIndex struct {
	lists                        map[nameKey][]int
	prefixLengths, suffixLengths []int
}

type nameKey struct {
	text           string
	prefix, suffix bool
}

func (n *nameIndex) add(patterns glob.Set, position int) {
	if n.lists == nil {
		n.lists = map[nameKey][]int{}
	}
	for _, p := range patterns {
		key := nameKey{text: p[0]}
		switch last := p[len(p)-1]; {
		case p.Literal():
		case len(last) > len(p[0]):
			key = nameKey{text: last, suffix: true}
			n.suffixLengths = include(n.suffixLengths, len(last))
		default:
			key.prefix = true
			n.prefixLengths = include(n.prefixLengths, len(p[0]))
		}
		n.lists[key] = append(n.lists[key], position)
	}
}

func (n *nameIndex) find(name string, visit func([]int)) {
	visit(n.lists[nameKey{text: name}])
	for _, length := range n.prefixLengths {
		if length <= len(name) {
			visit(n.lists[nameKey{text: name[:length], prefix: true}])
		}
	}
	for _, length := range n.suffixLengths {
		if length <= len(name) {
			visit(n.lists[nameKey{text: name[len(name)-length:], suffix: true}])
		}
	}
}

func include(set []int, n int) []int {
	if slices.Contains(set, n) {
		return set
	}
	return append(set, n)
}
