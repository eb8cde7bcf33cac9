// Package policy decides where a session runs and what it may change, as a pure function of the
// configuration, an identity and a request. It must not know of engines, sessions, stores or clocks.
package policy

import (
	"maps"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// Snapshot is a compiled configuration. It never changes and is safe for concurrent use. The maps
// and slices in what it returns are shared, so callers must not change them either.
type Snapshot struct {
	pools          map[string]*pool
	policies       *index[*sharePolicy]
	mappings       *index[*queueMapping]
	allowlists     *index[*allowlist]
	impersonations *index[*impersonation]
	prewarmed      []*sharePolicy

	clusters, profiles map[string]bool // that some rule names
}

// Compile never fails. A stored resource that is invalid, or no longer fits the host, refuses the
// sessions that reach it and no others.
func Compile(cfg api.Config, host api.Host) *Snapshot {
	s := &Snapshot{
		pools:          map[string]*pool{},
		policies:       compileAll(cfg.SharePolicies, newSharePolicy),
		mappings:       compileAll(cfg.QueueMappings, newQueueMapping),
		allowlists:     compileAll(cfg.ConfigAllowlists, newAllowlist),
		impersonations: compileAll(cfg.ImpersonationRules, newImpersonation),
		clusters:       map[string]bool{},
		profiles:       map[string]bool{},
	}
	for _, p := range cfg.EnginePools {
		s.pools[p.Name] = newPool(p, cfg, host)
	}
	for _, p := range s.policies.rules {
		s.learnNames(&p.match)
		if p.prewarm != nil && p.broken == nil {
			s.prewarmed = append(s.prewarmed, p)
		}
	}
	for _, m := range s.mappings.rules {
		s.learnNames(&m.match)
	}
	for _, a := range s.allowlists.rules {
		s.learnNames(&a.match)
	}
	return s
}

func compileAll[T any, R interface{ common() *rule }](resources []T, compile func(T) R) *index[R] {
	rules := make([]R, len(resources))
	for i, r := range resources {
		rules[i] = compile(r)
	}
	return newIndex(rules)
}

func (s *Snapshot) learnNames(m *matcher) {
	for _, cluster := range m.clusters {
		s.clusters[cluster[0]] = true
	}
	for _, profile := range m.profiles {
		s.profiles[profile[0]] = true
	}
}

// Pool returns a pool by name, even one that cannot launch engines at present.
func (s *Snapshot) Pool(name string) (*Pool, bool) {
	p, ok := s.pools[name]
	if !ok {
		return nil, false
	}
	return &p.Pool, true
}

// Pools returns all pools, by name.
func (s *Snapshot) Pools() []*Pool {
	pools := make([]*Pool, 0, len(s.pools))
	for _, name := range slices.Sorted(maps.Keys(s.pools)) {
		pools = append(pools, &s.pools[name].Pool)
	}
	return pools
}

// Spare returns what an engine of the pool is launched with when it has no owner yet. It is false
// if the pool does not exist or does not fit the host.
func (s *Snapshot) Spare(pool string) (Launch, bool) {
	p, ok := s.pools[pool]
	if !ok || p.broken != nil {
		return Launch{}, false
	}
	return p.launch, true
}

// Prewarm names users whose engines should be running. Decide, with an empty request, says which.
type Prewarm struct {
	Policy string
	Users  []string
	Recent time.Duration // also those who had a session under the policy within this time
}

// Prewarm lists the policies whose schedule is open, in their order.
func (s *Snapshot) Prewarm(now time.Time) []Prewarm {
	var open []Prewarm
	for _, p := range s.prewarmed {
		if p.schedule.Open(now) {
			open = append(open, *p.prewarm)
		}
	}
	return open
}

// duration reads an attribute that validation has seen. One that is omitted is 0.
func duration(text string) time.Duration {
	d, _ := units.ParseDuration(text)
	return d
}
