package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"
)

// A workload is one piece of work, done the same way on both servers.
type workload struct {
	name   string
	rows   []string // what each of a run's times measures
	warmUp int      // runs before the timed ones; the first also compares every value
	runs   int
	// prepare, if set, runs once before anything else.
	prepare func(context.Context) error
	// run does the work once, and returns one time for each of rows. It gives every row that it
	// fetched to the answer.
	run func(context.Context, *server, *answer) ([]time.Duration, error)
}

// measure returns, for Kitsune and then Thrift Server, the times of each of a workload's rows. The
// servers take turns, and the one that goes first changes with each round.
func measure(ctx context.Context, w workload, servers [2]*server) (times [2][][]time.Duration, err error) {
	for side := range times {
		times[side] = make([][]time.Duration, len(w.rows))
	}
	for round := -w.warmUp; round < w.runs; round++ {
		var answers [2]answer
		for turn := range servers {
			side := (turn + round + w.warmUp) % 2
			answers[side].hashed = round == -w.warmUp
			took, err := w.run(ctx, servers[side], &answers[side])
			if err != nil {
				return times, fmt.Errorf("%s on %s: %w", w.name, servers[side].name, err)
			}
			for row := 0; round >= 0 && row < len(w.rows); row++ {
				times[side][row] = append(times[side][row], took[row])
			}
		}
		if answers[0] != answers[1] || answers[0].rows == 0 {
			return times, fmt.Errorf("%s: the answers are empty or differ: %+v and %+v", w.name, answers[0], answers[1])
		}
	}
	return times, nil
}

func printHeading(out io.Writer) {
	fmt.Fprintf(out, "| %-50s | %-32s | %-32s | Ratio | Runs |\n|---|---|---|---|---|\n", "Work", "Kitsune", "Thrift Server")
}

// printRow prints medians, each with its quartiles, and how many times faster Kitsune is.
func printRow(out io.Writer, label string, kitsune, spark []time.Duration) {
	cell := func(times []time.Duration) string {
		return fmt.Sprintf("%s (%s to %s)", short(quantile(times, 0.5)), short(quantile(times, 0.25)), short(quantile(times, 0.75)))
	}
	ratio := float64(quantile(spark, 0.5)) / float64(quantile(kitsune, 0.5))
	fmt.Fprintf(out, "| %-50s | %-32s | %-32s | %4.1fx | %4d |\n", label, cell(kitsune), cell(spark), ratio, len(kitsune))
}

// quantile interpolates between the two nearest times.
func quantile(times []time.Duration, q float64) time.Duration {
	sorted := slices.Sorted(slices.Values(times))
	at := q * float64(len(sorted)-1)
	low, high := sorted[int(at)], sorted[min(int(at)+1, len(sorted)-1)]
	return low + time.Duration((at-float64(int(at)))*float64(high-low))
}

func short(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case ms < 100:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}
