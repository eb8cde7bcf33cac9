package local

import (
	"context"
	"encoding/binary"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// sharedEngine is a gateway on which everyone shares one engine with a 1 GiB driver.
type sharedEngine struct{ *stack.Gateway }

func TestResults(t *testing.T) {
	g := sharedEngine{stack.Start(t, stack.Options{})}
	require.NoError(t, g.Apply(t.Context(),
		api.EnginePool{Name: "shared", DriverMemory: "1g", DriverCores: new(2)},
		api.SharePolicy{Name: "everyone", Pool: "shared", ShareLevel: "SERVER"},
		api.SharePolicy{
			Name: "dashboards", Priority: new(1), Match: &api.Match{Users: []string{"dashboard"}}, Pool: "shared", ShareLevel: "SERVER",
			Limits: &api.Limits{MaxResultRows: new(int64(5000)), StatementTimeout: "3s"},
		},
		api.ConfigAllowlist{Name: "zones", Settings: map[string]api.SettingRule{"spark.sql.session.timeZone": {}}},
	))

	t.Run("launch progress reaches the log", g.launchLog)
	t.Run("timestamps print as Spark prints them", g.timestamps)
	t.Run("errors carry Spark's SQLSTATE", g.errors)
	t.Run("LIMIT reads only what it needs", g.limit)
	t.Run("a large ORDER BY is in order", g.orderBy)
	t.Run("many tiny partitions", g.tinyPartitions)
	t.Run("cancel frees the cores", g.cancel)
	t.Run("one user's long job leaves others their share", g.fairShare)
	t.Run("limits give errors", g.limits)
	t.Run("lost blocks", g.lostBlocks)
	t.Run("5 GB with a stalled reader", g.hugeResult)
	t.Run("others' changes are seen", g.freshReads)
	t.Run("a cache never crosses users", g.cachePerUser)
	t.Run("concurrent inserts all land", g.concurrentInserts)

	engines, err := g.API.Engines(t.Context(), api.EngineFilter{})
	require.NoError(t, err)
	require.Len(t, engines, 1, "one engine served it all")
}

func start(t *testing.T, s *hs2client.Session, sql string) *hs2client.Operation {
	t.Helper()
	op, err := s.Start(t.Context(), sql)
	require.NoError(t, err)
	return op
}

// sequence checks that the first column of a result counts up from 0.
type sequence struct {
	next   int64
	broken bool
}

func (s *sequence) visit(b *hs2client.Batch) {
	for i := range b.Len() {
		s.broken = s.broken || int64(binary.BigEndian.Uint64(b.Vectors[0].Bytes(i))) != s.next
		s.next++
	}
}

// begin waits for a statement and reads its first batch.
func (s *sequence) begin(t *testing.T, op *hs2client.Operation) {
	t.Helper()
	require.NoError(t, op.Wait(t.Context()))
	batch, err := op.Next(t.Context())
	require.NoError(t, err)
	s.visit(batch)
}

func requireSequence(t *testing.T, s *hs2client.Session, sql string, rows int64) {
	t.Helper()
	var seq sequence
	require.NoError(t, start(t, s, sql).Each(t.Context(), seq.visit))
	require.Equal(t, sequence{next: rows}, seq, sql)
}

// blocks returns the files in which the engine holds unread rows, and their size.
func (g sharedEngine) blocks() (files []string, size int64) {
	_ = filepath.WalkDir(filepath.Join(g.DataDir, "engines"), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.HasPrefix(entry.Name(), "input-") {
			if info, err := entry.Info(); err == nil {
				files, size = append(files, path), size+info.Size()
			}
		}
		return nil
	})
	return files, size
}

func (g sharedEngine) requireNoBlocks(t *testing.T) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, size := g.blocks()
		assert.Zero(c, size)
	}, time.Minute, 100*time.Millisecond)
}

func (g sharedEngine) launchLog(t *testing.T) {
	op := start(t, g.Session(t, "alice", nil), "SELECT current_user()")
	require.NoError(t, op.Wait(t.Context()))
	lines, err := op.Logs(t.Context())
	require.NoError(t, err)
	assert.Regexp(t, `(?s)is requested.*is submitted.*is starting.*is registered: Spark 4\.1.*is ready`, strings.Join(lines, "\n"))
	rows, err := op.Collect(t.Context())
	require.NoError(t, err)
	assert.Equal(t, [][]any{{"alice"}}, rows)
}

func (g sharedEngine) timestamps(t *testing.T) {
	s := g.Session(t, "alice", nil)
	for _, zone := range []string{"UTC", "America/Los_Angeles", "Australia/Lord_Howe", "PST", "+05:45", "Africa/Casablanca"} {
		stack.Query(t, s, "SET TIME ZONE '"+zone+"'")
		// From the year 100 to 9600, in steps that drift through the seasons.
		for _, row := range stack.Query(t, s, "SELECT t, CAST(t AS STRING) FROM (SELECT timestamp_micros(id * 60000000123457L - 59000000000000000L) t FROM range(5000))") {
			require.Equal(t, row[1], row[0], zone)
		}
	}
}

