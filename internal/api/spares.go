package api

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

// spares reports a pool whose spares no session could claim, because every session's engine would
// be launched differently. A pool that no policy uses yet passes: Terraform creates it first.
func (c checker) spares(pool EnginePool, cluster Cluster, cfg Config) {
	used := slices.ContainsFunc(cfg.SharePolicies, func(p SharePolicy) bool { return p.Pool == pool.Name || p.FallbackPool == pool.Name })
	if cluster.FixesUser && used && cfg.SpareUser(pool.Name, cluster) == "" {
		c.errorf("nobody could claim a spare: on cluster %q an engine runs as its owner, who must be known at launch; use prewarm or run_as in the share policy", pool.Cluster)
	}

	conf := pool.Conf()
	var named glob.Set // by allowlists that come earlier, which may exempt some sessions
	for _, a := range slices.SortedFunc(slices.Values(cfg.ConfigAllowlists), func(a, b ConfigAllowlist) int {
		return CompareOrder(a.Priority, a.Name, b.Priority, b.Name)
	}) {
		forAll := cmp.Or(a.Match, &Match{}).covers(Match{Pools: []string{pool.Name}})
		for _, written := range slices.Sorted(maps.Keys(a.Settings)) {
			key, fixed := sparkconf.Canonical(written), a.Settings[written].Fixed
			if fixed != nil && sparkconf.AtLaunch(key) && forAll && !named.Match(key) && conf[key] != sparkconf.Normal(key, *fixed) {
				c.errorf("nobody could claim a spare: %s fixes %s for every session, and spares start without it; set it in the pool", a.Ref(), key)
			}
		}
		for written := range a.Settings {
			named = append(named, glob.New(sparkconf.Canonical(written)))
		}
	}
}
