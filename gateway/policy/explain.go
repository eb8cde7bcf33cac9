package policy

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// maxMisses bounds how many rules of one kind an explanation lists as not matching.
const maxMisses = 100

// Explanation is a decision with its reasons.
type Explanation struct {
	Placement *Placement // nil if refused
	Err       error      // a *Refusal, or nil
	Steps     []Step
	Omitted   int // rules that did not match and were left out of Steps for length
}

// Step says whether one rule matched, and why.
type Step struct {
	Rule    api.Ref
	Matched bool
	Reason  string
}

// Explain is Decide with the rules that it went by, in order: impersonation rules if they apply,
// policies and mappings up to the first match, and all allowlists.
func (s *Snapshot) Explain(id auth.Identity, req Request) Explanation {
	var e Explanation
	e.Placement, e.Err = s.Decide(id, req)
	sub := newSubject(id, &req)
	if sub.authenticated != sub.user {
		actor := sub.actor(id)
		walk(&e, s.impersonations.rules, true, func(r *impersonation) (bool, string) { return r.explain(actor, sub) })
	}
	if s.vet(id, sub, &req) != nil {
		return e
	}
	walk(&e, s.policies.rules, true, func(p *sharePolicy) (bool, string) { return p.match.explain(sub) })
	if policy, ok := s.policies.first(sub); ok && !policy.spec.Denies() {
		sub.pool = policy.spec.Pool
		walk(&e, s.mappings.rules, true, func(m *queueMapping) (bool, string) { return m.match.explain(sub) })
		walk(&e, s.allowlists.rules, false, func(a *allowlist) (bool, string) { return a.match.explain(sub) })
	}
	return e
}

func walk[R interface{ common() *rule }](e *Explanation, rules []R, firstWins bool, explain func(R) (bool, string)) {
	misses := 0
	for _, r := range rules {
		matched, reason := explain(r)
		if !matched {
			if misses++; misses > maxMisses {
				e.Omitted++
				continue
			}
		}
		e.Steps = append(e.Steps, Step{Rule: r.common().ref, Matched: matched, Reason: reason})
		if matched && firstWins {
			return
		}
	}
}

func (m *matcher) explain(s *subject) (matched bool, reason string) {
	miss := m.miss(s)
	var reasons []string
	say := func(f field, present bool, what, attribute string) {
		switch {
		case miss == f:
			reasons = append(reasons, what+" is not in "+attribute)
		case miss == fieldNone && present:
			reasons = append(reasons, what+" is in "+attribute)
		}
	}
	switch group, ok := m.groups.First(s.groups); {
	case miss == fieldWho:
		return false, fmt.Sprintf("%s is not in users, and no group of theirs (%s) is in groups", s.user, list(s.groups))
	case ok:
		say(fieldWho, true, "group "+group, "groups")
	default:
		say(fieldWho, m.namesWho(), "user "+s.user, "users")
	}
	say(fieldAuthenticated, m.authenticated != nil, s.authenticated, "authenticated_users")
	say(fieldNetworks, m.networks != nil, s.from(), "client_cidrs")
	say(fieldClusters, m.clusters != nil, "the requested cluster ("+cmp.Or(s.cluster, "none")+")", "requested_clusters")
	say(fieldProfiles, m.profiles != nil, "the requested profile ("+cmp.Or(s.profile, "none")+")", "profiles")
	say(fieldPools, m.pools != nil, "pool "+s.pool, "pools")
	say(fieldPercent, m.percent < 100, fmt.Sprintf("%s, at percentile %d,", s.user, s.bucket+1), fmt.Sprintf("the first %d percent", m.percent))
	return miss == fieldNone, cmp.Or(strings.Join(reasons, "; "), "it matches everyone")
}

func (r *impersonation) explain(actor, target *subject) (matched bool, reason string) {
	switch miss := r.match.miss(actor); {
	case miss == fieldWho:
		return false, actor.user + " is not in authenticated_users or authenticated_groups"
	case miss != fieldNone:
		return r.match.explain(actor)
	case r.broken != nil:
		return false, r.broken.Error()
	case !r.covers(target):
		return false, target.user + " is not in users or groups, or is in except_users"
	}
	return true, actor.user + " may act as " + target.user
}
