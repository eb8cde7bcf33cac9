//go:build linux

package yarn

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
)

// sortedRows come to 80 MB, far more than the gateway and the driver read ahead.
const sortedRows = 400_000

// sorted gives 0, 1, 2... from input in which they are scattered: 7919 shares no factor with their number.
var sorted = fmt.Sprintf("SELECT id * 7919 %% %[1]d AS n, repeat('x', 200) AS filler FROM range(0, %[1]d, 1, 4) ORDER BY n", sortedRows)

// count reads on from row next until it has passed row until, and fails unless each row is its own number.
func count(ctx context.Context, t *testing.T, op *hs2client.Operation, next, until int64) int64 {
	t.Helper()
	for next <= until {
		batch, err := op.Next(ctx)
		require.NoError(t, err, "at row %d", next)
		if batch.Len() == 0 {
			break
		}
		for _, row := range batch.Rows() {
			if row[0] != next {
				require.Equal(t, next, row[0])
			}
			next++
		}
	}
	return next
}

func (s *suite) startSorted(ctx context.Context, t *testing.T) *hs2client.Operation {
	t.Helper()
	op, err := s.session(ctx, t, "bob", nil).Start(ctx, sorted)
	require.NoError(t, err)
	require.NoError(t, op.Wait(ctx))
	return op
}

func (s *suite) orderBy(ctx context.Context, t *testing.T) {
	assert.EqualValues(t, sortedRows, count(ctx, t, s.startSorted(ctx, t), 0, sortedRows))
}

func (s *suite) executorLoss(ctx context.Context, t *testing.T) {
	op := s.startSorted(ctx, t)
	next := count(ctx, t, op, 0, sortedRows*6/10)
	app := s.only(ctx, t, "bob")
	lost := s.executors(ctx, t, app)
	require.NotEmpty(t, lost)
	s.killExecutors(ctx, t, lost)

	// No two rows tie, so computing them again gives the same ones, and an error is not good enough.
	assert.EqualValues(t, sortedRows, count(ctx, t, op, next, sortedRows))
	assert.NotSubset(t, lost, s.executors(ctx, t, app), "new executors made the rest")
}
