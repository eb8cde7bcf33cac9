package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strconv"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// A load is put on a gateway at a tenth of its size and then whole.
type load struct {
	name string
	size int
	// raise brings the load from one size to another.
	raise func(ctx context.Context, from, to int) error
	reads []side // timed at each size
}

// scale shows what ten times the load costs the gateway.
func scale(ctx context.Context, o options) (err error) {
	l := &lab{options: o}
	defer func() { err = errors.Join(err, l.close()) }()
	if err := l.launchGateway(ctx, ""); err != nil {
		return err
	}
	g := l.gateway
	idle, err := resident(ctx, g)
	if err != nil {
		return err
	}
	fmt.Printf("\nAn idle gateway with one engine holds %d MB.\n", idle)
	printHeading("Work", "A tenth", "Whole", "Ratio")
	var sessions []*hs2client.Session
	defer func() {
		for _, s := range sessions {
			_ = s.Conn.Close() // The gateway is about to stop.
		}
	}()
	for _, load := range []load{
		{fmt.Sprintf("Stream %d GB", o.gigabytes), o.gigabytes * 1e6, func(ctx context.Context, _, rows int) error {
			_, err := new(answer).query(ctx, l.kitsune.session, fmt.Sprintf("SELECT repeat(string(id %% 10), 1000) FROM range(0, %d, 1, 40)", rows))
			return err
		}, nil},
		{fmt.Sprintf("Write %d share policies", o.tables), o.tables, func(ctx context.Context, from, to int) (err error) {
			for n := from; n < to && err == nil; n++ {
				name := fmt.Sprint("team-", n)
				_, _, err = api.For[api.SharePolicy](g.API).Create(ctx, api.SharePolicy{Name: name, Pool: "bench", Match: &api.Match{Groups: []string{name}}})
			}
			return err
		}, ruleReads(g)},
		{fmt.Sprintf("Open %d sessions", o.sessions), o.sessions, func(ctx context.Context, _, to int) error {
			for len(sessions) < to {
				s, err := l.kitsune.open(ctx, 0)
				if err != nil {
					return err
				}
				sessions = append(sessions, s)
			}
			return nil
		}, sessionReads(l)},
	} {
		if err := load.print(ctx, g, rounds{o.runs, 4 * o.runs, true}); err != nil {
			return fmt.Errorf("%s: %w", load.name, err)
		}
	}
	return nil
}

func (l load) print(ctx context.Context, g *stack.Gateway, r rounds) error {
	var took [2]time.Duration
	var memory [2]int
	reads := make([][2]time.Duration, len(l.reads))
	for step, sizes := range [2][2]int{{0, l.size / 10}, {l.size / 10, l.size}} {
		start := time.Now()
		var err error
		if memory[step], err = peak(ctx, g, func() error {
			defer func() { took[step] = time.Since(start) }()
			return l.raise(ctx, sizes[0], sizes[1])
		}); err != nil {
			return err
		}
		for i, read := range l.reads {
			samples, err := r.measure(ctx, read)
			if err != nil {
				return err
			}
			reads[i][step] = samples[0][0].median()
		}
	}
	if l.reads != nil { // the first tenth is still there
		took[1] += took[0]
	}
	printRow(l.name, short(took[0]), short(took[1]), ratio(took[1], took[0]))
	printRow("... the gateway's peak memory", fmt.Sprint(memory[0], " MB"), fmt.Sprint(memory[1], " MB"), ratio(memory[1], memory[0]))
	for i, read := range l.reads {
		printRow("... then "+read.name, short(reads[i][0]), short(reads[i][1]), ratio(reads[i][1], reads[i][0]))
	}
	return nil
}

func ruleReads(g *stack.Gateway) []side {
	return []side{
		{"list them through the API", timed(func(ctx context.Context, a *answer) error {
			all, err := api.For[api.SharePolicy](g.API).List(ctx, "")
			a.rows = len(all)
			return err
		})},
		{"route a user through the API", timed(func(ctx context.Context, a *answer) error {
			_, err := g.API.Route(ctx, api.RouteRequest{User: user, Groups: []string{"team-1"}})
			a.rows = 1
			return err
		})},
	}
}

func sessionReads(l *lab) []side {
	g := l.gateway
	return []side{
		{smallQuery, func(ctx context.Context, a *answer) ([]time.Duration, error) {
			return statement(smallQuery)(ctx, &l.kitsune, a)
		}},
		{"list them through the API, as the console does", timed(func(ctx context.Context, a *answer) error {
			all, err := g.API.Sessions(ctx)
			a.rows = len(all)
			return err
		})},
		{"`kitsune sessions`", timed(func(ctx context.Context, a *answer) error {
			out, err := cli(ctx, []string{"KITSUNE_ENDPOINT=" + g.Endpoint, "KITSUNE_TOKEN=" + g.Token}, "sessions")
			a.rows = bytes.Count(out, []byte("\n"))
			return err
		})},
	}
}

// peak returns the most megabytes that the gateway was seen to hold during some work and at its end.
func peak(ctx context.Context, g *stack.Gateway, work func() error) (most int, err error) {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for running := true; running; {
		select {
		case err = <-done:
			running = false
		case <-time.After(500 * time.Millisecond):
		}
		now, psErr := resident(ctx, g)
		most, err = max(most, now), errors.Join(err, psErr)
	}
	return most, err
}

func resident(ctx context.Context, g *stack.Gateway) (megabytes int, err error) {
	out, err := exec.CommandContext(ctx, "ps", "-o", "rss=", "-p", strconv.Itoa(g.PID())).Output()
	if err != nil {
		return 0, err
	}
	kibibytes, err := strconv.Atoi(string(bytes.TrimSpace(out)))
	return kibibytes * 1024 / 1e6, err
}
