package session

import (
	"context"
	"fmt"
	"sync"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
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
	spool   spool

	batches   []heldBatch
	skip      int64 // rows of batches[0] already fetched
	frontier  int64 // rows that have ever been fetched; those before it come from the spool
	position  int64 // of the next row to fetch
	pageStart int64 // of the last page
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

func newCursor(space *spoolSpace) *cursor {
	return &cursor{arrived: make(chan struct{}, 1), spool: spool{space: space}}
}

// feed names where acknowledgements go.
func (c *cursor) feed(ack func(size int64)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.ack = ack
}

// push adds a batch, and returns how many bytes are then unacknowledged.
func (c *cursor) push(batch arrow.RecordBatch, size int64) (held int64) {
	if batch.NumRows() > 0 {
		c.spool.add(heldBatch{batch, size})
	}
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
func (c *cursor) fail(err error) {
	c.change(func() { c.err, c.batches, c.held = err, nil, 0 })
	c.spool.close()
}

func (c *cursor) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	c.signal()
}

func (c *cursor) signal() { wait.Signal(c.arrived) }

// exhausted reports whether the client has nothing more to learn from the cursor.
func (c *cursor) exhausted() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.ended || c.err != nil
}

func (c *cursor) fetch(ctx context.Context, from Orientation, maxRows, maxBytes int) (result.Page, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rows := int64(max(1, maxRows))
	if err := c.seek(from, rows); err != nil {
		return result.Page{}, err
	}
	if c.delivered > 0 && !c.complete && c.err == nil {
		c.held -= c.delivered
		c.ack(c.delivered)
	}
	c.delivered = 0
	for c.position == c.frontier && len(c.batches) == 0 && !c.complete && c.err == nil {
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
	c.pageStart = c.position
	page, err := c.page(rows, int64(maxBytes))
	if err != nil {
		c.position = c.pageStart
		return result.Page{}, err
	}
	c.ended = len(page.Batches) == 0
	return page, nil
}

// seek moves to where a fetch of some rows starts. A refusal leaves the position as it was.
func (c *cursor) seek(from Orientation, rows int64) error {
	if from == Next || c.err != nil {
		return c.err
	}
	if err := c.spool.cover(c.frontier); err != nil {
		return &result.Error{SQLState: "HY106", Message: fmt.Sprintf("cannot go back in this result: %v. Read on, or run the statement again", err)}
	}
	if c.position = 0; from == Prior {
		c.position = max(0, c.pageStart-rows)
	}
	return nil
}

// page takes what is at hand and does not wait to fill itself.
func (c *cursor) page(rows, bytes int64) (result.Page, error) {
	page := result.Page{Offset: c.position}
	for rows > 0 && c.hasRows() {
		b, skip, err := c.current()
		if err != nil {
			return page, err
		}
		perRow := b.size/b.NumRows() + 1
		n := min(rows, b.NumRows()-skip, bytes/perRow)
		if n <= 0 && len(page.Batches) > 0 {
			break
		}
		n = max(n, 1)
		page.Batches = append(page.Batches, b.NewSlice(skip, skip+n))
		rows, bytes = rows-n, bytes-n*perRow
		c.advance(n)
	}
	page.More = c.hasRows() || !c.complete
	return page, nil
}

func (c *cursor) hasRows() bool { return c.position < c.frontier || len(c.batches) > 0 }

// current returns the batch that holds the next row, and the rows in it before that one.
func (c *cursor) current() (b heldBatch, skip int64, err error) {
	if start := c.frontier - c.skip; c.position >= start {
		return c.batches[0], c.position - start, nil
	}
	entry, err := c.spool.batch(c.position)
	return entry.heldBatch, c.position - entry.first, err
}

// advance moves past rows of the current batch.
func (c *cursor) advance(rows int64) {
	if c.position += rows; c.position <= c.frontier {
		return
	}
	c.skip, c.frontier = c.skip+c.position-c.frontier, c.position
	if b := c.batches[0]; c.skip == b.NumRows() {
		c.batches[0] = heldBatch{}
		c.batches, c.skip = c.batches[1:], 0
		c.delivered += b.size
		c.spool.passed(c.frontier)
	}
}
