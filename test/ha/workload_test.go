package ha

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const (
	workers     = 3
	maxRounds   = 2000
	pace        = 500 * time.Millisecond
	insertEvery = 4 // rounds
	resultRows  = 3000
	timeZone    = "Asia/Tokyo"
)

// workload is clients that query, insert and write configuration until they are stopped. A wrong
// answer fails the test at once. A failure is kept, for the fault that is under way to judge.
type workload struct {
	t        *testing.T
	address  string
	database string
	stop     func()
	rounds   [workers]atomic.Int64 // that succeeded

	mu       sync.Mutex
	failures []error
	lost     int          // sessions
	inserts  map[int]bool // by id: whether it was acknowledged
	policies []string     // whose creation was acknowledged
}

func startWorkload(t *testing.T, address, database string, admin *api.Client) *workload {
	w := &workload{t: t, address: address, database: database, inserts: map[int]bool{}}
	running, cancel := context.WithCancel(t.Context())
	var group sync.WaitGroup
	w.stop = func() {
		cancel()
		group.Wait()
	}
	t.Cleanup(w.stop)
	for id := range workers {
		group.Go(func() { w.work(running, id) })
	}
	group.Go(func() {
		for i := 0; i < maxRounds && running.Err() == nil; i++ {
			policy := api.SharePolicy{Name: fmt.Sprint("note-", i), Effect: "deny", Match: &api.Match{Users: []string{"nobody"}}}
			if _, _, err := api.For[api.SharePolicy](admin).Create(running, policy); err == nil {
				w.note(func() { w.policies = append(w.policies, policy.Name) })
			}
			time.Sleep(pace)
		}
	})
	return w
}

func (w *workload) note(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

// furnish opens a session over HTTP, and gives it a database, a setting and a temporary view.
func furnish(ctx context.Context, address, database string) (*hs2client.Session, error) {
	s, err := hs2client.Open(ctx, address, hs2client.Options{User: "alice", Transport: hs2client.HTTP, FetchSize: 250})
	for _, sql := range []string{
		"USE " + database, "SET spark.sql.session.timeZone=" + timeZone, "SET hivevar:place=here",
		fmt.Sprintf("CREATE TEMPORARY VIEW numbers AS SELECT id FROM range(0, %d, 1, 2)", resultRows),
	} {
		if err == nil {
			_, err = s.Query(ctx, sql)
		}
	}
	return s, err
}

// checksummed is a query whose every row depends on its number, the salt and all that furnish set.
type checksummed struct {
	database string
	salt     int
	rows     int // seen so far
	wrong    error
}

func (c *checksummed) sql() string {
	return fmt.Sprintf("SELECT id, crc32(concat_ws(' ', id, %d, current_database(), current_timezone(), '${place}')) FROM numbers", c.salt)
}

func (c *checksummed) see(b *hs2client.Batch) {
	for _, row := range b.Rows() {
		sum := crc32.ChecksumIEEE(fmt.Append(nil, c.rows, " ", c.salt, " ", c.database, " ", timeZone, " here"))
		if c.wrong == nil && (row[0] != int64(c.rows) || row[1] != int64(sum)) {
			c.wrong = fmt.Errorf("row %d should have the checksum %d, and is %v", c.rows, sum, row)
		}
		c.rows++
	}
}

// finish reads the rest of the result. What came before a failure must be right too.
func (c *checksummed) finish(ctx context.Context, t *testing.T, op *hs2client.Operation) error {
	err := op.Each(ctx, c.see)
	assert.NoError(t, c.wrong)
	if err == nil {
		assert.Equal(t, resultRows, c.rows, "a result ended without an error")
	}
	return err
}

func (c *checksummed) run(ctx context.Context, t *testing.T, s *hs2client.Session) error {
	op, err := s.Start(ctx, c.sql())
	if err != nil {
		return err
	}
	return c.finish(ctx, t, op)
}

func (w *workload) work(running context.Context, worker int) {
	var s *hs2client.Session
	for round := 0; round < maxRounds && running.Err() == nil; round++ {
		ctx, cancel := context.WithTimeout(w.t.Context(), launchLimit)
		var err error
		if s == nil {
			if s, err = furnish(ctx, w.address, w.database); err != nil && s != nil {
				_, s = s.Close(ctx), nil
			}
		} else if err = w.round(ctx, s, round*workers+worker, round%insertEvery == 0); err == nil {
			w.rounds[worker].Add(1)
		} else if _, alive := s.Info(ctx, tcli.InfoType_SERVER_NAME); errors.As(alive, new(*hs2client.Error)) {
			_, s = s.Close(ctx), nil
			w.note(func() { w.lost++ })
		}
		cancel()
		if err != nil {
			w.note(func() { w.failures = append(w.failures, err) })
		}
		time.Sleep(pace)
	}
	if s != nil {
		_ = s.Close(w.t.Context()) // after a failed test the gateways may be gone
	}
}

func (w *workload) round(ctx context.Context, s *hs2client.Session, id int, insert bool) error {
	query := checksummed{database: w.database, salt: id}
	if err := query.run(ctx, w.t, s); err != nil || !insert {
		return err
	}
	_, err := s.Query(ctx, fmt.Sprintf("INSERT INTO ledger VALUES (%d)", id))
	w.note(func() { w.inserts[id] = err == nil })
	return err
}

// settle waits until every worker has succeeded twice more, and returns what went wrong since the last call.
func (w *workload) settle(t *testing.T) (failures []error, lostSessions int) {
	t.Helper()
	var goals [workers]int64
	for i := range goals {
		goals[i] = w.rounds[i].Load() + 2
	}
	for i, deadline := 0, time.Now().Add(launchLimit); i < workers; time.Sleep(often) {
		if w.rounds[i].Load() >= goals[i] {
			i++
		} else if !assert.True(t, time.Now().Before(deadline), "the workload does not recover") {
			break
		}
	}
	w.note(func() { failures, lostSessions, w.failures, w.lost = w.failures, w.lost, nil, 0 })
	return failures, lostSessions
}

// audit checks, once the workload has stopped, that each write happened as often as its client was told.
func (w *workload) audit(t *testing.T, s *hs2client.Session, nodes []*node) {
	stored := map[int]int{}
	for _, row := range stack.Query(t, s, "SELECT id FROM "+w.database+".ledger") {
		stored[int(row[0].(int64))]++
	}
	acknowledged := 0
	for id, ok := range w.inserts {
		if ok {
			acknowledged++
			assert.Equal(t, 1, stored[id], "insert %d was acknowledged", id)
		}
		assert.LessOrEqual(t, stored[id], 1, "insert %d", id)
		delete(stored, id)
	}
	assert.Empty(t, stored, "rows that nobody inserted")
	require.NotZero(t, acknowledged)
	require.NotEmpty(t, w.policies)
	for _, n := range nodes {
		policies, err := api.For[api.SharePolicy](n.API).List(t.Context(), "note-")
		require.NoError(t, err)
		var names []string
		for _, p := range policies {
			names = append(names, p.Name)
		}
		assert.Subset(t, names, w.policies)
	}
	var queries int64
	for i := range w.rounds {
		queries += w.rounds[i].Load()
	}
	t.Logf("%d results of %d rows, %d of %d inserts acknowledged, %d configuration writes", queries, resultRows, acknowledged, len(w.inserts), len(w.policies))
}
