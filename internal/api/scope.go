package api

import (
	"slices"
	"strconv"
	"strings"
)

// Scope limits what a token may change, so that one team cannot capture another's users. An omitted
// attribute does not limit, and an empty list admits nothing.
type Scope struct {
	Kinds       []string `json:"kinds,omitzero" yaml:"kinds" doc:"Types of resource that it may change, such as engine_pool."`
	NamePrefix  string   `json:"name_prefix,omitzero" yaml:"name_prefix" doc:"Start of the name of every resource that it may change, and of every pool that it may use or operate."`
	Pools       []string `json:"pools,omitzero" yaml:"pools" doc:"Pools that its rules may name, besides those with name_prefix; * is a wildcard."`
	Attachments []string `json:"attachments,omitzero" yaml:"attachments" doc:"Catalogs and Kafka clusters that its pools may attach, besides those with name_prefix; * is a wildcard."`
	Groups      []string `json:"groups,omitzero" yaml:"groups" doc:"Groups that its rules may match; * is a wildcard. With groups or users set, each rule must say whom it matches."`
	Users       []string `json:"users,omitzero" yaml:"users" doc:"Users that its rules may match by name or name in run_as; * is a wildcard."`
	Queues      []string `json:"queues,omitzero" yaml:"queues" doc:"Queues that its queue mappings may name; * is a wildcard."`
	MinPriority *int     `json:"min_priority,omitzero" yaml:"min_priority" doc:"Lowest priority that its rules may have, so that rules below it always come first."`
}

// Validate reports what is wrong with the scope of owner.
func (s *Scope) Validate(owner Ref) Problems {
	c := checker{found: new(Problems), resource: owner}
	c.at("scope").scope(s)
	return c.done()
}

func (c checker) scope(s *Scope) {
	if s == nil {
		return
	}
	var slugs []string
	for _, collection := range Collections {
		slugs = append(slugs, collection.Kind.Slug())
	}
	c.at("kinds").each(s.Kinds, func(c checker, kind string) { c.oneOf(kind, slugs...) })
	if s.NamePrefix != "" {
		c.at("name_prefix").name(s.NamePrefix)
	}
	c.at("pools").each(s.Pools, checker.word)
	c.at("attachments").each(s.Attachments, checker.word)
	c.at("groups").each(s.Groups, checker.word)
	c.at("users").each(s.Users, checker.word)
	c.at("queues").each(s.Queues, checker.word)
}

// Owns reports why the type or name of a resource is outside the scope. A nil scope owns everything.
func (s *Scope) Owns(ref Ref) Problems {
	if s == nil {
		return nil
	}
	c := checker{found: new(Problems), resource: ref}.at("name")
	if s.Kinds != nil && !slices.ContainsFunc(s.Kinds, func(kind string) bool { return strings.EqualFold(kind, ref.Kind.Slug()) }) {
		c.errorf("the token's scope has no %s among its kinds %q", ref.Kind.Slug(), s.Kinds)
	}
	if !strings.HasPrefix(ref.Name, s.NamePrefix) {
		c.errorf("the token's scope admits only names that start with %q", s.NamePrefix)
	}
	return c.done()
}

// Permits reports where a resource reaches outside the scope.
func (s *Scope) Permits(r Resource) Problems {
	if s == nil {
		return nil
	}
	found := s.Owns(r.Ref())
	c := checker{found: &found, resource: r.Ref()}
	if rule, ok := ruleOf(r); ok {
		if s.MinPriority != nil && rule.priority < *s.MinPriority {
			c.at("priority").errorf("the token's scope admits priorities from %d up, not %d", *s.MinPriority, rule.priority)
		}
		s.people(c.at("match"), rule.match.Users, rule.match.Groups)
		c.at("match", "pools").each(rule.match.Pools, s.pool)
	}
	switch r := r.(type) {
	case ConfigAllowlist:
	case EnginePool:
		// A pool's users get the credentials of whatever it attaches.
		c.at("catalogs").each(r.Catalogs, s.attachment)
		c.at("kafka_clusters").each(r.KafkaClusters, s.attachment)
	case SharePolicy:
		s.pool(c.at("pool"), r.Pool)
		s.pool(c.at("fallback_pool"), r.FallbackPool)
		if runAs := anyPlaceholder.Replace(r.RunAs); runAs != "" && !covered(s.Users, runAs) {
			c.at("run_as").errorf("%q is outside the token's scope, which admits users %q", r.RunAs, s.Users)
		}
		borrows := slices.ContainsFunc([]string{r.Pool, r.FallbackPool}, func(pool string) bool { return pool != "" && !strings.HasPrefix(pool, s.NamePrefix) })
		if borrows && slices.Contains(r.Levels(), LevelServer) {
			c.at("share_level").errorf("a SERVER engine is shared with every policy that uses its pool, so the token's scope admits one only in pools that start with %q", s.NamePrefix)
		}
	case QueueMapping:
		s.queue(c.at("queue"), r.Queue)
		c.at("allowed_queues").each(r.AllowedQueues, s.queue)
	case ImpersonationRule:
		if !s.limitsPeople() {
			c.at("users").errorf("a scoped token may grant impersonation only if its scope has users or groups")
		}
		s.people(c, r.Users, r.Groups)
	default:
		// Nothing is known of whom a new kind affects, so a scope has to ask for it.
		if s.Kinds == nil {
			c.at("name").errorf("the token's scope must list %s among its kinds", r.Ref().Kind.Slug())
		}
	}
	return found
}

func (s *Scope) limitsPeople() bool { return s.Users != nil || s.Groups != nil }

func (s *Scope) people(c checker, users, groups []string) {
	if !s.limitsPeople() {
		return
	}
	if users == nil && groups == nil {
		c.at("groups").errorf("this matches everyone, and the token's scope admits only groups %q and users %q", s.Groups, s.Users)
	}
	for _, list := range []struct {
		name            string
		named, admitted []string
	}{{"users", users, s.Users}, {"groups", groups, s.Groups}} {
		for i, pattern := range list.named {
			if !covered(list.admitted, pattern) {
				c.at(list.name, strconv.Itoa(i)).errorf("%q is outside the token's scope, which admits %s %q", pattern, list.name, list.admitted)
			}
		}
	}
}

func (s *Scope) pool(c checker, pool string) { s.uses(c, "pools", s.Pools, pool) }

func (s *Scope) attachment(c checker, name string) { s.uses(c, "attachments", s.Attachments, name) }

func (s *Scope) uses(c checker, attribute string, listed []string, name string) {
	admitted := slices.Clone(listed)
	if s.NamePrefix != "" || listed == nil {
		admitted = append(admitted, s.NamePrefix+"*")
	}
	if name != "" && !covered(admitted, name) {
		c.errorf("%q is outside the token's scope, which admits %s %q", name, attribute, admitted)
	}
}

var anyPlaceholder = strings.NewReplacer(PlaceholderUser, "*", PlaceholderGroup, "*")

func (s *Scope) queue(c checker, queue string) {
	if s.Queues != nil && !slices.Contains(s.Queues, queue) && !covered(s.Queues, anyPlaceholder.Replace(queue)) {
		c.errorf("%q is outside the token's scope, which admits queues %q", queue, s.Queues)
	}
}
