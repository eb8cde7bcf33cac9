package hs2

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/relay"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session/sessiontest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// fleet is three nodes on one cluster, and a client whose every call may go to any of them.
type fleet struct {
	*peer
	nodes    map[string]*Server
	down     sync.Map
	lossy    atomic.Bool // answers are lost
	executed atomic.Int32
	lastSQL  atomic.Value
}

func (f *fleet) Forward(ctx context.Context, address string, call relay.Call, reply []byte) ([]byte, error) {
	if _, down := f.down.Load(address); down {
		return reply, relay.ErrNotSent
	}
	answer := f.nodes[address].Answer(ctx, call)
	if f.lossy.Load() {
		return reply, errors.New("connection reset")
	}
	return append(reply, answer...), nil
}

// at sends the next calls to a node, as a user.
func (f *fleet) at(node string, user ...string) *fleet {
	f.Conn = f.nodes[node].Connect(auth.Principal{Name: append(user, "alice")[0], PerRequest: true})
	return f
}

// kill stops a node's work without a word to the engine or the store.
func (f *fleet) kill(node string) {
	f.down.Store(node, true)
	f.nodes[node].sessions.Close()
}

func withFleet(t *testing.T, limits api.Limits, test func(*testing.T, *fleet)) {
	synctest.Test(t, func(t *testing.T) {
		cfg := sessiontest.Everyone()
		cfg.SharePolicies[0].Limits = &limits
		cluster := enginetest.New(t, cfg)
		f := &fleet{peer: &peer{t: t, ctx: t.Context(), cluster: cluster}, nodes: map[string]*Server{}}
		cluster.Script = func(ctx context.Context, s spark.Statement, out *enginetest.Output) error {
			f.executed.Add(1)
			if f.lastSQL.Store(s.SQL); s.SQL == "set" {
				out.Ask(spark.Question{Verb: spark.Set, Key: "day", Value: "monday"})
			}
			return script(ctx, s, out)
		}
		for _, name := range []string{"a", "b", "c"} {
			f.nodes[name] = New(sessiontest.Manager(t, cluster, name), slog.New(slog.DiscardHandler))
			f.nodes[name].ForwardTo(f)
		}
		synctest.Wait()
		f.session = f.at("a").open(tcli.Protocol_V10, nil).SessionHandle
		// The engine is still to be launched, and the session is known to one node alone.
		require.Equal(t, tcli.StatusCode_SUCCESS, f.at("b").execute(tcli.ExecuteReq{Statement: "set"}).Status.StatusCode)
		f.executed.Store(0)
		synctest.Wait()
		test(t, f)
	})
}

func (f *fleet) outcome(op *tcli.OperationHandle) tcli.OperationState {
	for {
		status := f.status(op)
		require.Equal(f.t, tcli.StatusCode_SUCCESS, status.Status.StatusCode, status.Status.GetErrorMessage())
		if state := status.GetOperationState(); state != tcli.OperationState_RUNNING {
			return state
		}
	}
}

func TestAnyNodeServesASessionForItsOwnerAlone(t *testing.T) {
	withFleet(t, api.Limits{}, func(t *testing.T, f *fleet) {
		op := f.at("b").start("interval")
		assert.Equal(t, tcli.OperationState_FINISHED, f.at("c").outcome(op))
		for i, node := range []string{"a", "b", "c"} {
			assert.EqualValues(t, i, f.at(node).fetch(op, 0, 1).Results.StartRowOffset)
		}
		assert.Contains(t, f.at("b", "mallory").user().Status.GetErrorMessage(), "Invalid SessionHandle")

		call(f.at("c").peer, tcli.CloseSession, &tcli.SessionReq{SessionHandle: f.session})
		for node := range f.nodes {
			assert.Contains(t, f.at(node).user().Status.GetErrorMessage(), "Invalid SessionHandle")
		}
	})
}

func TestASessionOutlivesItsNode(t *testing.T) {
	withFleet(t, api.Limits{}, func(t *testing.T, f *fleet) {
		running, unread, halfRead := f.at("a").start("sleep 1m"), f.start("interval"), f.start("interval")
		f.fetch(halfRead, 0, 1)
		synctest.Wait()
		f.kill("a")

		assert.Equal(t, tcli.OperationState_FINISHED, f.at("b").outcome(running))
		assert.Equal(t, tcli.StatusCode_SUCCESS, f.at("c").fetch(unread, 0, 10).Status.StatusCode)
		assert.Contains(t, f.fetch(halfRead, 0, 10).Status.GetErrorMessage(), "how many of its rows were received is unknown")
		assert.EqualValues(t, 3, f.executed.Load())

		f.kill("b")
		f.at("c").execute(tcli.ExecuteReq{Statement: "it is ${day}"})
		assert.Equal(t, "it is monday", f.lastSQL.Load())
	})
}

