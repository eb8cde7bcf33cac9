package api

// ImpersonationRule lets a service such as Superset or Hue open sessions as other users. Rules only
// grant, so they have no order.
type ImpersonationRule struct {
	Name                string            `json:"name" doc:"Name of the rule."`
	AuthenticatedUsers  []string          `json:"authenticated_users,omitzero" doc:"Users who may act as others; * is a wildcard."`
	AuthenticatedGroups []string          `json:"authenticated_groups,omitzero" doc:"Groups whose members may act as others; * is a wildcard."`
	Users               []string          `json:"users,omitzero" doc:"Users whom they may act as; * is a wildcard."`
	Groups              []string          `json:"groups,omitzero" doc:"Groups whose members they may act as; * is a wildcard."`
	ExceptUsers         []string          `json:"except_users,omitzero" doc:"Users whom this rule never lets them act as, in any letter case; * is a wildcard."`
	ClientCIDRs         []string          `json:"client_cidrs,omitzero" doc:"Networks or single addresses that they must connect from. Omitted: any."`
	Labels              map[string]string `json:"labels,omitzero" doc:"Free-form notes, such as a team or cost centre. They change no behaviour."`
}

// Ref identifies the rule.
func (r ImpersonationRule) Ref() Ref { return Ref{KindImpersonationRule, r.Name} }

// Validate reports what is wrong with the rule.
func (r ImpersonationRule) Validate() Problems {
	c := newChecker(r.Ref())
	if r.AuthenticatedUsers == nil && r.AuthenticatedGroups == nil {
		c.at("authenticated_users").errorf("say who may act as others, with authenticated_users or authenticated_groups")
	}
	if r.Users == nil && r.Groups == nil {
		c.at("users").errorf(`say whom they may act as, with users or groups; users = ["*"] is everyone`)
	}
	c.at("authenticated_users").each(r.AuthenticatedUsers, func(c checker, user string) {
		c.word(user)
		if user == "*" {
			c.warnf("lets everyone who can log in act as other users")
		}
	})
	c.at("authenticated_groups").each(r.AuthenticatedGroups, checker.word)
	c.at("users").each(r.Users, checker.word)
	c.at("groups").each(r.Groups, checker.word)
	c.at("except_users").each(r.ExceptUsers, checker.word)
	c.at("client_cidrs").narrowing(r.ClientCIDRs, checker.network)
	return c.done()
}
