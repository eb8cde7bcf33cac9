package main

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSidesTakeTurnsAndWarmUpIsNotTimed(t *testing.T) {
	var order string
	named := func(name string) side {
		return side{name, func(_ context.Context, a *answer) ([]time.Duration, error) {
			order, a.rows = order+name, 1
			return []time.Duration{time.Duration(len(order))}, nil
		}}
	}
	samples, err := rounds{warmUp: 1, timed: 2}.measure(t.Context(), named("k"), named("s"))
	require.NoError(t, err)
	assert.Equal(t, "ksskks", order)
	assert.Equal(t, [][]sample{{{4, 5}}, {{3, 6}}}, samples)
}

func TestAnswersThatDifferEndTheRun(t *testing.T) {
	summing := func(sum uint64) side {
		return side{run: timed(func(_ context.Context, a *answer) error {
			a.rows, a.sum = 1, sum
			return nil
		})}
	}
	_, err := rounds{timed: 1}.measure(t.Context(), summing(1), summing(1), summing(2))
	assert.ErrorContains(t, err, "differ")
}

func TestASampleIsItsMedianAndQuartiles(t *testing.T) {
	const ms = time.Millisecond
	odd, even := sample{30 * ms, 10 * ms, 20 * ms}, sample{40 * ms, 80 * ms}
	assert.Equal(t, "20.0 ms (15.0 ms to 25.0 ms)", odd.String())
	assert.Equal(t, "60.0 ms (50.0 ms to 70.0 ms)", even.String())
	assert.Equal(t, "3.0x", ratio(even.median(), odd.median()))
}