func TestAnEngineThatHasJustDiedIsBlamedForItself(t *testing.T) {
	withFleet(t, api.Limits{}, func(t *testing.T, f *fleet) {
		f.kill("a")
		f.cluster.Engine(f.cluster.Launched()[0].ID).Crash("killed")
		_, err := try(f.at("b").peer, tcli.ExecuteStatement, &tcli.ExecuteReq{SessionHandle: f.session})
		assert.Regexp(t, `^the session's engine \w+ did not answer, so this call had no effect.*\[layer: engine\]$`, err)
	})
}

func TestACallWhoseAnswerIsLostIsNotSentAgain(t *testing.T) {
	withFleet(t, api.Limits{}, func(t *testing.T, f *fleet) {
		f.lossy.Store(true)
		_, err := try(f.at("b").peer, tcli.ExecuteStatement, &tcli.ExecuteReq{SessionHandle: f.session, Statement: "insert"})
		require.ErrorContains(t, err, "outcome is unknown")
		assert.EqualValues(t, 1, f.executed.Load())

		// The node that failed may only have been passing the fetch on to an owner that is alive.
		op := f.at("a").start("interval")
		_, err = try(f.at("b").peer, tcli.FetchResults, &tcli.FetchReq{OperationHandle: op, MaxRows: 1})
		require.ErrorContains(t, err, "outcome is unknown")
	})
}

func TestANodeThatWasTakenForDeadIsFenced(t *testing.T) {
	withFleet(t, api.Limits{}, func(t *testing.T, f *fleet) {
		op := f.at("a").start("interval")
		synctest.Wait()
		f.down.Store("a", true)
		assert.Equal(t, tcli.StatusCode_SUCCESS, f.at("b").fetch(op, 0, 10).Status.StatusCode)
		assert.Equal(t, tcli.StatusCode_ERROR, f.at("a").fetch(op, 0, 10).Status.StatusCode, "the rows went out twice")
		assert.Equal(t, tcli.StatusCode_ERROR, f.execute(tcli.ExecuteReq{}).Status.StatusCode)
		synctest.Wait()
		assert.Equal(t, tcli.StatusCode_SUCCESS, f.execute(tcli.ExecuteReq{}).Status.StatusCode, "by now it forwards")
		assert.EqualValues(t, 2, f.executed.Load())
	})
}

func TestADrainingNodeFailsNoStatement(t *testing.T) {
	withFleet(t, api.Limits{}, func(t *testing.T, f *fleet) {
		op := f.at("a").start("sleep 30s")
		a := f.nodes["a"].sessions
		a.Engines.AnnounceDrain(t.Context())
		var drain sync.WaitGroup
		drain.Go(func() { a.Drain(t.Context()) })
		synctest.Wait()
		for i := range 6 {
			f.at([]string{"a", "b", "c"}[i%3])
			require.Equal(t, tcli.OperationState_FINISHED, f.outcome(op))
			call(f.peer, tcli.CloseOperation, &tcli.OperationReq{OperationHandle: op})
			op = f.start("sleep 5s")
		}
		assert.Equal(t, tcli.StatusCode_SUCCESS, f.at("a").open(tcli.Protocol_V10, nil).Status.StatusCode)
		assert.Equal(t, tcli.OperationState_FINISHED, f.outcome(op))
		assert.Empty(t, a.Sessions())
		drain.Wait()
	})
}

func TestLimitsHoldAcrossNodes(t *testing.T) {
	withFleet(t, api.Limits{MaxSessionsPerUser: new(2), MaxStatementsPerUser: new(1)}, func(t *testing.T, f *fleet) {
		began := time.Now()
		f.at("a").start("sleep 1m")
		synctest.Wait()
		f.session = f.at("b").open(tcli.Protocol_V10, nil).SessionHandle
		assert.Contains(t, f.at("c").open(tcli.Protocol_V10, nil).Status.GetErrorMessage(), "max_sessions_per_user")
		f.at("b").execute(tcli.ExecuteReq{})
		assert.GreaterOrEqual(t, time.Since(began), time.Minute)
	})
}

func TestANodeThatHasLostTheStoreStillGetsItsRequests(t *testing.T) {
	withFleet(t, api.Limits{MaxStatementsPerUser: new(1)}, func(t *testing.T, f *fleet) {
		f.at("b").start("sleep 1m")
		synctest.Wait()
		queued := f.start("interval") // which its engine has not heard of
		_, err := f.cluster.Store.Commit(t.Context(), store.Op{Key: "registry/nodes/" + f.nodes["a"].sessions.Engines.Node, Version: store.Any, Delete: true})
		require.NoError(t, err)
		synctest.Wait()
		assert.Equal(t, tcli.OperationState_FINISHED, f.outcome(queued))
	})
}
