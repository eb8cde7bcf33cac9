package transport

import (
	"errors"
	"os"
	"sync"
	"time"
)

const watchInterval = 500 * time.Millisecond

// watch ends a connection's context if its client leaves in the middle of a call. That takes a
// goroutine blocked in a read, which is too dear for each call of a client that makes one a row, so
// only calls that last from one sweep to the next get one.
type watch struct {
	mu      sync.Mutex
	inCall  bool
	swept   bool          // a sweep has seen this call
	stopped chan struct{} // not nil while a goroutine reads for this call
}

func (s *Server) watchSlowCalls() {
	sweeps := time.NewTicker(watchInterval)
	defer sweeps.Stop()
	for {
		select {
		case <-sweeps.C:
			s.each(func(c *conn) { c.watch.sweep(c) })
		case <-s.ctx.Done():
			return
		}
	}
}

func (w *watch) begin() {
	w.mu.Lock()
	w.inCall, w.swept = true, false
	w.mu.Unlock()
}

func (w *watch) sweep(c *conn) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.inCall && w.swept && w.stopped == nil {
		stopped := make(chan struct{})
		w.stopped = stopped
		go func() {
			defer close(stopped)
			if _, err := c.reader.Peek(1); err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
				c.cancel()
			}
		}()
	}
	w.swept = true
}

// end takes the reader back.
func (w *watch) end(c *conn) {
	w.mu.Lock()
	stopped := w.stopped
	w.inCall, w.stopped = false, nil
	w.mu.Unlock()
	if stopped != nil {
		_ = c.socket.SetReadDeadline(time.Now())
		<-stopped
		_ = c.socket.SetReadDeadline(time.Time{})
	}
}