func (g sharedEngine) errors(t *testing.T) {
	s := g.Session(t, "alice", nil)
	for sql, state := range map[string]string{
		"SELEC 1":        "42601",
		"SELECT nothing": "42703",
		"SELECT 1 / (id - 9) FROM range(0, 10, 1, 4)": "22012",
	} {
		var failure *hs2client.Error
		require.ErrorAs(t, start(t, s, sql).Wait(t.Context()), &failure, sql)
		assert.Equal(t, state, failure.SQLState, failure.Message)
	}

	var seq sequence
	err := start(t, s, "SELECT id, 1 / (id - 2999999) FROM range(0, 3000000, 1, 1)").Each(t.Context(), seq.visit)
	require.ErrorContains(t, err, "DIVIDE_BY_ZERO", "a late failure must not look like the end of the result")
	assert.False(t, seq.broken)
}

func (g sharedEngine) limit(t *testing.T) {
	s := g.Session(t, "alice", nil)
	requireSequence(t, s, "SELECT id, assert_true(id < 1000) FROM range(0, 400000, 1, 400) LIMIT 10", 10)
	requireSequence(t, s, "SELECT id FROM range(0, 4000000, 1, 400) LIMIT 123457", 123457)
	requireSequence(t, s, "SELECT id FROM range(0, 50, 1, 400) LIMIT 70", 50)
	requireSequence(t, s, "SELECT id FROM range(100) LIMIT 0", 0)
	requireSequence(t, s, "SELECT id - 5 FROM range(0, 100, 1, 7) LIMIT 10 OFFSET 5", 10)
	requireSequence(t, s, "SELECT 99999 - id AS n FROM range(100000) ORDER BY n LIMIT 20", 20)
	requireSequence(t, s, "SELECT 99999 - id AS n FROM range(100000) ORDER BY n LIMIT 5000", 5000)
	assert.Len(t, stack.Query(t, s, "SELECT id % 1000, count(*) FROM range(100000) GROUP BY 1 LIMIT 7"), 7)
}

func (g sharedEngine) orderBy(t *testing.T) {
	requireSequence(t, g.Session(t, "alice", nil),
		"SELECT id * 7919 % 2000003 AS n, sha1(CAST(id AS STRING)) FROM range(0, 2000003, 1, 8) ORDER BY n", 2000003)
}

func (g sharedEngine) tinyPartitions(t *testing.T) {
	requireSequence(t, g.Session(t, "alice", nil), "SELECT id FROM range(0, 3000, 1, 1000)", 3000)
}

const endless = "SELECT max(hash(id)) FROM range(1000000000000000)"

func (g sharedEngine) cancel(t *testing.T) {
	s := g.Session(t, "alice", nil)
	for _, sql := range []string{endless, "BEGIN DECLARE i INT DEFAULT 0; WHILE true DO SET i = 1; END WHILE; END"} {
		op := start(t, s, sql)
		_, err := op.Status(t.Context()) // the long poll lets it start
		require.NoError(t, err)
		require.NoError(t, op.Cancel(t.Context()))
		require.Error(t, op.Wait(t.Context()))
		requireSequence(t, s, "SELECT id FROM range(10)", 10)
	}
}

func (g sharedEngine) fairShare(t *testing.T) {
	// Hours of short tasks, behind which a first-come scheduler would keep bob.
	long := start(t, g.Session(t, "alice", nil), "SELECT max(hash(id)) FROM range(0, 10000000000000, 1, 50000)")
	require.Eventually(t, func() bool {
		lines, _ := long.Logs(t.Context())
		return strings.Contains(strings.Join(lines, ""), "of 50000 tasks done")
	}, time.Minute, 100*time.Millisecond)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := g.Session(t, "bob", nil).Query(ctx, "SELECT id FROM range(10)")
	require.NoError(t, err)
	require.NoError(t, long.Cancel(t.Context()))
}

func (g sharedEngine) limits(t *testing.T) {
	s := g.Session(t, "dashboard", nil)
	requireSequence(t, s, "SELECT id FROM range(5000)", 5000)
	_, err := s.Query(t.Context(), "SELECT id FROM range(5001)")
	require.ErrorContains(t, err, `max_result_rows of 5000 in share policy "dashboards"`)
	_, err = s.Query(t.Context(), endless)
	require.ErrorContains(t, err, "statement_timeout of 3s")
}

