package session

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
)

// countingCursor holds a complete result that counts from 0, in batches that claim to be of a size.
func countingCursor(space *spoolSpace, size int64, batchRows ...int) (c *cursor, total int64) {
	c = newCursor(space)
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil)
	for _, rows := range batchRows {
		builder := array.NewInt64Builder(memory.DefaultAllocator)
		for range rows {
			builder.Append(total)
			total++
		}
		c.push(array.NewRecordBatch(schema, []arrow.Array{builder.NewArray()}, int64(rows)), size)
	}
	c.finish()
	return c, total
}

func counted(page result.Page) []int64 {
	values := []int64{}
	for _, batch := range page.Batches {
		values = append(values, batch.Column(0).(*array.Int64).Values()...)
	}
	return values
}

func TestACursorScrollsLikeASlice(t *testing.T) {
	space := &spoolSpace{dir: t.TempDir()}
	rapid.Check(t, func(r *rapid.T) {
		c, total := countingCursor(space, spoolMemory/2, rapid.SliceOfN(rapid.IntRange(0, 9), 0, 8).Draw(r, "batches")...)
		var start, end int64
		for range 20 {
			from, rows := rapid.SampledFrom([]Orientation{Next, Next, Next, First, Prior}).Draw(r, "from"), rapid.IntRange(1, 15).Draw(r, "rows")
			start = map[Orientation]int64{Next: end, First: 0, Prior: max(0, start-int64(rows))}[from]
			end = min(total, start+int64(rows))
			want := []int64{}
			for n := start; n < end; n++ {
				want = append(want, n)
			}
			page, err := c.fetch(t.Context(), from, rows, 1<<30)
			require.NoError(r, err)
			require.Equal(r, []any{start, want, end < total}, []any{page.Offset, counted(page), page.More})
		}
		c.fail(errClosed)
		require.Zero(r, space.used.Load())
	})
	names, err := os.ReadDir(space.dir)
	require.NoError(t, err)
	assert.Empty(t, names)
}

func TestPastItsSpoolACursorOnlyGoesForward(t *testing.T) {
	full := &spoolSpace{dir: t.TempDir()}
	full.used.Store(spoolBudget - spoolLimit/2)
	for reason, space := range map[string]*spoolSpace{"only its first": {dir: t.TempDir()}, "other results": full} {
		before := space.used.Load()
		c, _ := countingCursor(space, spoolLimit/2, 2, 2, 2, 2)
		fetch := func(from Orientation, rows int) []int64 {
			page, err := c.fetch(t.Context(), from, rows, 1<<30)
			require.NoError(t, err)
			return counted(page)
		}
		assert.Equal(t, []int64{0, 1}, fetch(Next, 2))
		assert.Equal(t, []int64{0, 1, 2, 3, 4, 5}, fetch(First, 6))
		assert.Equal(t, before, space.used.Load(), "a spool that is of no more use is freed")

		_, err := c.fetch(t.Context(), First, 1, 1<<30)
		assert.ErrorContains(t, err, reason)
		assert.Equal(t, []int64{6, 7}, fetch(Next, 9))
	}
}

func TestAFailingDiskCostsOnlyTheRewind(t *testing.T) {
	c, _ := countingCursor(&spoolSpace{dir: filepath.Join(t.TempDir(), "missing")}, spoolMemory+1, 3)
	page, err := c.fetch(t.Context(), First, 9, 1<<30)
	require.NoError(t, err)
	assert.Equal(t, []int64{0, 1, 2}, counted(page))
	_, err = c.fetch(t.Context(), Prior, 9, 1<<30)
	assert.ErrorContains(t, err, "no such file")
}
