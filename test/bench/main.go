// Command bench times Kitsune beside Spark Thrift Server, with the same Spark, memory, catalog and
// client, and prints a Markdown table.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

func main() {
	var z sizes
	flag.IntVar(&z.rows, "rows", 2_000_000, "rows to fetch, aggregate and join")
	flag.IntVar(&z.tables, "tables", 1000, "tables to list")
	flag.IntVar(&z.runs, "runs", 5, "timed runs of each slow case; the quick ones take a multiple")
	memory := flag.String("memory", "3g", "heap of Thrift Server and of each engine")
	cases := flag.String("cases", "", "comma-separated cases to run, out of "+names(workloads(nil, z))+" (default all)")
	flag.Parse()

	if err := run(z, *memory, strings.FieldsFunc(*cases, func(r rune) bool { return r == ',' || r == ' ' })); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(z sizes, memory string, cases []string) (err error) {
	if z.rows < 2 || z.tables < 1 || z.runs < 1 {
		return errors.New("-rows must be at least 2, and -tables and -runs at least 1")
	}
	l := &lab{memory: memory}
	all := workloads(l, z)
	for _, name := range cases {
		if !slices.ContainsFunc(all, func(w workload) bool { return w.name == name }) {
			return fmt.Errorf("there is no case %q: choose from %s", name, names(all))
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	began := time.Now()
	defer func() { err = errors.Join(err, l.close()) }()
	version, err := l.launch(ctx)
	if err != nil {
		return err
	}
	fmt.Printf("Spark %s, %s of heap each, %d cores, %s/%s. Medians, with their quartiles.\n\n", version, memory, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	printHeading(os.Stdout)
	for _, w := range all {
		if len(cases) > 0 && !slices.Contains(cases, w.name) {
			continue
		}
		if w.prepare != nil {
			if err := w.prepare(ctx); err != nil {
				return fmt.Errorf("prepare %s: %w", w.name, err)
			}
		}
		times, err := measure(ctx, w, [2]*server{&l.kitsune, &l.spark})
		if err != nil {
			return err
		}
		for row, label := range w.rows {
			printRow(os.Stdout, label, times[0][row], times[1][row])
		}
	}
	fmt.Printf("\nThe run took %s.\n", time.Since(began).Round(time.Second))
	return nil
}

func names(all []workload) string {
	list := make([]string, len(all))
	for i, w := range all {
		list[i] = w.name
	}
	return strings.Join(list, ", ")
}
