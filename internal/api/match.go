package api

import (
	"fmt"
	"net/netip"
	"strings"
)

// Match selects sessions. A nil list does not narrow, and an empty one matches nobody.
type Match struct {
	Users              []string `json:"users,omitzero" doc:"Effective user names; * is a wildcard. A session needs one of users or groups."`
	Groups             []string `json:"groups,omitzero" doc:"Groups of the effective user; * is a wildcard. The first one that the user is in becomes the session's group."`
	AuthenticatedUsers []string `json:"authenticated_users,omitzero" doc:"Users who logged in, which differs from the effective user under impersonation; * is a wildcard."`
	ClientCIDRs        []string `json:"client_cidrs,omitzero" doc:"Client networks or single addresses, such as 10.0.0.0/8."`
	RequestedClusters  []string `json:"requested_clusters,omitzero" doc:"Values of kyuubi.session.cluster in the client's URL."`
	Profiles           []string `json:"profiles,omitzero" doc:"Values of kyuubi.session.conf.profile in the client's URL."`
	Percent            *int     `json:"percent,omitzero" doc:"Share of users, from 0 to 100. The choice is stable, and raising the share only adds users."`
	Pools              []string `json:"pools,omitzero" doc:"Pools that the session was placed in. For queue mappings and allowlists only."`
}

// ParseNetwork reads an element of client_cidrs: a CIDR block or a single address. IPv4 that is
// spelled as IPv6 comes back as IPv4.
func ParseNetwork(s string) (netip.Prefix, error) {
	s = strings.TrimSpace(s)
	network, err := netip.ParsePrefix(s)
	if err != nil {
		addr, err := netip.ParseAddr(s)
		if err != nil {
			return netip.Prefix{}, fmt.Errorf("%q is not a network: write a CIDR block such as 10.0.0.0/8, or one address", s)
		}
		network = netip.PrefixFrom(addr, addr.BitLen())
	}
	const mappedBits = 96
	if network.Addr().Is4In6() && network.Bits() >= mappedBits {
		network = netip.PrefixFrom(network.Addr().Unmap(), network.Bits()-mappedBits)
	}
	return network.Masked(), nil
}

func (c checker) network(s string) {
	_, err := ParseNetwork(s)
	c.check(err)
}

func (c checker) match(m *Match) {
	if m == nil {
		return
	}
	c.at("users").each(m.Users, checker.word)
	c.at("groups").each(m.Groups, checker.word)
	if (m.Users != nil || m.Groups != nil) && len(m.Users)+len(m.Groups) == 0 {
		c.warnf("users and groups name nobody, so this matches nobody; omit both to match everyone")
	}
	c.at("authenticated_users").narrowing(m.AuthenticatedUsers, checker.word)
	c.at("client_cidrs").narrowing(m.ClientCIDRs, checker.network)
	c.at("requested_clusters").narrowing(m.RequestedClusters, checker.literal)
	c.at("profiles").narrowing(m.Profiles, checker.literal)
	c.at("pools").narrowing(m.Pools, checker.name)
	if m.Percent != nil && (*m.Percent < 0 || *m.Percent > 100) {
		c.at("percent").errorf("must be from 0 to 100, not %d", *m.Percent)
	}
}

func (c checker) narrowing(list []string, element func(checker, string)) {
	if list != nil && len(list) == 0 {
		c.warnf("an empty list matches nobody; omit it to match everyone")
	}
	c.each(list, element)
}

func (c checker) literal(s string) {
	c.word(s)
	if strings.Contains(s, "*") {
		c.errorf("%q holds a wildcard, but only exact names work here", s)
	}
}
