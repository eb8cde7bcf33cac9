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

// share is one operation's part of the budget. The zero value is none.
type share struct{ bytes atomic.Int64 }

// reserve fills a share, and returns the window that it allows.
func (r *readAhead) reserve(s *share) (window int64) {
	if r.reserved.Add(fullWindow) > readAheadBudget {
		r.reserved.Add(-fullWindow)
		return 1
	}
	s.bytes.Store(fullWindow)
	return fullWindow
}

// shrink gives back all of a share beyond the given size.
func (r *readAhead) shrink(s *share, to int64) {
	for had := s.bytes.Load(); had > to; had = s.bytes.Load() {
		if s.bytes.CompareAndSwap(had, to) {
			r.reserved.Add(to - had)
		}
	}
}
