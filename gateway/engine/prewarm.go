package engine

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const (
	activePrefix = "active/"
	// activeInterval is the most often that one user's activity is written to the store.
	activeInterval  = 10 * time.Minute
	prewarmInterval = 30 * time.Second
)

type activeKey struct{ policy, user string }

// activity is the stored record of when a user last opened a session under a policy.
type activity struct {
	User string    `json:"user"`
	At   time.Time `json:"at"`
}

func activeDir(policyName string) string { return activePrefix + url.PathEscape(policyName) + "/" }

// noteActive remembers a user for a policy that prewarms its recent ones.
func (m *Manager) noteActive(policyName, user string) {
	key, now := activeKey{policyName, user}, time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	if now.Sub(m.active[key]) < activeInterval {
		return
	}
	m.active[key] = now
	m.spawn(func() {
		ctx, cancel := context.WithTimeout(m.ctx, storeTimeout)
		defer cancel()
		value, err := store.Encode(activity{user, now})
		if err == nil {
			_, err = m.Store.Commit(ctx, store.Op{Key: activeDir(policyName) + url.PathEscape(user), Value: value, Version: store.Any})
		}
		m.warn("cannot record a user as active", err, "user", user)
	})
}

type warmKey struct {
	claim       policy.Claim
	fingerprint string
}

func (n need) key() warmKey { return warmKey{n.Claim, n.fingerprint} }

// prewarmed is the engines that open prewarm schedules call for. Only upkeep uses it.
type prewarmed struct {
	snapshot *policy.Snapshot
	at       time.Time
	needs    []need
	keys     map[warmKey]bool
}

// planPrewarm places each user to prewarm as the policy function would place their plain URL.
func (m *Manager) planPrewarm(snapshot *policy.Snapshot, warm *prewarmed) {
	if snapshot == warm.snapshot && time.Since(warm.at) < prewarmInterval {
		return
	}
	*warm = prewarmed{snapshot: snapshot, at: time.Now(), keys: map[warmKey]bool{}}
	ctx, cancel := context.WithTimeout(m.ctx, prewarmInterval)
	defer cancel()
	for _, plan := range snapshot.Prewarm(warm.at) {
		for _, user := range slices.Concat(plan.Users, m.recentUsers(ctx, plan)) {
			id, err := auth.Identify(ctx, m.Directory, auth.Principal{Name: user}, "")
			m.warn("cannot prewarm", err, "user", user)
			if err != nil {
				continue
			}
			p, err := snapshot.Decide(id, policy.Request{})
			if err != nil || p.Policy != plan.Policy || p.Engine.Claim.Level == api.LevelConnection {
				continue
			}
			if n := needOf(p.Engine, p.Limits.MaxEnginesPerUser); !warm.keys[n.key()] {
				warm.keys[n.key()] = true
				warm.needs = append(warm.needs, n)
			}
		}
	}
}

// recentUsers returns the most recent first, so that they get what room the pool has.
func (m *Manager) recentUsers(ctx context.Context, plan policy.Prewarm) (users []string) {
	if plan.Recent == 0 {
		return nil
	}
	entries, err := m.Store.List(ctx, activeDir(plan.Policy))
	m.warn("cannot list recently active users", err, "policy", plan.Policy)
	var recent []activity
	for _, entry := range entries {
		if a, err := store.Decode[activity](entry); err == nil && time.Since(a.At) < plan.Recent {
			recent = append(recent, a)
		}
	}
	slices.SortFunc(recent, func(a, b activity) int { return b.At.Compare(a.At) })
	for _, a := range recent {
		users = append(users, a.User)
	}
	return users
}

// keptWarm reports whether the engine is the one replica that a schedule keeps. The caller holds m.mu.
func (m *Manager) keptWarm(warm *prewarmed, e *engine) bool {
	key := warmKey{e.Claim, e.Fingerprint}
	if !warm.keys[key] {
		return false
	}
	replicas := m.where(func(other *engine) bool { return other.open() && warmKey{other.Claim, other.Fingerprint} == key })
	return len(replicas) > 0 && replicas[0] == e
}
