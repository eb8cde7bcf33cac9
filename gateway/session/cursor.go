package session

import (
	"context"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

// Orientation is where a fetch starts.
type Orientation int

// After the last page, at the first row, or one page before the last.
const (
	Next Orientation = iota
	First
	Prior
)

// cursor holds the rows between the engine and the client. A batch is acknowledged to the engine
// only when the client, by fetching again, shows that it has received all of it.
type cursor struct {
	mu      sync.Mutex
	arrived chan struct{} // signals a batch, the end or a failure
	ack     func(size int64)

	batches   []heldBatch
	skip      int64 // rows of batches[0] already fetched
	position  int64
	held      int64 // bytes not yet acknowledged
	delivered int64 // of those, the bytes in pages already returned
	complete  bool
	ended     bool // the client has been told so
	err       error
}

type heldBatch struct {
	arrow.RecordBatch
	size int64
}

func newCursor() *cursor { return &cursor{arrived: make(chan struct{}, 1)} }

// feed names where acknowledgements go.
func (c *cursor) feed(ack func(size int64)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ack = ack
}

// push adds a batch, and returns how many bytes are then unacknowledged.
func (c *cursor) push(batch arrow.RecordBatch, size int64) (held int64) {
	c.change(func() {
		if c.err == nil && batch.NumRows() > 0 {
			c.batches = append(c.batches, heldBatch{batch, size})
			c.held += size
		}
		held = c.held
	})
	return held
}

func (c *cursor) finish() { c.change(func() { c.complete = true }) }

// fail drops the rows, so that nobody takes a part of the result for the whole.
func (c *cursor) fail(err error) { c.change(func() { c.err, c.batches, c.held = err, nil, 0 }) }

func (c *cursor) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	c.signal()
}

func (c *cursor) signal() {
	select {
	case c.arrived <- struct{}{}:
	default:
	}
}

// exhausted reports whether the client has nothing more to learn from the cursor.
func (c *cursor) exhausted() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ended || c.err != nil
}

func (c *cursor) fetch(ctx context.Context, from Orientation, maxRows, maxBytes int) (result.Page, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if from != Next && c.position > 0 {
		return result.Page{}, &result.Error{Message: "this result can only be read forwards", SQLState: "HY106"}
	}
	if c.delivered > 0 && !c.complete && c.err == nil {
		c.held -= c.delivered
		c.ack(c.delivered)
	}
	c.delivered = 0
	for len(c.batches) == 0 && !c.complete && c.err == nil {
		c.mu.Unlock()
		select {
		case <-c.arrived:
		case <-ctx.Done():
		}
		c.mu.Lock()
		if ctx.Err() != nil {
			return result.Page{}, context.Cause(ctx)
		}
	}
	c.signal() // for any other fetch that is waiting
	if c.err != nil {
		return result.Page{}, c.err
	}
	page := c.page(int64(max(1, maxRows)), int64(maxBytes))
	c.ended = len(page.Batches) == 0
	return page, nil
}

// page takes what is at hand and does not wait to fill itself.
func (c *cursor) page(rows, bytes int64) result.Page {
	page := result.Page{Offset: c.position}
	for len(c.batches) > 0 && rows > 0 {
		b := c.batches[0]
		perRow := b.size/b.NumRows() + 1
		n := min(rows, b.NumRows()-c.skip, bytes/perRow)
		if n <= 0 && len(page.Batches) > 0 {
			break
		}
		n = max(n, 1)
		page.Batches = append(page.Batches, b.NewSlice(c.skip, c.skip+n))
		rows, bytes, c.position = rows-n, bytes-n*perRow, c.position+n
		if c.skip += n; c.skip == b.NumRows() {
			c.batches[0] = heldBatch{}
			c.batches, c.skip = c.batches[1:], 0
			c.delivered += b.size
		}
	}
	page.More = len(c.batches) > 0 || !c.complete
	return page
}
