package session

import (
	"sync"
	"time"
)

// clock is a time limit that runs only while someone is waiting for Spark. A client that reads a
// long result slowly is therefore not timed out for it. A nil clock never runs out.
type clock struct {
	mu      sync.Mutex
	left    time.Duration
	expire  func()
	waiters int
	since   time.Time
	timer   *time.Timer
}

func newClock(limit time.Duration, expire func()) *clock {
	if limit <= 0 {
		return nil
	}
	return &clock{left: limit, expire: expire}
}

// run counts time until the returned function is first called.
func (c *clock) run() (stop func()) {
	if c == nil {
		return func() {}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.waiters++; c.waiters == 1 {
		c.since, c.timer = time.Now(), time.AfterFunc(c.left, c.expire)
	}
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.waiters--; c.waiters == 0 {
			c.timer.Stop()
			c.left -= time.Since(c.since)
		}
	})
}
