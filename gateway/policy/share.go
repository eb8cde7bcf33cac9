package policy

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// Limits are those of a share policy, with defaults applied. 0 is no limit.
type Limits struct {
	MaxEnginesPerUser                                                 int
	MaxSessionsPerUser, MaxSessionsPerAddress, MaxSessions            int
	MaxStatementsPerUser, MaxStatementsPerEngine, MaxQueuedStatements int
	SessionIdleTimeout, OperationIdleTimeout, StatementTimeout        time.Duration
	MaxResultRows, MaxResultBytes                                     int64
}

func newLimits(l api.Limits) Limits {
	maxBytes, _ := units.ParseSize(l.MaxResultBytes)
	return Limits{
		MaxEnginesPerUser:      valueOr(l.MaxEnginesPerUser, 0),
		MaxSessionsPerUser:     valueOr(l.MaxSessionsPerUser, 0),
		MaxSessionsPerAddress:  valueOr(l.MaxSessionsPerAddress, 0),
		MaxSessions:            valueOr(l.MaxSessions, 0),
		MaxStatementsPerUser:   valueOr(l.MaxStatementsPerUser, 0),
		MaxStatementsPerEngine: valueOr(l.MaxStatementsPerEngine, 0),
		MaxQueuedStatements:    valueOr(l.MaxQueuedStatements, 1000),
		SessionIdleTimeout:     duration(cmp.Or(l.SessionIdleTimeout, "6h")),
		OperationIdleTimeout:   duration(cmp.Or(l.OperationIdleTimeout, "3h")),
		StatementTimeout:       duration(l.StatementTimeout),
		MaxResultRows:          valueOr(l.MaxResultRows, 0),
		MaxResultBytes:         maxBytes,
	}
}

type sharePolicy struct {
	rule
	spec       api.SharePolicy
	levels     []string // the default first
	subdomains glob.Set
	limits     Limits
	prewarm    *Prewarm
	schedule   api.Schedule
}

func newSharePolicy(p api.SharePolicy) *sharePolicy {
	compiled := &sharePolicy{
		rule: newRule(p, p.Priority, p.Match), spec: p, levels: p.Levels(),
		subdomains: glob.NewSet(p.AllowedSubdomains...), limits: newLimits(valueOr(p.Limits, api.Limits{})),
	}
	if p.Prewarm != nil {
		compiled.prewarm = &Prewarm{Policy: p.Name, Users: p.Prewarm.Users, Recent: duration(p.Prewarm.Recent)}
		compiled.schedule = p.Prewarm.Schedule()
	}
	return compiled
}

// connectIdleTimeout is Spark Connect's own. Its sessions outlive their connections, so a script
// that exits without stopping its session holds an engine this long.
const connectIdleTimeout = time.Hour

func (p *sharePolicy) limitsFor(req *Request) Limits {
	limits := p.limits
	if req.SparkConnect && valueOr(p.spec.Limits, api.Limits{}).SessionIdleTimeout == "" {
		limits.SessionIdleTimeout = connectIdleTimeout
	}
	return limits
}

// group returns the session's group, which is empty if the policy offers the user none. A policy
// that names no groups offers all of the user's.
func (p *sharePolicy) group(s *subject, picked string) (string, error) {
	offered := p.match.groups
	if offered == nil {
		offered = glob.NewSet("*")
	}
	switch {
	case picked == "":
		group, _ := offered.First(s.groups)
		return group, nil
	case !slices.Contains(s.groups, picked):
		return "", refuseBy(p.ref, SharingRefused, "%s=%.80q is refused: %s is not a member of that group", groupKey, picked, s.user)
	case !offered.Match(picked):
		return "", refuseBy(p.ref, SharingRefused, "%s=%q is not allowed for %s: %s offers only %s", groupKey, picked, s.user, p.ref, list(p.spec.Match.Groups))
	}
	return picked, nil
}

// claim settles the level, the owner and the subdomain.
func (p *sharePolicy) claim(user, group string, req *Request) (Claim, error) {
	c := Claim{Level: cmp.Or(strings.ToUpper(req.ShareLevel), p.levels[0]), Subdomain: req.Subdomain}
	if !slices.Contains(p.levels, c.Level) {
		return c, refuseBy(p.ref, SharingRefused, "share level %.80q is not allowed for %s: %s allows %s; an administrator can add to its allowed_share_levels",
			req.ShareLevel, user, p.ref, list(p.levels))
	}
	switch c.Level {
	case api.LevelConnection, api.LevelUser:
		c.Owner = user
	case api.LevelGroup:
		if c.Owner = group; group == "" {
			return c, refuseBy(p.ref, SharingRefused, "%s shares engines by group, but %s is in no group that it offers", p.ref, user)
		}
	}
	switch {
	case c.Subdomain == "" || c.Subdomain == "default": // Kyuubi's name for none
		c.Subdomain = ""
	case !api.IsName(c.Subdomain):
		return c, refuse(BadRequest, "%.80q is not a subdomain: %s", c.Subdomain, api.NameRule)
	case !p.subdomains.Match(c.Subdomain):
		return c, refuseBy(p.ref, SharingRefused, "subdomain %q is not allowed for %s: %s allows %s; an administrator can add to its allowed_subdomains",
			c.Subdomain, user, p.ref, list(p.spec.AllowedSubdomains))
	}
	return c, nil
}

func list(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
