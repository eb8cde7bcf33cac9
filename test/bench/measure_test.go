package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var twoServers = [2]*server{{name: "k"}, {name: "s"}}

func TestServersTakeTurnsAndWarmUpIsNotTimed(t *testing.T) {
	var order string
	w := workload{rows: []string{"only"}, warmUp: 1, runs: 2}
	w.run = func(_ context.Context, s *server, a *answer) ([]time.Duration, error) {
		order, a.rows = order+s.name, 1
		return []time.Duration{time.Duration(len(order))}, nil
	}
	times, err := measure(t.Context(), w, twoServers)
	require.NoError(t, err)
	assert.Equal(t, "ksskks", order)
	assert.Equal(t, [2][][]time.Duration{{{4, 5}}, {{3, 6}}}, times)
}

func TestAnswersThatDifferEndTheRun(t *testing.T) {
	w := workload{rows: []string{"only"}, runs: 1}
	w.run = func(_ context.Context, s *server, a *answer) ([]time.Duration, error) {
		a.rows, a.sum = 1, uint64(s.name[0])
		return []time.Duration{1}, nil
	}
	_, err := measure(t.Context(), w, twoServers)
	assert.ErrorContains(t, err, "differ")
}

func TestARowHasMediansQuartilesAndTheirRatio(t *testing.T) {
	const ms = time.Millisecond
	var out strings.Builder
	printRow(&out, "work", []time.Duration{30 * ms, 10 * ms, 20 * ms}, []time.Duration{40 * ms, 80 * ms})
	assert.Equal(t, "| work | 20.0 ms (15.0 ms to 25.0 ms) | 60.0 ms (50.0 ms to 70.0 ms) | 3.0x | 3 |", strings.Join(strings.Fields(out.String()), " "))
}
