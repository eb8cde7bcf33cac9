package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// compare times the chosen workloads on Kitsune and on Thrift Server.
func compare(ctx context.Context, o options) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	l := &lab{options: o}
	chosen := slices.DeleteFunc(workloads(l, o), func(w workload) bool { return !slices.Contains(o.cases, w.name) })
	if len(chosen) == 0 {
		return nil
	}
	defer func() { err = errors.Join(err, l.close()) }()
	version, err := l.launch(ctx)
	if err != nil {
		return err
	}
	printHeading("Work on Spark "+version, "Kitsune", "Thrift Server", "Ratio", "Runs")
	for _, w := range chosen {
		if w.prepare != nil {
			if err := w.prepare(ctx); err != nil {
				return fmt.Errorf("prepare %s: %w", w.name, err)
			}
		}
		on := func(s *server) side {
			return side{s.name, func(ctx context.Context, a *answer) ([]time.Duration, error) { return w.run(ctx, s, a) }}
		}
		samples, err := rounds{warmUp: w.warmUp, timed: w.runs}.measure(ctx, on(&l.kitsune), on(&l.spark))
		if err != nil {
			return fmt.Errorf("%s: %w", w.rows[0], err)
		}
		for i, label := range w.rows {
			kitsune, spark := samples[0][i], samples[1][i]
			printRow(label, kitsune, spark, ratio(spark.median(), kitsune.median()), w.runs)
		}
	}
	return nil
}
