package policy

import (
	"crypto/sha256"
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
)

// subject is a session as rules see it.
type subject struct {
	user, authenticated string
	groups              []string
	address             netip.Addr
	cluster, profile    string
	pool                string // empty until a policy has chosen it
	bucket              int    // 0 to 99, for percent
}

// bucket must never change between versions, or an upgrade would move users between canary and
// stable. It ignores the rule, so that rules with the same percent pick the same users.
func bucket(user string) int {
	sum := sha256.Sum256([]byte(user))
	return int(binary.BigEndian.Uint32(sum[:]) % 100)
}

// matcher is a compiled api.Match, with the same reading of nil and empty lists.
type matcher struct {
	users, groups, authenticated glob.Set
	networks                     []netip.Prefix
	clusters, profiles, pools    glob.Set
	percent                      int
}

func newMatcher(m *api.Match) matcher {
	if m == nil {
		m = &api.Match{}
	}
	compiled := matcher{
		users: glob.NewSet(m.Users...), groups: glob.NewSet(m.Groups...), authenticated: glob.NewSet(m.AuthenticatedUsers...),
		clusters: glob.NewSet(m.RequestedClusters...), profiles: glob.NewSet(m.Profiles...), pools: glob.NewSet(m.Pools...),
		percent: valueOr(m.Percent, 100),
	}
	if m.ClientCIDRs != nil {
		compiled.networks = []netip.Prefix{}
	}
	for _, cidr := range m.ClientCIDRs {
		if network, err := api.ParseNetwork(cidr); err == nil {
			compiled.networks = append(compiled.networks, network)
		}
	}
	return compiled
}

// field names a part of a match.
type field int

const (
	fieldNone field = iota
	fieldWho
	fieldAuthenticated
	fieldNetworks
	fieldClusters
	fieldProfiles
	fieldPools
	fieldPercent
)

// miss returns the first field that rules the subject out, or fieldNone if it matches.
func (m *matcher) miss(s *subject) field {
	switch {
	case m.namesWho() && !m.users.Match(s.user) && !slices.ContainsFunc(s.groups, m.groups.Match):
		return fieldWho
	case m.authenticated != nil && !m.authenticated.Match(s.authenticated):
		return fieldAuthenticated
	case m.networks != nil && !slices.ContainsFunc(m.networks, func(n netip.Prefix) bool { return n.Contains(s.address) }):
		return fieldNetworks
	case m.clusters != nil && !m.clusters.Match(s.cluster):
		return fieldClusters
	case m.profiles != nil && !m.profiles.Match(s.profile):
		return fieldProfiles
	case m.pools != nil && !m.pools.Match(s.pool):
		return fieldPools
	case s.bucket >= m.percent:
		return fieldPercent
	}
	return fieldNone
}

func (m *matcher) namesWho() bool { return m.users != nil || m.groups != nil }

// rule is what policies, mappings, allowlists and impersonation rules have in common.
type rule struct {
	ref      api.Ref
	priority *int
	match    matcher
	broken   error // refuses the sessions that reach the rule
}

func newRule(r api.Resource, priority *int, m *api.Match) rule {
	return rule{ref: r.Ref(), priority: priority, match: newMatcher(m), broken: misconfigured(r.Ref(), r.Validate())}
}

func (r *rule) common() *rule { return r }

func valueOr[T any](p *T, omitted T) T {
	if p == nil {
		return omitted
	}
	return *p
}
