package engine

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// need is the engine that someone asks for.
type need struct {
	policy.Engine
	fingerprint string
	maxPersonal int // engines that the owner may have; 0 for any number
	// background needs wait for room instead of pushing an idle engine out.
	background bool
}

func needOf(want policy.Engine, maxPersonal int) need {
	return need{Engine: want, fingerprint: want.Launch.Fingerprint(), maxPersonal: maxPersonal}
}

// choice is an engine to use, a spare to claim, or, with neither, a launch.
type choice struct {
	use   *engine
	claim *engine
	yield []*engine // idle engines that make room
}

// place decides how to meet a need, and changes nothing. The caller holds m.mu.
func (m *Manager) place(n need) (choice, error) {
	replicas := m.where(func(e *engine) bool { return n.sharable(e) && e.Fingerprint == n.fingerprint })
	best := n.leastLoaded(replicas)
	full := len(replicas) >= n.Pool.MaxReplicas
	if best != nil && (full || best.sessions() < n.Pool.SessionsPerReplica) {
		return choice{use: best}, nil
	}
	if full {
		return choice{}, fmt.Errorf("every engine that %s may use in pool %q has its %d sessions: close some, or raise max_replicas or max_sessions_per_engine",
			describe(n.Claim), n.Pool.Name, n.Pool.MaxSessionsPerEngine)
	}
	c, err := m.grow(n)
	if err != nil && best != nil {
		return choice{use: best}, nil
	}
	return c, err
}

// sharable reports whether the engine is open to the same owner.
func (n need) sharable(e *engine) bool {
	return e.Claim == n.Claim && n.Claim.Level != api.LevelConnection && e.open()
}

// leastLoaded looks only at as many of the oldest replicas as the load calls for, so that the
// rest go idle and stop. It returns nil if none has room.
func (n need) leastLoaded(replicas []*engine) *engine {
	total := 0
	for _, e := range replicas {
		total += e.sessions()
	}
	each := n.Pool.SessionsPerReplica
	if n.Pool.MaxSessionsPerEngine > 0 {
		each = min(each, n.Pool.MaxSessionsPerEngine)
	}
	if len(replicas) == 0 {
		return nil
	}
	best := slices.MinFunc(replicas[:min(len(replicas), total/each+1)], func(a, b *engine) int {
		return cmp.Compare(a.sessions(), b.sessions())
	})
	if n.Pool.MaxSessionsPerEngine > 0 && best.sessions() >= n.Pool.MaxSessionsPerEngine {
		return nil
	}
	return best
}

// grow finds room for one more engine.
func (m *Manager) grow(n need) (c choice, err error) {
	if m.closing {
		return c, errClosing
	}
	if n.maxPersonal > 0 && personal(n.Claim) {
		var ok bool
		if c.yield, ok = m.makeRoom(n, n.maxPersonal, nil, func(e *engine) bool {
			return personal(e.Claim) && e.Claim.Owner == n.Claim.Owner
		}); !ok {
			return choice{}, fmt.Errorf("%s already has %d engines in use, the share policy's max_engines_per_user: close a session, or reconnect with the same settings as an open one",
				describe(n.Claim), n.maxPersonal)
		}
	}
	if n.Claim.Level != "" {
		spares := m.where(func(e *engine) bool {
			return e.spare() && e.open() && e.Claim.Pool == n.Pool.Name && e.Fingerprint == n.fingerprint
		})
		if len(spares) > 0 {
			c.claim = spares[max(0, slices.IndexFunc(spares, (*engine).ready))]
			return c, nil
		}
	}
	if err := m.tripped(n); err != nil {
		return choice{}, err
	}
	var ok bool
	if c.yield, ok = m.makeRoom(n, n.Pool.MaxEngines, c.yield, func(e *engine) bool { return e.Claim.Pool == n.Pool.Name }); !ok {
		return choice{}, fmt.Errorf("pool %q has its %d engines, all in use: try again later, or raise max_engines", n.Pool.Name, n.Pool.MaxEngines)
	}
	return c, nil
}

// makeRoom adds to yield the longest-idle engines that must go for one more to fit under a limit.
func (m *Manager) makeRoom(n need, limit int, yield []*engine, within func(*engine) bool) ([]*engine, bool) {
	counted := m.where(func(e *engine) bool {
		// A replacement may start beside the engine that it replaces, which must keep serving.
		replaced := e.Claim == n.Claim && e.Claim.Level != api.LevelConnection && (e.Revision != n.Pool.Revision || e.draining())
		going := (e.draining() || e.leaving) && !m.wanted(e)
		return within(e) && e.live() && !replaced && !going && !slices.Contains(yield, e)
	})
	excess := len(counted) + 1 - limit
	unused := slices.DeleteFunc(counted, m.wanted)
	if excess <= 0 {
		return yield, true
	}
	if n.background || len(unused) < excess {
		return nil, false
	}
	slices.SortStableFunc(unused, func(a, b *engine) int { return a.lastUsed.Compare(b.lastUsed) })
	return append(yield, unused[:excess]...), true
}

// standIn returns a running engine that the owner may use when a new one cannot be had: another
// replica, or one from before the pool was last edited. The caller holds m.mu.
func (m *Manager) standIn(n need) *engine {
	return n.leastLoaded(m.where(func(e *engine) bool {
		return n.sharable(e) && e.ready() && e.Overrides == n.Overrides &&
			e.Cluster == n.Launch.Cluster && e.RunAs == n.Launch.RunAs && e.Queue == n.Launch.Queue
	}))
}

// failure is a run of failed launches with one fingerprint.
type failure struct {
	count  int
	at     time.Time
	reason string
}

// cooldown is how long launches are refused once they have reached their pool's failure limit.
const cooldown = time.Minute

func (m *Manager) tripped(n need) error {
	f := m.failures[n.fingerprint]
	if wait := cooldown - time.Since(f.at); f.count >= n.Pool.LaunchFailureLimit && wait > 0 {
		return fmt.Errorf("the last %d launches in pool %q failed, so none is tried for %s or until the pool is changed; the last: %s",
			f.count, n.Pool.Name, wait.Round(time.Second), f.reason)
	}
	return nil
}

func describe(c policy.Claim) string {
	switch c.Level {
	case "":
		return "a spare"
	case api.LevelServer:
		return "everyone"
	case api.LevelGroup:
		return fmt.Sprintf("group %q", c.Owner)
	}
	return fmt.Sprintf("user %q", c.Owner)
}
