package session_test

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session/sessiontest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// gateway is a session manager whose engines understand "sleep SECONDS", "batches N" (of 1,000 rows
// and 1 MiB), "set KEY VALUE", "reset [KEY]" and, as a no-op, anything else.
type gateway struct {
	*testing.T
	*enginetest.Cluster
	m *session.Manager

	sent   atomic.Int64 // batches
	mu     sync.Mutex
	seen   []spark.Statement
	groups []string
	outage error
}

func (g *gateway) Groups(context.Context, string) ([]string, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.groups, g.outage
}

func (g *gateway) script(ctx context.Context, s spark.Statement, out *enginetest.Output) error {
	g.mu.Lock()
	g.seen = append(g.seen, s)
	g.mu.Unlock()
	words := append(strings.Fields(s.SQL), "", "", "")
	n, _ := strconv.Atoi(words[1])
	switch words[0] {
	case "sleep":
		select {
		case <-time.After(time.Duration(n) * time.Second):
		case <-ctx.Done():
		}
	case "batches":
		out.Schema(result.Schema{Columns: []result.Column{{Name: "v", Type: result.Type{Kind: result.Void}}}})
		batch := array.NewRecordBatch(arrow.NewSchema([]arrow.Field{{Type: arrow.Null}}, nil), []arrow.Array{array.NewNull(1000)}, 1000)
		for i := 0; i < n && ctx.Err() == nil; i++ {
			out.Rows(batch, 1<<20)
			g.sent.Add(1)
		}
	case "USE":
		return &result.Error{Message: "no schema " + words[1]}
	case "set", "reset":
		if a := out.Ask(spark.Question{Verb: spark.Verb(words[0]), Key: words[1], Value: words[2]}); a.Refusal != "" {
			return &result.Error{Message: a.Refusal}
		}
	}
	return nil
}

func withLimits(l api.Limits) api.Config {
	cfg := sessiontest.Everyone()
	cfg.SharePolicies[0].Limits, cfg.SharePolicies[0].ShareLevel = &l, "SERVER"
	return cfg
}

func onGateway(t *testing.T, cfg api.Config, test func(g *gateway)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		g := &gateway{T: t, Cluster: enginetest.New(t, cfg)}
		g.Script, g.Directory = g.script, g
		g.m = sessiontest.Manager(t, g.Cluster)
		test(g)
	})
}

func (g *gateway) open(user string) *session.Session {
	s, err := g.m.Open(g.Context(), auth.Principal{Name: user}, nil, "")
	require.NoError(g, err)
	require.NoError(g, s.Launch().Wait(g.Context()).Err)
	return s
}

func (g *gateway) start(s *session.Session, sql string) *session.Operation {
	op, err := s.Execute(g.Context(), session.Statement{SQL: sql})
	require.NoError(g, err)
	synctest.Wait()
	return op
}

func (g *gateway) run(s *session.Session, sql string) error {
	op, err := s.Execute(g.Context(), session.Statement{SQL: sql})
	if err != nil {
		return err
	}
	defer op.Close()
	_, err = g.readAll(op, 0)
	return err
}

func (g *gateway) readAll(op *session.Operation, pause time.Duration) (rows int, err error) {
	for {
		page, err := op.Fetch(g.Context(), session.Next, 1000, 4<<20)
		if err != nil || page.Rows() == 0 {
			return rows, err
		}
		rows += page.Rows()
		time.Sleep(pause)
	}
}

func (g *gateway) last() spark.Statement {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.seen[len(g.seen)-1]
}

func TestAHandleWorksOnlyForItsOwner(t *testing.T) {
	onGateway(t, sessiontest.Everyone(), func(g *gateway) {
		alice, bob := auth.Principal{Name: "alice"}, auth.Principal{Name: "bob"}
		s := g.open("alice")
		op := g.start(s, "noop")
		_, err := g.m.Session(alice, s.Handle())
		require.NoError(g, err)
		assert.True(g, strings.HasPrefix(s.Handle().String(), g.m.Sessions()[0].Engine), "a handle names its engine")

		forged := s.Handle()
		forged.Secret[15]++
		_, err = g.m.Session(alice, forged)
		require.ErrorContains(g, err, "Invalid SessionHandle")
		_, err = g.m.Session(bob, s.Handle())
		require.ErrorContains(g, err, "Invalid SessionHandle")
		_, err = g.m.Operation(bob, op.Handle())
		require.ErrorContains(g, err, "Invalid OperationHandle")
		s.Close()
		_, err = g.m.Operation(alice, op.Handle())
		require.ErrorContains(g, err, "Invalid OperationHandle")
	})
}

