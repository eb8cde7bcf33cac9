package auth

import (
	"errors"
	"slices"
	"sync"
)

// Outcome is how a login attempt ended.
type Outcome string

// The outcomes.
const (
	Accepted    Outcome = "accepted"
	Rejected    Outcome = "rejected"    // the credential is wrong
	Unavailable Outcome = "unavailable" // a server that the check needs did not answer
	Throttled   Outcome = "throttled"   // not checked, after too many rejections
)

// outageError marks a failure that is not the client's doing, so it does not count against them.
type outageError struct{ error }

func outcomeOf(err error) Outcome {
	_, outage := errors.AsType[outageError](err)
	switch {
	case err == nil:
		return Accepted
	case errors.Is(err, errThrottled):
		return Throttled
	case outage:
		return Unavailable
	}
	return Rejected
}

// Count is how many attempts with one kind of credential had one outcome since the gateway started.
type Count struct {
	Credential string // password, token, ticket or certificate
	Outcome    Outcome
	Total      uint64
}

type counts struct {
	mu   sync.Mutex
	list []Count
}

func (c *counts) add(credential string, outcome Outcome) Count {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.list, func(n Count) bool { return n.Credential == credential && n.Outcome == outcome })
	if i < 0 {
		i, c.list = len(c.list), append(c.list, Count{Credential: credential, Outcome: outcome})
	}
	c.list[i].Total++
	return c.list[i]
}

// Counts returns the totals that are above zero.
func (a *Authenticator) Counts() []Count {
	a.counts.mu.Lock()
	defer a.counts.mu.Unlock()
	return slices.Clone(a.counts.list)
}
