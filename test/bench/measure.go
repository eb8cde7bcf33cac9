package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// A side is one of the things compared.
type side struct {
	name string
	// run does the work once, and returns one or more times. It gives every row that it fetched to the answer.
	run func(context.Context, *answer) ([]time.Duration, error)
}

// rounds says how often each side runs.
type rounds struct {
	warmUp, timed int
	// counted compares only the numbers of rows. Otherwise the first round compares every value too.
	counted bool
}

// A sample is the times of one piece of work.
type sample []time.Duration

// measure returns, for each side, a sample of each of the times that it gives. The sides take turns,
// and the one that goes first changes with each round.
func (r rounds) measure(ctx context.Context, sides ...side) ([][]sample, error) {
	samples := make([][]sample, len(sides))
	for round := range r.warmUp + r.timed {
		answers := make([]answer, len(sides))
		for turn := range sides {
			n := (turn + round) % len(sides)
			answers[n].hashed = round == 0 && !r.counted
			took, err := sides[n].run(ctx, &answers[n])
			if err != nil {
				return nil, fmt.Errorf("%s: %w", sides[n].name, err)
			}
			if samples[n] == nil {
				samples[n] = make([]sample, len(took))
			}
			for i := 0; round >= r.warmUp && i < len(took); i++ {
				samples[n][i] = append(samples[n][i], took[i])
			}
		}
		if answers[0].rows == 0 || slices.ContainsFunc(answers, func(a answer) bool { return a != answers[0] }) {
			return nil, fmt.Errorf("the answers are empty or differ: %+v", answers)
		}
	}
	return samples, nil
}

// timed makes a side's run of work that has one time.
func timed(work func(context.Context, *answer) error) func(context.Context, *answer) ([]time.Duration, error) {
	return func(ctx context.Context, a *answer) ([]time.Duration, error) {
		start := time.Now()
		err := work(ctx, a)
		return since(start), err
	}
}

func since(start time.Time) []time.Duration { return []time.Duration{time.Since(start)} }

// quantile interpolates between the two nearest times.
func (s sample) quantile(q float64) time.Duration {
	sorted := slices.Sorted(slices.Values(s))
	at := q * float64(len(sorted)-1)
	low, high := sorted[int(at)], sorted[min(int(at)+1, len(sorted)-1)]
	return low + time.Duration((at-float64(int(at)))*float64(high-low))
}

func (s sample) median() time.Duration { return s.quantile(0.5) }

// String is the median with its quartiles.
func (s sample) String() string {
	return fmt.Sprintf("%s (%s to %s)", short(s.median()), short(s.quantile(0.25)), short(s.quantile(0.75)))
}

func ratio[T time.Duration | int](a, b T) string { return fmt.Sprintf("%.1fx", float64(a)/float64(b)) }

func short(d time.Duration) string {
	switch ms := d.Seconds() * 1000; {
	case ms < 100:
		return fmt.Sprintf("%.1f ms", ms)
	case ms < 1000:
		return fmt.Sprintf("%.0f ms", ms)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func printHeading(columns ...any) {
	fmt.Println()
	printRow(columns...)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

func printRow(cells ...any) {
	fmt.Printf(strings.Repeat("| %v ", len(cells))+"|\n", cells...)
}