func TestRowsAreReadAheadWithinABound(t *testing.T) {
	onGateway(t, withLimits(api.Limits{StatementTimeout: "5s"}), func(g *gateway) {
		s := g.open("alice")
		op := g.start(s, "batches 100")
		assert.Equal(g, session.Finished, op.Status().State)
		assert.EqualValues(g, 8, g.sent.Load())
		rows, err := g.readAll(op, time.Minute)
		require.NoError(g, err, "a slow reader is not a slow statement")
		assert.Equal(g, 100_000, rows)

		g.sent.Store(0)
		for range 100 {
			g.start(s, "batches 100")
		}
		assert.EqualValues(g, 256+(100-32), g.sent.Load(), "past the budget, one batch each")
	})
}

func TestUnreadResultsStayWithinTheBudget(t *testing.T) {
	onGateway(t, sessiontest.Everyone(), func(g *gateway) {
		s := g.open("alice")
		for range 200 {
			g.start(s, "batches 7")
		}
		assert.Less(g, g.sent.Load(), int64(256+200))
	})
}

func TestLimitsOnAResultAreErrors(t *testing.T) {
	onGateway(t, withLimits(api.Limits{MaxResultBytes: "20m"}), func(g *gateway) {
		s := g.open("alice")
		require.NoError(g, g.run(s, "batches 20"))
		require.ErrorContains(g, g.run(s, "batches 21"), "max_result_bytes of 20m")
	})
}

func TestTimeouts(t *testing.T) {
	onGateway(t, withLimits(api.Limits{StatementTimeout: "1m", OperationIdleTimeout: "10m", SessionIdleTimeout: "1h"}), func(g *gateway) {
		s := g.open("alice")
		op, err := s.Execute(g.Context(), session.Statement{SQL: "sleep 30", Timeout: 5 * time.Second})
		require.NoError(g, err)
		status := op.Wait(g.Context())
		assert.Equal(g, session.TimedOut, status.State)
		assert.Equal(g, 5*time.Second, status.Ended.Sub(status.Started))
		require.ErrorContains(g, g.run(s, "sleep 61"), "statement_timeout of 1m")

		stalled := g.start(s, "batches 100")
		time.Sleep(11 * time.Minute)
		_, err = g.m.Operation(auth.Principal{Name: "alice"}, stalled.Handle())
		require.Error(g, err)
		engine := g.Engine(g.m.Sessions()[0].Engine)
		time.Sleep(time.Hour)
		assert.Empty(g, g.m.Sessions())
		assert.Zero(g, engine.Sessions())
	})
}

func TestSessionLimits(t *testing.T) {
	onGateway(t, withLimits(api.Limits{MaxSessionsPerUser: new(1), MaxSessionsPerAddress: new(2), MaxSessions: new(3)}), func(g *gateway) {
		open := func(user, address string) (*session.Session, error) {
			return g.m.Open(g.Context(), auth.Principal{Name: user, Address: netip.MustParseAddr(address)}, nil, "")
		}
		first, err := open("a", "192.0.2.1")
		require.NoError(g, err)
		for _, step := range [][3]string{
			{"a", "192.0.2.2", "max_sessions_per_user to 1"},
			{"b", "192.0.2.1", ""},
			{"c", "192.0.2.1", "max_sessions_per_address to 2"},
			{"c", "192.0.2.2", ""},
			{"d", "192.0.2.3", "max_sessions to 3"},
		} {
			if _, err := open(step[0], step[1]); step[2] == "" {
				require.NoError(g, err)
			} else {
				require.ErrorContains(g, err, step[2])
			}
		}
		first.Close()
		_, err = open("a", "192.0.2.1")
		require.NoError(g, err)
	})
}

func TestTheQueueIsFairAndBounded(t *testing.T) {
	onGateway(t, withLimits(api.Limits{MaxStatementsPerEngine: new(1), MaxQueuedStatements: new(3)}), func(g *gateway) {
		batch, analyst := g.open("batch"), g.open("analyst")
		var ops []*session.Operation
		for i := range 5 {
			ops = append(ops, g.start(batch, fmt.Sprint("sleep 10 batch", i)))
		}
		require.ErrorContains(g, ops[4].Status().Err, "max_queued_statements")
		assert.Contains(g, ops[2].Logs(false, 10)[0], "Queued behind 1")
		ops[1].Cancel()
		g.start(analyst, "sleep 10 analyst")
		time.Sleep(time.Minute)

		synctest.Wait()
		var order []string
		for _, s := range g.seen {
			order = append(order, strings.Fields(s.SQL)[2])
		}
		assert.Equal(g, []string{"batch0", "analyst", "batch2", "batch3"}, order)
	})
}

func TestOneUsersStatementsWaitAndOthersDoNot(t *testing.T) {
	onGateway(t, withLimits(api.Limits{MaxStatementsPerUser: new(1)}), func(g *gateway) {
		g.start(g.open("alice"), "sleep 10")
		assert.Equal(g, session.Running, g.start(g.open("alice"), "noop").Status().State)
		assert.Equal(g, session.Finished, g.start(g.open("bob"), "noop").Status().State)
	})
}

