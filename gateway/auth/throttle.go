package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// ThrottleSettings is the `authentication.throttle` section.
type ThrottleSettings struct {
	PerUser    int            `yaml:"failures_per_user"`    // from one address
	PerAddress int            `yaml:"failures_per_address"` // with one kind of credential
	Window     units.Duration `yaml:"window"`
}

const (
	defaultFailuresPerUser    = 5
	defaultFailuresPerAddress = 100
	defaultThrottleWindow     = time.Minute
	throttleSize              = 100_000 // budgets
)

var errThrottled = errors.New("too many failed logins")

// throttle gives each address, and each user at an address, a budget of failures in a window. A
// user has no budget of their own, which anyone could spend to lock them out.
type throttle struct {
	ThrottleSettings

	mu      sync.Mutex
	budgets *lru.Cache[budgetKey, *budget]
}

type budgetKey struct {
	network    netip.Prefix
	credential string
	user       string // empty for the whole address
}

type budget struct {
	failures int
	ends     time.Time // the window, which the first failure opens

	// Checks in progress are held against the budget, or parallel guesses would all pass.
	pending int
	settled chan struct{} // closed when one ends; nil if nobody waits
}

func newThrottle(s ThrottleSettings) (*throttle, error) {
	if s.PerUser < 0 || s.PerAddress < 0 {
		return nil, errors.New("failures_per_user and failures_per_address must be at least 1")
	}
	s.PerUser, s.PerAddress = cmp.Or(s.PerUser, defaultFailuresPerUser), cmp.Or(s.PerAddress, defaultFailuresPerAddress)
	s.Window = cmp.Or(s.Window, units.Duration(defaultThrottleWindow))
	return &throttle{ThrottleSettings: s, budgets: newLRU[budgetKey, *budget](throttleSize)}, nil
}

// run calls check unless a budget is spent, and charges a rejection to the budgets.
func (t *throttle) run(ctx context.Context, from netip.Addr, credential, user string, check func() (Login, error)) (Login, error) {
	// An IPv6 host picks its address freely from a /64.
	network, _ := from.Prefix(min(from.BitLen(), 64))
	whole := func() (Login, error) {
		return t.charge(ctx, budgetKey{network: network, credential: credential}, t.PerAddress, check)
	}
	// Directories ignore case and spacing, so those must not buy more guesses.
	user = strings.ToLower(strings.Join(strings.Fields(user[:min(len(user), maxNameSize)]), ""))
	if user == "" {
		return whole()
	}
	return t.charge(ctx, budgetKey{network, credential, strings.Clone(user)}, t.PerUser, whole)
}

func (t *throttle) charge(ctx context.Context, key budgetKey, limit int, check func() (Login, error)) (login Login, err error) {
	b, err := t.reserve(ctx, key, limit)
	if err != nil {
		return login, err
	}
	result := rejected // stands if check panics
	defer func() { t.settle(key, b, result) }()
	login, err = check()
	result = outcomeOf(err)
	return login, err
}

// reserve waits until the budget would bear the failure of this check and all those in progress.
func (t *throttle) reserve(ctx context.Context, key budgetKey, limit int) (*budget, error) {
	for {
		b, wait, err := t.tryReserve(key, limit)
		if wait == nil {
			return b, err
		}
		select {
		case <-wait:
		case <-ctx.Done():
			return nil, outageError{fmt.Errorf("wait behind other logins: %w", context.Cause(ctx))}
		}
	}
}

func (t *throttle) tryReserve(key budgetKey, limit int) (b *budget, wait <-chan struct{}, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	b, ok := t.budgets.Get(key)
	if !ok {
		b = &budget{}
		t.budgets.Add(key, b)
	}
	left := time.Until(b.ends)
	if left <= 0 {
		b.failures = 0
	}
	switch {
	case b.failures >= limit:
		return nil, nil, fmt.Errorf("%w: %d from %s; logins resume in %s", errThrottled, b.failures, key.network, left.Round(time.Second))
	case b.failures+b.pending < limit:
		b.pending++
		return b, nil, nil
	case b.settled == nil:
		b.settled = make(chan struct{})
	}
	return nil, b.settled, nil
}

func (t *throttle) settle(key budgetKey, b *budget, result outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	b.pending--
	if result == rejected {
		if b.failures++; b.failures == 1 {
			b.ends = time.Now().Add(time.Duration(t.Window))
		}
	}
	if b.settled != nil {
		close(b.settled)
		b.settled = nil
	}
	// Only failures may take up room, or throttled guesses at new names would push them out.
	if held, _ := t.budgets.Peek(key); held == b && b.failures == 0 && b.pending == 0 {
		t.budgets.Remove(key)
	}
}
