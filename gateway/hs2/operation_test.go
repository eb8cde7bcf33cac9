package hs2

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

func TestAPollWaitsForNewsButNotForLong(t *testing.T) {
	for protocol, wait := range map[tcli.Protocol]time.Duration{tcli.Protocol_V6: datedPollWait, tcli.Protocol_V10: pollWait} {
		withSession(t, protocol, func(t *testing.T, p *peer) {
			began := time.Now()
			assert.Equal(t, tcli.OperationState_FINISHED, p.status(p.start("sleep 50ms")).GetOperationState())
			assert.Equal(t, 50*time.Millisecond, time.Since(began))

			began, op := time.Now(), p.start("sleep 1h")
			assert.Equal(t, tcli.OperationState_RUNNING, p.status(op).GetOperationState())
			assert.Equal(t, wait, time.Since(began))

			call(p, tcli.CancelOperation, &tcli.OperationReq{OperationHandle: op})
			assert.Equal(t, tcli.OperationState_CANCELED, p.status(op).GetOperationState())
			assert.Equal(t, tcli.StatusCode_ERROR, p.fetch(op, tcli.FetchRows, 1).Status.StatusCode)
			assert.Equal(t, tcli.StatusCode_SUCCESS, p.fetch(op, tcli.FetchLog, 1).Status.StatusCode)
		})
	}
}

func TestDatedClientsGetOnlyWhatTheyKnow(t *testing.T) {
	for protocol, want := range map[tcli.Protocol][]any{
		tcli.Protocol_V6:  {tcli.OperationState_ERROR, tcli.TypeID_STRING},
		tcli.Protocol_V10: {tcli.OperationState_TIMEDOUT, tcli.TypeID_INTERVAL_DAY_TIME},
	} {
		withSession(t, protocol, func(t *testing.T, p *peer) {
			op := p.execute(tcli.ExecuteReq{Statement: "sleep 1h", RunAsync: true, QueryTimeout: 5}).OperationHandle
			time.Sleep(time.Minute)
			schema := call(p, tcli.GetResultSetMetadata, &tcli.OperationReq{OperationHandle: p.start("interval")}).Schema
			assert.Equal(t, want, []any{p.status(op).GetOperationState(), schema.Columns[0].TypeDesc.Types[0].PrimitiveEntry.Type})
			assert.Contains(t, p.status(op).GetErrorMessage(), "timeout of 5s")
		})
	}
}

func TestASynchronousStatementBlocksAndLeavesNothingIfItFails(t *testing.T) {
	withSession(t, tcli.Protocol_V6, func(t *testing.T, p *peer) {
		began := time.Now()
		assert.True(t, p.execute(tcli.ExecuteReq{Statement: "sleep 1h", QueryTimeout: 1 << 62}).OperationHandle.HasResultSet)
		assert.Equal(t, time.Hour, time.Since(began))

		open := p.server.sessions.Sessions()[0].Operations
		want := &tcli.Status{StatusCode: tcli.StatusCode_ERROR, SqlState: new("22012"), ErrorCode: new(int32(0)), ErrorMessage: new("[DIVIDE_BY_ZERO] \uFFFD")}
		assert.Equal(t, &tcli.OperationResp{Status: want}, p.execute(tcli.ExecuteReq{Statement: "fail"}))

		var leave context.CancelFunc
		p.ctx, leave = context.WithTimeout(p.ctx, time.Second)
		defer leave()
		assert.Nil(t, p.execute(tcli.ExecuteReq{Statement: "sleep 1h"}).OperationHandle)
		assert.Equal(t, open, p.server.sessions.Sessions()[0].Operations)
	})
}

func TestEveryBatchHasItsColumns(t *testing.T) {
	withSession(t, tcli.Protocol_V10, func(t *testing.T, p *peer) {
		op := p.start("interval")
		for _, want := range [][]any{{int64(0), 2}, {int64(2), 1}, {int64(3), 0}} {
			set := p.fetch(op, tcli.FetchRows, 2).Results
			assert.Equal(t, want, []any{set.StartRowOffset, len(set.Columns[0].StringVal.Values)})
		}
		assert.False(t, p.fetch(op, tcli.FetchRows, -1).GetHasMoreRows())
		absolute := call(p, tcli.FetchResults, &tcli.FetchReq{OperationHandle: op, Orientation: 3})
		assert.Contains(t, absolute.Status.GetErrorMessage(), "use FETCH_NEXT")

		ddl := p.start("create")
		for _, kind := range []int16{tcli.FetchRows, tcli.FetchLog} {
			columns := p.fetch(ddl, kind, 1<<62).Results.Columns
			require.Len(t, columns, 1)
			assert.Empty(t, columns[0].StringVal.Values)
		}
	})
}

func TestAListingThatFailsHalfwayIsAnError(t *testing.T) {
	withSession(t, tcli.Protocol_V10, func(t *testing.T, p *peer) {
		response := call(p, tcli.GetTables, &tcli.GetTablesReq{SessionHandle: p.session})
		assert.Equal(t, "the metastore is down", response.Status.GetErrorMessage())
		assert.Nil(t, response.OperationHandle)
	})
}

func TestBadStatementsAreRefusedByCause(t *testing.T) {
	withSession(t, tcli.Protocol_V10, func(t *testing.T, p *peer) {
		assert.Contains(t, p.execute(tcli.ExecuteReq{Statement: strings.Repeat(" ", maxStatement+1)}).Status.GetErrorMessage(), "the limit is 16777216")
		assert.Contains(t, p.execute(tcli.ExecuteReq{Statement: "SELECT 'gr\xf6\xdfe'"}).Status.GetErrorMessage(), "not UTF-8")
	})
}
