package kerberos

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// replayWindow is the longest that an authenticator passes the clock check: one from a clock
	// that runs maxSkew ahead does so for twice that time.
	replayWindow = 2 * maxSkew

	// Logins in one window. The cache refuses rather than forgets, and no one client can fill it.
	maxLogins          = 1_000_000
	maxLoginsPerClient = 100_000
)

// replayCache remembers each authenticator for at least replayWindow.
type replayCache struct {
	mu                sync.Mutex
	current, previous map[[16]byte]struct{}
	logins            map[string]int // by client, in current
	began             time.Time      // of current
}

// admit records an authenticator by its ciphertext, which cannot be changed without the session
// key, unlike the wrappers around it.
func (c *replayCache) admit(client string, authenticator []byte) error {
	digest := sha256.Sum256(authenticator)
	id := [16]byte(digest[:])

	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.began) > replayWindow {
		c.previous, c.current, c.logins, c.began = c.current, map[[16]byte]struct{}{}, map[string]int{}, time.Now()
	}
	_, recent := c.current[id]
	_, older := c.previous[id]
	switch {
	case recent || older:
		return errors.New("the token is a replay")
	case c.logins[client] >= maxLoginsPerClient || len(c.current) >= maxLogins:
		return fmt.Errorf("the replay cache is full: it takes %d logins in %s, and %d of one client", maxLogins, replayWindow, maxLoginsPerClient)
	}
	c.current[id] = struct{}{}
	c.logins[client]++
	return nil
}
