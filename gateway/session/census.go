package session

import (
	"context"
	"fmt"
	"sync"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
)

// census counts open sessions against the limits of their share policies.
type census struct {
	slots *slots

	mu     sync.Mutex
	counts map[string]int
}

// quota is one limit on one count.
type quota struct {
	key, who, attribute string
	limit               int
}

func quotasOf(id auth.Identity, p *policy.Placement) []quota {
	return []quota{
		{p.Policy + "/user/" + id.User, fmt.Sprintf("user %q has", id.User), "max_sessions_per_user", p.Limits.MaxSessionsPerUser},
		{p.Policy + "/address/" + id.Address.String(), id.Address.String() + " has", "max_sessions_per_address", p.Limits.MaxSessionsPerAddress},
		{p.Policy, "there are", "max_sessions", p.Limits.MaxSessions},
	}
}

type taker func(ctx context.Context, name string, limit int) (free func())

// enter counts a session, and returns the function that uncounts it, which may be called again.
func (c *census) enter(ctx context.Context, id auth.Identity, p *policy.Placement) (leave func(), err error) {
	return count(ctx, id, p, c.take, c.slots.take)
}

// rejoin counts a session that another node had admitted, and never refuses it.
func (c *census) rejoin(ctx context.Context, id auth.Identity, p *policy.Placement) (leave func()) {
	unlimited := func(ctx context.Context, name string, _ int) func() { return c.take(ctx, name, 0) }
	leave, _ = count(ctx, id, p, unlimited, c.slots.insist)
	return leave
}

func count(ctx context.Context, id auth.Identity, p *policy.Placement, takers ...taker) (leave func(), err error) {
	var undo []func()
	leave = sync.OnceFunc(func() {
		for _, f := range undo {
			f()
		}
	})
	for _, q := range quotasOf(id, p) {
		for _, take := range takers {
			free := take(ctx, "sessions/"+q.key, q.limit)
			if free == nil {
				leave()
				return nil, fmt.Errorf("%s too many sessions open: share policy %q sets %s to %d; close one, or raise the limit",
					q.who, p.Policy, q.attribute, q.limit)
			}
			undo = append(undo, free)
		}
	}
	return leave, nil
}

// take is slots.take for this node's own sessions.
func (c *census) take(_ context.Context, key string, limit int) (free func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if limit > 0 && c.counts[key] >= limit {
		return nil
	}
	put(&c.counts, key, c.counts[key]+1)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		decrement(c.counts, key)
	}
}

func decrement(counts map[string]int, key string) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}
