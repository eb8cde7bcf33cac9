package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

const maxUserLength = 256

// Decide places a session or refuses it with a *Refusal. The identity must already reflect
// req.ProxyUser, as auth.Identify makes it; whether that is permitted is decided here.
func (s *Snapshot) Decide(id auth.Identity, req Request) (*Placement, error) {
	sub := newSubject(id, &req)
	if err := s.vet(id, sub, &req); err != nil {
		return nil, err
	}
	policy, ok := s.policies.first(sub)
	switch {
	case !ok:
		return nil, refuse(NoPolicy, "no share policy admits %s (groups: %s) from %s; an administrator can add a kitsune_share_policy that matches",
			sub.user, list(sub.groups), sub.from())
	case policy.spec.Denies():
		return nil, refuseBy(policy.ref, Denied, "%s denies %s: %s", policy.ref, sub.user, cmp.Or(policy.spec.Message, "ask an administrator for access"))
	case policy.broken != nil:
		return nil, policy.broken
	case req.SparkConnect && !valueOr(policy.spec.AllowSparkConnect, false):
		return nil, refuseBy(policy.ref, ProtocolRefused, "%s does not admit %s over Spark Connect; an administrator can set its allow_spark_connect", policy.ref, sub.user)
	}

	p, err := s.place(*sub, &req, policy, policy.spec.Pool)
	if err != nil {
		return nil, err
	}
	if name := policy.spec.FallbackPool; name != "" {
		if p.fallback, err = s.place(*sub, &req, policy, name); err != nil {
			p.Notes = append(p.Notes, fmt.Sprintf("fallback pool %q cannot serve this session: %v", name, err))
		} else {
			p.Fallback = &p.fallback.Engine
		}
	}
	return p, nil
}

func newSubject(id auth.Identity, req *Request) *subject {
	return &subject{
		user: id.User, authenticated: cmp.Or(id.Authenticated, id.User), groups: id.Groups,
		address: id.Address.Unmap().WithZone(""), cluster: req.Cluster, profile: req.Profile, bucket: bucket(id.User),
	}
}

// actor is the authenticated user as impersonation rules see them.
func (s *subject) actor(id auth.Identity) *subject {
	return &subject{user: s.authenticated, groups: id.AuthenticatedGroups, address: s.address}
}

func (s *subject) from() string {
	if !s.address.IsValid() {
		return "an unknown address"
	}
	return s.address.String()
}

// vet makes the checks that come before any share policy.
func (s *Snapshot) vet(id auth.Identity, sub *subject, req *Request) error {
	switch user := sub.user; {
	case user == "" || user != strings.TrimSpace(user) || len(user) > maxUserLength || !utf8.ValidString(user) || strings.ContainsFunc(user, unicode.IsControl):
		return refuse(BadRequest, "%.80q is not a user name: give 1 to %d bytes of text, without control characters or spaces at the ends", user, maxUserLength)
	case req.ProxyUser != "" && req.ProxyUser != user:
		return refuse(ImpersonationRefused, "the session of %s cannot act as %.80q", user, req.ProxyUser)
	case req.Cluster != "" && !s.clusters[req.Cluster]:
		return refuse(NoPolicy, "%s=%.80q is unknown; an administrator can add it to match.requested_clusters of a share policy", clusterKey, req.Cluster)
	case req.Profile != "" && !s.profiles[req.Profile]:
		return refuse(NoPolicy, "%s=%.80q is unknown; an administrator can add it to match.profiles of a share policy", profileKey, req.Profile)
	case sub.authenticated != user:
		return s.mayImpersonate(sub.actor(id), sub)
	}
	return nil
}

// place works out everything that follows from a policy and one of its pools.
func (s *Snapshot) place(sub subject, req *Request, policy *sharePolicy, poolName string) (*Placement, error) {
	pool, ok := s.pools[poolName]
	if !ok {
		return nil, refuseBy(policy.ref, Misconfigured, "an administrator must correct %s: engine pool %q does not exist", policy.ref, poolName)
	}
	if pool.broken != nil {
		return nil, pool.broken
	}
	sub.pool = poolName
	group, err := policy.group(&sub, req.Group)
	if err != nil {
		return nil, err
	}
	claim, err := policy.claim(sub.user, group, req)
	if err != nil {
		return nil, err
	}
	claim.Pool = poolName
	if claim.Queue, err = s.queue(&sub, group, req.Queue, pool.cluster); err != nil {
		return nil, err
	}
	runAs, err := pool.cluster.EngineUser(policy.spec.RunAs, claim.Level, sub.user, group)
	if err != nil && pool.cluster.FixesUser {
		return nil, refuseBy(policy.ref, Misconfigured, "an administrator must correct %s: %v", policy.ref, err)
	}
	p := &Placement{
		Policy: policy.ref.Name, Group: group, Limits: policy.limitsFor(req),
		Catalog: req.Catalog, Database: req.Database, Name: req.Name, Variables: req.Variables, Options: req.Options,
		grants: grants{
			lists: s.allowlists.all(&sub), user: sub.user, pool: pool,
			shared: claim.Level == api.LevelGroup || claim.Level == api.LevelServer,
		},
	}
	if req.Cluster != "" && policy.match.clusters == nil {
		p.Notes = append(p.Notes, fmt.Sprintf("%s=%s did not choose the pool: %s matched first and gives %q", clusterKey, req.Cluster, policy.ref, poolName))
	}
	overrides, err := p.applySettings(req.Settings)
	if err != nil {
		return nil, err
	}
	p.Engine, p.AllowCode = pool.engine(claim, runAs, overrides), p.grants.allowCode()
	p.Engine.policyLabels = policy.spec.Labels
	return p, nil
}

// applySettings fills in the session-level settings and returns the launch-time ones.
func (p *Placement) applySettings(requested map[string]string) (map[string]string, error) {
	for _, a := range p.grants.lists {
		if a.broken != nil {
			return nil, a.broken
		}
	}
	var err error
	if p.Fixed, err = p.grants.fixed(); err != nil {
		return nil, err
	}
	p.Settings = maps.Clone(p.Fixed)
	for _, key := range slices.Sorted(maps.Keys(requested)) {
		value, by, reason := p.grants.admit(key, requested[key])
		if reason == nil {
			p.Settings[key] = value
			continue
		}
		note, err := p.grants.violation(key, by, reason)
		if err != nil {
			return nil, err
		}
		p.Notes = append(p.Notes, note)
	}
	launch := map[string]string{}
	for key, value := range p.Settings {
		if sparkconf.AtLaunch(key) {
			launch[key] = value
			delete(p.Settings, key)
			delete(p.Fixed, key)
		}
	}
	return launch, nil
}
