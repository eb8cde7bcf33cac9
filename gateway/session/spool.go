package session

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"sort"
	"sync"
	"sync/atomic"

	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

const (
	// A result's first bytes are kept in memory, so that a small one never touches the disk.
	spoolMemory = 256 << 10
	// spoolLimit is how much of one result can be read again, and spoolBudget the sum for all.
	spoolLimit  = 64 << 20
	spoolBudget = 2 << 30
)

// spoolSpace is the disk that a gateway's spools share.
type spoolSpace struct {
	dir  string
	used atomic.Int64
}

// spool keeps the start of a result for clients that rewind. Rows are added as they come from the
// engine, so no fetch waits for the disk. A spool that cannot take more stops, and the result goes on.
type spool struct {
	space *spoolSpace

	mu       sync.Mutex
	entries  []spooled
	rows     int64
	bytes    int64
	reserved int64    // of space
	file     *os.File // has no name, so it goes with the process
	stopped  error    // why it takes no more
	loaded   spooled  // the batch that was read last
}

type spooled struct {
	heldBatch       // without its rows if they are in the file
	first     int64 // row
	offset    int64 // in the file
}

func (s *spool) add(b heldBatch) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.stopped != nil {
		return
	}
	entry := spooled{heldBatch: b, first: s.rows}
	if s.bytes += b.size; s.bytes > spoolMemory {
		if entry.offset, s.stopped = s.write(b); s.stopped != nil {
			return
		}
		entry.RecordBatch = nil
	}
	s.entries, s.rows = append(s.entries, entry), s.rows+b.NumRows()
}

// write appends a batch to the file as an Arrow stream of its own.
func (s *spool) write(b heldBatch) (offset int64, err error) {
	if s.bytes > spoolLimit {
		return 0, fmt.Errorf("only its first %s are kept", units.Size(spoolLimit))
	}
	s.reserved += b.size
	if s.space.used.Add(b.size) > spoolBudget {
		return 0, fmt.Errorf("other results had filled the gateway's spool of %s", units.Size(spoolBudget))
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.space.dir, "spool-"); err != nil {
			return 0, err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return 0, err
		}
	}
	offset, err = s.file.Seek(0, io.SeekCurrent)
	out := bufio.NewWriter(s.file)
	stream := ipc.NewWriter(out, ipc.WithSchema(b.Schema()))
	return offset, errors.Join(err, stream.Write(b.RecordBatch), stream.Close(), out.Flush())
}

// cover returns why the first rows of the result cannot be read again, or nil if they can.
func (s *spool) cover(rows int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if rows <= s.rows {
		return nil
	}
	return s.stopped
}

// passed frees a spool that no longer covers the rows fetched. One that is busy has not stopped.
func (s *spool) passed(rows int64) {
	if s.mu.TryLock() {
		defer s.mu.Unlock()
		if rows > s.rows {
			s.release()
		}
	}
}

// batch returns the batch that holds a row, which cover must have accepted.
func (s *spool) batch(row int64) (spooled, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	entry := s.entries[sort.Search(len(s.entries), func(i int) bool { return s.entries[i].first > row })-1]
	if entry.RecordBatch != nil {
		return entry, nil
	}
	if s.loaded.RecordBatch != nil && s.loaded.first == entry.first {
		return s.loaded, nil
	}
	stream, err := ipc.NewReader(io.NewSectionReader(s.file, entry.offset, 1<<62))
	if err == nil {
		entry.RecordBatch, err = stream.Read()
	}
	if err != nil {
		return entry, fmt.Errorf("read the result's spool: %w", err)
	}
	s.loaded = entry
	return entry, nil
}

func (s *spool) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = errClosed
	s.release()
}

func (s *spool) release() {
	if s.file != nil {
		_ = s.file.Close() // nothing in it is wanted
	}
	s.space.used.Add(-s.reserved)
	s.entries, s.loaded, s.file, s.rows, s.reserved = nil, spooled{}, nil, 0, 0
}
