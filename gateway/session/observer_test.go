package session_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session/sessiontest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

type witness struct {
	mu       sync.Mutex
	refusals []api.Fault
	ended    []api.Statement
	launched time.Duration
	barred   error
	largest  int
}

func (*witness) Opened(api.Origin, time.Duration) {}
func (*witness) Closed(api.Origin, string)        {}
func (*witness) Fetched(string, time.Duration)    {}

func (w *witness) Launched(_ api.Origin, took time.Duration) { w.locked(func() { w.launched = took }) }
func (w *witness) Ended(s api.Statement)                     { w.locked(func() { w.ended = append(w.ended, s) }) }
func (w *witness) Refused(who api.Origin, f api.Fault) {
	w.locked(func() { w.refusals, w.largest = append(w.refusals, f), max(w.largest, len(who.User+f.Error)) })
}

func (w *witness) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}

func observed(t *testing.T, cfg api.Config) (*session.Manager, *enginetest.Cluster, *witness) {
	c, w := enginetest.New(t, cfg), new(witness)
	c.Script, c.StartTime = new(gateway).script, 10*time.Second
	m := session.Start(session.Options{
		Snapshot: c.Snapshot, Directory: c.Directory, Engines: c.Manager(), Keyring: c.Keyring, Log: slog.New(slog.DiscardHandler),
		Observer: w, Gate: func(auth.Identity, string) (err error) {
			w.locked(func() { err = w.barred })
			return err
		},
	})
	t.Cleanup(m.Close)
	return m, c, w
}

func TestAStatementSaysWhatItWaitsFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := sessiontest.Everyone()
		cfg.SharePolicies[0].Limits = &api.Limits{MaxStatementsPerUser: new(1)}
		m, _, w := observed(t, cfg)
		ctx := context.Background()
		s, err := m.Open(ctx, auth.Principal{Name: "alice"}, nil, "")
		require.NoError(t, err)
		after := func(d time.Duration) map[string]api.Statement {
			time.Sleep(d)
			byState := map[string]api.Statement{}
			for _, s := range m.Statements() {
				byState[s.State] = s
			}
			return byState
		}
		_, err = s.Execute(ctx, session.Statement{SQL: "sleep 20 'secret'"})
		require.NoError(t, err)
		assert.Contains(t, after(5 * time.Second)[api.StatementLaunching].Detail, "its engine: ")
		after(10 * time.Second)
		large, err := s.Execute(ctx, session.Statement{SQL: "batches 100"})
		require.NoError(t, err)
		now := after(time.Second)
		assert.Equal(t, "sleep ? ?", now[api.StatementRunning].Text)
		assert.Contains(t, now[api.StatementQueued].Detail, `share policy "everyone"`)
		fetching := after(time.Minute)[api.StatementFetching]
		assert.Contains(t, fetching.Detail, "the client")

		m.CancelStatement(fetching.ID, "root")
		assert.Empty(t, after(time.Second))
		assert.ErrorContains(t, large.Status().Err, "an administrator (root) cancelled")
		synctest.Wait()
		require.Len(t, w.ended, 2)
		first, second := w.ended[0], w.ended[1]
		assert.Equal(t, []string{api.StatementSucceeded, api.StatementCanceled}, []string{first.State, second.State})
		assert.InDeltaSlice(t, []float64{10, 10, 20, 15}, []float64{w.launched.Seconds(), first.LaunchSeconds, first.RunSeconds, second.QueueSeconds}, 1)
		assert.Positive(t, second.Rows)
	})
}

func TestFailuresNameTheirLayer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, c, w := observed(t, sessiontest.Everyone())
		ctx := context.Background()
		start := func(user string) (*session.Session, *session.Operation) {
			s, err := m.Open(ctx, auth.Principal{Name: user}, nil, "")
			require.NoError(t, err)
			o, err := s.Execute(ctx, session.Statement{SQL: "sleep 600"})
			require.NoError(t, err)
			time.Sleep(time.Minute)
			return s, o
		}
		_, err := m.Open(ctx, auth.Principal{Name: "alice"}, map[string]string{"hive.server2.proxy.user": "bob"}, "")
		assert.ErrorContains(t, err, "[layer: policy]")

		_, err = m.Open(ctx, auth.Principal{Name: "alice"}, map[string]string{"hive.server2.proxy.user": strings.Repeat("b", 10_000)}, "")
		require.Error(t, err)
		assert.Less(t, w.largest, 4096, "a client cannot choose the size of a record")

		_, o := start("alice")
		c.Engine(c.Launched()[0].ID).Crash("it was killed")
		assert.Regexp(t, `check whether it took effect \[layer: engine\]$`, o.Wait(ctx).Err)

		s, o := start("bob")
		w.locked(func() { w.barred = errors.New("blocked") })
		_, err = s.Execute(ctx, session.Statement{SQL: "select 1"})
		assert.EqualError(t, err, "blocked [layer: gateway]")
		w.locked(func() { w.barred = nil })
		m.StopSession(s.Handle().String(), "root")
		assert.ErrorContains(t, o.Wait(ctx).Err, "an administrator (root) stopped the session")

		c.Fate = func(engine.Spec) *engine.Status { return &engine.Status{Phase: engine.Ended, Detail: "queue denied"} }
		_, o = start("carol")
		assert.Regexp(t, `queue denied[^\[]*\[layer: launch\]$`, o.Wait(ctx).Err)

		var ends []string
		synctest.Wait()
		for _, s := range w.ended {
			ends = append(ends, s.State+" "+s.Layer)
			assert.NotContains(t, s.Error, "[layer")
		}
		assert.Equal(t, []string{"failed engine", "refused gateway", "canceled ", "failed launch"}, ends)
		assert.Equal(t, "policy", w.refusals[0].Layer)
	})
}
