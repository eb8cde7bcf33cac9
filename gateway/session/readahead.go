package session

import "sync/atomic"

const (
	// fullWindow is how far one result is read ahead of its client.
	fullWindow = 8 << 20
	// readAheadBudget is the sum of full windows. Statements past it read one batch ahead.
	readAheadBudget = 256 << 20
)

// readAhead shares out the memory for rows that clients have not yet fetched.
type readAhead struct{ reserved atomic.Int64 }

func (r *readAhead) reserve() (window int64) {
	if r.reserved.Add(fullWindow) <= readAheadBudget {
		return fullWindow
	}
	r.reserved.Add(1 - fullWindow)
	return 1
}

func (r *readAhead) release(window int64) { r.reserved.Add(-window) }
