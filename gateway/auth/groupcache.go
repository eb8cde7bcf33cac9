package auth

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/singleflight"
)

const (
	groupCacheSize = 50_000 // users

	// errorLife spares a struggling directory one lookup for each statement.
	errorLife = time.Second
)

// groupCache remembers answers for ttl and never serves one that is older, even if the source is
// down. Concurrent misses for one user share a lookup, which the source must bound in time.
type groupCache struct {
	source  Directory
	ttl     time.Duration
	answers *lru.Cache[string, groupAnswer]
	lookups singleflight.Group
}

type groupAnswer struct {
	groups  []string
	err     error
	expires time.Time
}

func cacheGroups(source Directory, ttl time.Duration) *groupCache {
	return &groupCache{source: source, ttl: ttl, answers: newLRU[string, groupAnswer](groupCacheSize)}
}

func (c *groupCache) Groups(ctx context.Context, name string) ([]string, error) {
	if a, ok := c.answers.Get(name); ok && time.Until(a.expires) > 0 {
		return a.groups, a.err
	}
	done := c.lookups.DoChan(name, func() (any, error) {
		a := groupAnswer{expires: time.Now().Add(c.ttl)}
		// Others may be waiting for this lookup, so it outlives the caller that began it.
		if a.groups, a.err = c.source.Groups(context.WithoutCancel(ctx), name); a.err != nil {
			a.expires = time.Now().Add(errorLife)
		}
		c.answers.Add(name, a)
		return a.groups, a.err
	})
	select {
	case r := <-done:
		groups, _ := r.Val.([]string)
		return groups, r.Err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func newLRU[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}
