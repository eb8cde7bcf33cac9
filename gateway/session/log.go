package session

import (
	"slices"
	"sync"
	"time"
)

// maxLogLines bounds one operation's log. Lines past it are dropped.
const maxLogLines = 2000

// clientLog is what an operation tells its client while it runs.
type clientLog struct {
	mu    sync.Mutex
	lines []string
	// earlier is the launch that the operation waited for. Its lines come first.
	earlier           *clientLog
	read, readEarlier int
}

// add ignores an empty line.
func (l *clientLog) add(line string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if line != "" && len(l.lines) < maxLogLines {
		l.lines = append(l.lines, time.Now().Format("2006-01-02 15:04:05 ")+line)
	}
}

// next returns up to limit lines that it has not returned before.
func (l *clientLog) next(fromStart bool, limit int) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if fromStart {
		l.read, l.readEarlier = 0, 0
	}
	var lines []string
	if l.earlier != nil {
		l.earlier.mu.Lock()
		lines = take(l.earlier.lines, &l.readEarlier, limit)
		l.earlier.mu.Unlock()
	}
	return slices.Concat(lines, take(l.lines, &l.read, limit-len(lines)))
}

func take(lines []string, read *int, limit int) []string {
	from := *read
	*read += max(0, min(len(lines)-from, limit))
	return lines[from:*read]
}
