// Command bench times Kitsune beside Spark Thrift Server, through each of its interfaces, and at two
// sizes of load. It prints Markdown tables.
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

// options scale the work.
type options struct {
	rows, tables, sessions, gigabytes int
	runs                              int // of the slow cases; the quick ones take a multiple
	memory, javaOptions               string
	cases                             []string
}

// sections are the cases that have a table of their own. The last needs root, and runs only if named.
var sections = []struct {
	name string
	run  func(context.Context, options) error
}{{"interfaces", interfaces}, {"scale", scale}, {"yarn", yarn}}

func main() {
	var o options
	flag.IntVar(&o.rows, "rows", 2_000_000, "rows to fetch, aggregate and join; other cases take a fraction")
	flag.IntVar(&o.tables, "tables", 1000, "tables to list, and rules to write")
	flag.IntVar(&o.sessions, "sessions", 10_000, "sessions to hold open")
	flag.IntVar(&o.gigabytes, "gigabytes", 10, "size of the result to stream")
	flag.IntVar(&o.runs, "runs", 5, "timed runs of each slow case; the quick ones take a multiple")
	flag.StringVar(&o.memory, "memory", "3g", "heap of Thrift Server and of each engine")
	flag.StringVar(&o.javaOptions, "java-options", "", "options for Thrift Server's and the engines' JVMs, such as a profiler's")
	cases := flag.String("cases", "", "comma-separated cases to run, out of "+strings.Join(o.names(), ", ")+" (default all but yarn)")
	flag.Parse()
	o.cases = strings.FieldsFunc(*cases, func(r rune) bool { return r == ',' || r == ' ' })

	if err := o.run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (o options) run() error {
	if o.rows < 1000 || min(o.tables, o.sessions) < 10 || min(o.runs, o.gigabytes) < 1 {
		return errors.New("-rows must be at least 1000, -tables and -sessions at least 10, and -runs and -gigabytes at least 1")
	}
	names := o.names()
	for _, name := range o.cases {
		if !slices.Contains(names, name) {
			return fmt.Errorf("there is no case %q: choose from %s", name, strings.Join(names, ", "))
		}
	}
	if len(o.cases) == 0 {
		o.cases = names[:len(names)-1]
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	began := time.Now()
	fmt.Printf("%d cores, %s/%s, %s of heap. Medians, with their quartiles.\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, o.memory)
	if err := compare(ctx, o); err != nil {
		return err
	}
	for _, section := range sections {
		if !slices.Contains(o.cases, section.name) {
			continue
		}
		if err := section.run(ctx, o); err != nil {
			return fmt.Errorf("%s: %w", section.name, err)
		}
	}
	fmt.Printf("\nThe run took %s.\n", time.Since(began).Round(time.Second))
	return nil
}

func (o options) names() (names []string) {
	for _, w := range workloads(nil, o) {
		names = append(names, w.name)
	}
	for _, section := range sections {
		names = append(names, section.name)
	}
	return slices.Compact(names)
}
