package engine

import (
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// refillDelay keeps a spare's replacement from competing with its new owner's first queries.
const refillDelay = 3 * time.Second

// supply launches spares, prewarmed engines, and the first engine of a pool's new settings. It
// leaves half the launch slots to sessions that are waiting.
func (m *Manager) supply(snapshot *policy.Snapshot, warm *prewarmed) {
	for {
		launched := false
		err := m.transact(m.ctx, func() error {
			m.mu.Lock()
			for _, n := range m.shortfall(snapshot, warm) {
				if c, err := m.grow(n); err == nil {
					launched = true
					return m.carryOut(m.ctx, n, c, nil)
				}
			}
			m.mu.Unlock()
			return nil
		})
		m.warn("cannot launch an engine ahead of need", err)
		if err != nil || !launched {
			return
		}
	}
}

// shortfall lists the engines that should exist and do not. The caller holds m.mu.
func (m *Manager) shortfall(snapshot *policy.Snapshot, warm *prewarmed) (needs []need) {
	type poolState struct {
		current, spares int
		outdated        *engine // the one most likely to be wanted again
	}
	pools := map[string]poolState{}
	have := map[warmKey]bool{}
	launching := 0
	for _, e := range m.engines {
		pool, ok := snapshot.Pool(e.Claim.Pool)
		if !ok || !e.open() {
			continue
		}
		have[warmKey{e.Claim, e.Fingerprint}] = true
		if !e.ready() && (e.state() == requested || m.cluster(e).OnHost) {
			launching++
		}
		p := pools[pool.Name]
		switch {
		case e.Revision == pool.Revision && e.spare():
			p.spares++
			p.current++
		case e.Revision == pool.Revision:
			p.current++
		case e.spare() || e.Claim.Level == api.LevelConnection || e.Overrides != "":
		case p.outdated == nil || e.lastUsed.After(p.outdated.lastUsed):
			p.outdated = e
		}
		pools[pool.Name] = p
	}
	if launching >= max(1, cap(m.slots)/2) {
		return nil
	}

	for _, pool := range snapshot.Pools() {
		p := pools[pool.Name]
		if p.spares >= pool.Spares && (p.outdated == nil || p.current > 0) {
			continue
		}
		spare, ok := spareNeed(snapshot, pool)
		switch old := p.outdated; {
		case !ok:
		case p.spares < pool.Spares:
			if time.Since(m.lastClaim) >= refillDelay {
				needs = append(needs, spare)
			}
		case old.Cluster == spare.Launch.Cluster:
			launch := spare.Launch
			launch.RunAs, launch.Queue = old.RunAs, old.Queue
			needs = append(needs, needOf(policy.Engine{Pool: pool, Claim: old.Claim, Launch: launch}, 0))
		}
	}
	needs = append(needs, slices.DeleteFunc(slices.Clone(warm.needs), func(n need) bool { return have[n.key()] })...)
	for i := range needs {
		needs[i].background = true
	}
	return needs
}

func spareNeed(snapshot *policy.Snapshot, pool *policy.Pool) (need, bool) {
	launch, ok := snapshot.Spare(pool.Name)
	return needOf(policy.Engine{Pool: pool, Claim: policy.Claim{Pool: pool.Name}, Launch: launch}, 0), ok
}