func TestASessionIsDecidedAgain(t *testing.T) {
	cfg := sessiontest.Everyone()
	cfg.SharePolicies[0].Match = &api.Match{Groups: []string{"staff"}}
	cfg.ConfigAllowlists = []api.ConfigAllowlist{{Name: "a", Settings: map[string]api.SettingRule{"spark.sql.shuffle.partitions": {}}}}
	onGateway(t, cfg, func(g *gateway) {
		setGroups := func(outage error, groups ...string) {
			g.mu.Lock()
			defer g.mu.Unlock()
			g.groups, g.outage = groups, outage
		}
		setGroups(nil, "staff")
		s := g.open("alice")
		require.NoError(g, g.run(s, "set spark.sql.shuffle.partitions 9000"))

		setGroups(nil)
		require.ErrorContains(g, g.run(s, "noop"), "share policy")
		setGroups(errors.New("the directory is down"), "staff")
		require.ErrorContains(g, g.run(s, "noop"), "the directory is down")
		setGroups(nil, "staff")

		cfg.ConfigAllowlists[0].Settings = map[string]api.SettingRule{"spark.sql.ansi.enabled": {Fixed: new("true")}}
		g.Apply(cfg)
		require.NoError(g, g.run(s, "noop"))
		assert.Equal(g, []string{"spark.sql.shuffle.partitions"}, g.last().Reset)
		assert.Equal(g, map[string]string{"spark.sql.ansi.enabled": "true"}, g.last().Settings)
		require.ErrorContains(g, g.run(s, "reset"), "connect again")

		cfg.SharePolicies[0].ShareLevel = "GROUP"
		g.Apply(cfg)
		require.ErrorContains(g, g.run(s, "noop"), "an engine other than this session's")
	})
}

func TestVariablesAreSubstitutedInTheGateway(t *testing.T) {
	onGateway(t, sessiontest.Everyone(), func(g *gateway) {
		s, err := g.m.Open(g.Context(), auth.Principal{Name: "alice"}, map[string]string{"set:hivevar:day": "monday"}, "")
		require.NoError(g, err)
		require.NoError(g, g.run(s, "set n 5"))
		require.NoError(g, g.run(s, "${day} ${hivevar:n} ${unknown} ${env:HOME} ${ $"))
		assert.Equal(g, "monday 5 ${unknown} ${env:HOME} ${ $", g.last().SQL)

		require.NoError(g, g.run(s, "set big "+strings.Repeat("x", 1<<15)))
		require.ErrorContains(g, g.run(s, strings.Repeat("${big}", 600)), "more than 16 MiB")
	})
}

func TestAStatementOnALostEngineIsNeverRunAgain(t *testing.T) {
	onGateway(t, sessiontest.Everyone(), func(g *gateway) {
		s := g.open("alice")
		op := g.start(s, "sleep 100")
		g.Engine(g.m.Sessions()[0].Engine).Crash("out of memory")
		require.ErrorContains(g, op.Wait(g.Context()).Err, "out of memory. The statement was not run again")
		synctest.Wait()
		require.ErrorContains(g, s.Err(), "out of memory")
		assert.Len(g, g.seen, 1)

		// An engine that died unnoticed costs a new session only a wait.
		g.open("alice")
		g.Engine(g.m.Sessions()[0].Engine).Crash("out of memory")
		require.NoError(g, g.run(g.open("alice"), "noop"))
	})
}

func TestAStatementOnAFrozenEngineSaysWhyItWasKilled(t *testing.T) {
	onGateway(t, sessiontest.Everyone(), func(g *gateway) {
		for range 10 { // the session's end and the stream's race
			s := g.open("alice")
			sessions := g.m.Sessions()
			g.Engine(sessions[len(sessions)-1].Engine).Freeze()
			require.ErrorContains(g, g.run(s, "noop"), "did not answer for 1m0s. The statement was not run again")
		}
	})
}

func TestAMistypedDatabaseIsTheCatalogsError(t *testing.T) {
	onGateway(t, sessiontest.Everyone(), func(g *gateway) {
		g.open("alice")
		_, err := g.m.Open(g.Context(), auth.Principal{Name: "alice"}, map[string]string{"use:database": "sal`se"}, "")
		require.ErrorContains(g, err, "no schema `sal``se` [layer: catalog]")
	})
}

func TestDrainWaitsForRunningWork(t *testing.T) {
	onGateway(t, sessiontest.Everyone(), func(g *gateway) {
		s := g.open("alice")
		op := g.start(s, "sleep 30")
		go func() {
			assert.Equal(g, session.Finished, op.Wait(g.Context()).State)
			op.Close()
		}()
		began := time.Now()
		g.m.Drain(g.Context())
		assert.InDelta(g, 30, time.Since(began).Seconds(), 1)
		require.ErrorContains(g, g.run(s, "noop"), "shutting down")
	})
}