// Deleting the blocks does to a result what the loss of an executor does.
func (g sharedEngine) lostBlocks(t *testing.T) {
	s := g.Session(t, "alice", nil)
	read := func(column string) (seq sequence, err error) {
		g.requireNoBlocks(t)
		op := start(t, s, "SELECT id, "+column+" FROM range(0, 400000, 1, 2)")
		seq.begin(t, op)
		// A task whose file goes while it writes would fail, which is another fault than this one.
		var before int64
		require.Eventually(t, func() bool {
			_, size := g.blocks()
			written := size > 60*units.MiB && size == before
			before = size
			return written
		}, time.Minute, time.Second)
		files, _ := g.blocks()
		for _, file := range files {
			require.NoError(t, os.RemoveAll(file))
		}
		err = op.Each(t.Context(), seq.visit)
		return seq, err
	}
	seq, err := read("repeat(sha1(CAST(id AS STRING)), 5)")
	require.NoError(t, err)
	require.Equal(t, sequence{next: 400000}, seq)

	// Each encryption takes a fresh nonce, so these rows come out differently every time.
	seq, err = read("aes_encrypt(repeat(sha1(CAST(id AS STRING)), 5), '0123456789abcdef')")
	require.ErrorContains(t, err, "gave different rows")
	require.False(t, seq.broken)
}

func (g sharedEngine) hugeResult(t *testing.T) {
	const rows = 1_000_000 // of 5,000 bytes
	s := g.Session(t, "alice", nil)
	var seq sequence
	op := start(t, s, fmt.Sprintf("SELECT id, repeat(lpad(CAST(id AS STRING), 100, 'x'), 50) FROM range(0, %d, 1, 2)", rows))
	seq.begin(t, op)

	// While the reader stalls, the engine takes bounded disk, and then gives both cores back.
	requireSequence(t, g.Session(t, "bob", nil), "SELECT id FROM range(10)", 10)
	var peak int64
	for deadline := time.Now().Add(15 * time.Second); time.Now().Before(deadline); time.Sleep(500 * time.Millisecond) {
		_, size := g.blocks()
		peak = max(peak, size)
	}
	assert.Less(t, peak, 1500*units.MiB)

	require.NoError(t, op.Each(t.Context(), seq.visit))
	require.Equal(t, sequence{next: rows}, seq)
	g.requireNoBlocks(t)

	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.PID())); err == nil {
		var kib int64
		_, after, _ := strings.Cut(string(status), "VmHWM:")
		_, err := fmt.Sscan(after, &kib)
		require.NoError(t, err)
		t.Logf("the gateway's peak memory was %d MiB, and the engine's disk %d MiB", kib/1024, peak/units.MiB)
		assert.Less(t, kib*units.KiB, 300*units.MiB)
	}
}

func (g sharedEngine) freshReads(t *testing.T) {
	alice, bob := g.Session(t, "alice", nil), g.Session(t, "bob", nil)
	stack.Query(t, alice, "CREATE TABLE fresh (a INT, p INT) USING parquet PARTITIONED BY (p)")
	stack.Query(t, alice, "INSERT INTO fresh VALUES (1, 1)")
	require.Len(t, stack.Query(t, alice, "SELECT * FROM fresh"), 1)
	stack.Query(t, bob, "ALTER TABLE fresh ADD COLUMN b STRING")
	stack.Query(t, bob, "INSERT INTO fresh VALUES (2, 'x', 1)")
	assert.Equal(t, [][]any{{int64(1), nil, int64(1)}, {int64(2), "x", int64(1)}}, stack.Query(t, alice, "SELECT * FROM fresh ORDER BY a"))
}

func (g sharedEngine) cachePerUser(t *testing.T) {
	alice, bob := g.Session(t, "alice", nil), g.Session(t, "bob", nil)
	stack.Query(t, alice, "CREATE TABLE pay USING parquet AS SELECT * FROM VALUES ('alice', 1), ('bob', 2) t(name, amount)")
	stack.Query(t, alice, "CREATE VIEW mine AS SELECT name FROM pay WHERE name = current_user()")
	stack.Query(t, alice, "CREATE VIEW nested AS SELECT name FROM pay WHERE name IN (SELECT session_user())")
	for _, view := range []string{"mine", "nested"} {
		stack.Query(t, alice, "CACHE TABLE "+view)
		assert.Equal(t, [][]any{{"bob"}}, stack.Query(t, bob, "SELECT * FROM "+view))
		assert.Equal(t, [][]any{{"alice"}}, stack.Query(t, alice, "SELECT * FROM "+view))
	}
}

func (g sharedEngine) concurrentInserts(t *testing.T) {
	const writers, inserts, rows = 3, 3, 100
	s := g.Session(t, "alice", nil)
	stack.Query(t, s, "CREATE TABLE flat (n BIGINT, p INT) USING parquet")
	stack.Query(t, s, "CREATE TABLE parted (n BIGINT, p INT) USING parquet PARTITIONED BY (p)")
	var all sync.WaitGroup
	for w := range writers {
		writer := g.Session(t, fmt.Sprint("writer", w), nil)
		all.Go(func() {
			for i := range inserts {
				for _, table := range []string{"flat", "parted"} {
					_, err := writer.Query(t.Context(), fmt.Sprintf("INSERT INTO %s SELECT id + %d, %d FROM range(%d)", table, (w*inserts+i)*rows, i, rows))
					assert.NoError(t, err)
				}
			}
		})
	}
	all.Wait()
	requireSequence(t, s, "SELECT n FROM flat ORDER BY n", writers*inserts*rows)
	requireSequence(t, s, "SELECT n FROM parted ORDER BY n", writers*inserts*rows)
}
