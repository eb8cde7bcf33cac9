package session

import (
	"fmt"
	"sync"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
)

// census counts open sessions against the limits of their share policies.
type census struct {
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

// enter counts a session, and returns the function that uncounts it, which may be called again.
func (c *census) enter(id auth.Identity, p *policy.Placement) (leave func(), err error) {
	quotas := quotasOf(id, p)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, q := range quotas {
		if n := c.counts[q.key]; q.limit > 0 && n >= q.limit {
			return nil, fmt.Errorf("%s %d sessions open, and share policy %q sets %s to %d: close one, or raise the limit",
				q.who, n, p.Policy, q.attribute, q.limit)
		}
	}
	for _, q := range quotas {
		put(&c.counts, q.key, c.counts[q.key]+1)
	}
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, q := range quotas {
			decrement(c.counts, q.key)
		}
	}), nil
}

func decrement(counts map[string]int, key string) {
	if counts[key]--; counts[key] == 0 {
		delete(counts, key)
	}
}
