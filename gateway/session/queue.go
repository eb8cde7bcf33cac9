package session

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

// queue holds statements back while their user or engine is at its limit. When a place frees, it
// goes to the user with the fewest running, and among equals to the one served longest ago, so
// that one user's backlog cannot starve the rest.
type queue struct {
	mu      sync.Mutex
	users   map[string]*queuedUser
	engines map[string]int
	waiting map[*queuedUser]bool // those with a backlog
	served  int64
}

type queuedUser struct {
	key     string
	running int
	served  int64
	backlog []*turn
}

type turn struct {
	user   *queuedUser
	engine string
	limits policy.Limits
	begun  chan struct{}
}

// enter waits for a statement's turn, and returns the function that ends it.
func (q *queue) enter(ctx context.Context, user, engine string, p *policy.Placement, log func(string)) (leave func(), err error) {
	q.mu.Lock()
	key := p.Policy + "/" + user
	if q.users[key] == nil {
		put(&q.users, key, &queuedUser{key: key})
	}
	t := &turn{user: q.users[key], engine: engine, limits: p.Limits, begun: make(chan struct{})}
	leave = func() { q.leave(t) }
	if q.fits(t) {
		q.begin(t)
		q.mu.Unlock()
		return leave, nil
	}
	ahead := len(t.user.backlog)
	if limit := p.Limits.MaxQueuedStatements; limit > 0 && ahead >= limit {
		q.mu.Unlock()
		return nil, &result.Error{SQLState: stateLimit, Message: fmt.Sprintf(
			"user %q has %d statements waiting, the max_queued_statements of share policy %q: try again later", user, ahead, p.Policy)}
	}
	t.user.backlog = append(t.user.backlog, t)
	if q.waiting == nil {
		q.waiting = map[*queuedUser]bool{}
	}
	q.waiting[t.user] = true
	q.mu.Unlock()

	log(fmt.Sprintf("Queued behind %d of your statements: share policy %q limits how many run at once", ahead, p.Policy))
	select {
	case <-t.begun:
		return leave, nil
	case <-ctx.Done():
		leave()
		return nil, context.Cause(ctx)
	}
}

func (q *queue) fits(t *turn) bool {
	within := func(n, limit int) bool { return limit == 0 || n < limit }
	return within(t.user.running, t.limits.MaxStatementsPerUser) && within(q.engines[t.engine], t.limits.MaxStatementsPerEngine)
}

func (q *queue) begin(t *turn) {
	q.served++
	t.user.running++
	t.user.served = q.served
	put(&q.engines, t.engine, q.engines[t.engine]+1)
	close(t.begun)
}

func (q *queue) leave(t *turn) {
	q.mu.Lock()
	defer q.mu.Unlock()
	select {
	case <-t.begun:
		t.user.running--
		decrement(q.engines, t.engine)
	default:
		q.unqueue(t)
	}
	for next := q.next(); next != nil; next = q.next() {
		q.unqueue(next)
		q.begin(next)
	}
	if t.user.running == 0 && len(t.user.backlog) == 0 {
		delete(q.users, t.user.key)
	}
}

func (q *queue) unqueue(t *turn) {
	if t.user.backlog = slices.DeleteFunc(t.user.backlog, func(other *turn) bool { return other == t }); len(t.user.backlog) == 0 {
		delete(q.waiting, t.user)
	}
}

func (q *queue) next() (best *turn) {
	for u := range q.waiting {
		i := slices.IndexFunc(u.backlog, q.fits)
		if i >= 0 && (best == nil || u.running < best.user.running || (u.running == best.user.running && u.served < best.user.served)) {
			best = u.backlog[i]
		}
	}
	return best
}
