package policy

import (
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
)

// impersonation matches on the authenticated user, as if they were the effective one.
type impersonation struct {
	rule
	users, groups glob.Set
	except        glob.Set // in lower case: a client types the name, and directories often ignore case
}

func newImpersonation(r api.ImpersonationRule) *impersonation {
	compiled := &impersonation{
		rule:  newRule(r, nil, &api.Match{Users: r.AuthenticatedUsers, Groups: r.AuthenticatedGroups, ClientCIDRs: r.ClientCIDRs}),
		users: glob.NewSet(r.Users...), groups: glob.NewSet(r.Groups...),
	}
	for _, user := range r.ExceptUsers {
		compiled.except = append(compiled.except, glob.New(strings.ToLower(user)))
	}
	return compiled
}

func (r *impersonation) covers(target *subject) bool {
	return r.broken == nil && !r.except.Match(strings.ToLower(target.user)) &&
		(r.users.Match(target.user) || slices.ContainsFunc(target.groups, r.groups.Match))
}

func (s *Snapshot) mayImpersonate(actor, target *subject) error {
	if slices.ContainsFunc(s.impersonations.all(actor), func(r *impersonation) bool { return r.covers(target) }) {
		return nil
	}
	return refuse(ImpersonationRefused, "%s may not act as %s from %s: no impersonation rule allows it; an administrator can add a kitsune_impersonation_rule",
		actor.user, target.user, actor.from())
}
