package hs2

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/apache/thrift/lib/go/thrift"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

const maxStatement = 16 << 20

// How long a status call waits for news. JDBC polls without a pause, but its cancel queues behind
// the poll. The dated clients sleep after every unfinished answer, dbt for five seconds.
const (
	pollWait      = time.Second
	datedPollWait = 10 * time.Second
)

func (c *conn) execute(ctx context.Context, request *tcli.ExecuteReq) *tcli.OperationResp {
	return c.start(request.SessionHandle, tcli.OperationType_EXECUTE_STATEMENT, func(cl *client) (*session.Operation, error) {
		switch sql := request.Statement; {
		case len(sql) > maxStatement:
			return nil, &result.Error{SQLState: "54001", Message: fmt.Sprintf("the statement has %d bytes, and the limit is %d: split it, or load its data from a file", len(sql), maxStatement)}
		case !utf8.ValidString(sql):
			return nil, &result.Error{SQLState: "22021", Message: "the statement is not UTF-8: check the encoding of the client or of the script"}
		}
		statement := session.Statement{
			SQL:     request.Statement,
			Overlay: request.ConfOverlay,
			Timeout: time.Duration(min(max(request.QueryTimeout, 0), math.MaxInt32)) * time.Second,
		}
		if sql, ok := catalogStatement(request.ConfOverlay); ok {
			statement.SQL, statement.Overlay = sql, nil
		}
		if cl.wantsArrow(request.ConfOverlay) {
			statement.Memo = arrowMemo
		} else if cl.speaksHive() && showTables.MatchString(statement.SQL) {
			statement.Memo = tableNamesMemo
		}
		op, err := cl.Execute(ctx, statement)
		if err != nil || request.RunAsync {
			return op, err
		}
		if err = finish(ctx, op); err != nil && cl.speaksHive() {
			err = inHivesWords(statement.SQL, err)
		}
		return op, err
	})
}

// start answers a call that makes an operation.
func (c *conn) start(h *tcli.SessionHandle, kind tcli.OperationType, run func(*client) (*session.Operation, error)) *tcli.OperationResp {
	var op *session.Operation
	cl, err := c.session(h)
	if err == nil {
		op, err = run(cl)
	}
	response := &tcli.OperationResp{Status: statusOf(c.note(err))}
	if err == nil {
		response.OperationHandle = &tcli.OperationHandle{OperationId: identifier(op.Handle()), OperationType: kind, HasResultSet: true}
	}
	return response
}

// finish waits for an operation whose handle the client does not have yet. It closes one that does
// not succeed, since nobody else could.
func finish(ctx context.Context, op *session.Operation) error {
	status := op.Wait(ctx)
	if status.State == session.Finished {
		return nil
	}
	op.Close()
	return cmp.Or(status.Err, ctx.Err(), errors.New("the statement was canceled"))
}

func (c *conn) operationStatus(ctx context.Context, request *tcli.OperationStatusReq) *tcli.OperationStatusResp {
	op, cl, err := c.operation(request.OperationHandle)
	if err != nil {
		return &tcli.OperationStatusResp{Status: statusOf(err)}
	}
	status := op.Status()
	if status.State == session.Running {
		wait := pollWait
		if cl.dated() {
			wait = datedPollWait
		}
		ctx, cancel := context.WithTimeout(ctx, wait)
		defer cancel()
		status = op.Wait(ctx)
	}
	response := &tcli.OperationStatusResp{
		Status:           statusOf(nil),
		OperationState:   new(cl.stateOf(status.State)),
		OperationStarted: new(status.Started.UnixMilli()),
		HasResultSet:     new(true),
	}
	if !status.Ended.IsZero() {
		response.OperationCompleted = new(status.Ended.UnixMilli())
	}
	if status.Err != nil {
		failure := statusOf(status.Err)
		response.ErrorMessage, response.ErrorCode, response.SqlState = failure.ErrorMessage, failure.ErrorCode, failure.SqlState
	}
	if request.GetProgressUpdate {
		response.ProgressUpdateResponse = progressOf(status)
	}
	return response
}

// stateOf never says PENDING, which Superset takes for an end.
func (cl *client) stateOf(state session.State) tcli.OperationState {
	switch {
	case state == session.Running:
		return tcli.OperationState_RUNNING
	case state == session.Finished:
		return tcli.OperationState_FINISHED
	case state == session.Canceled:
		return tcli.OperationState_CANCELED
	case state == session.TimedOut && cl.protocol >= tcli.Protocol_V9:
		return tcli.OperationState_TIMEDOUT
	}
	return tcli.OperationState_ERROR
}

// progressOf fills beeline's progress bar, which formats exactly nine columns. It is shown only while a
// statement runs, so that a quick one prints nothing.
func progressOf(status session.Status) *tcli.Progress {
	progress := &tcli.Progress{Status: tcli.JobStatus_NOT_AVAILABLE, StartTime: status.Started.UnixMilli()}
	if done, total := status.Progress.Done, status.Progress.Total; status.State == session.Running && total > 0 {
		progress.Status = tcli.JobStatus_IN_PROGRESS
		progress.HeaderNames = []string{"WORK", "MODE", "STATUS", "TOTAL", "COMPLETED", "REMAINING", "", "", ""}
		progress.Rows = [][]string{{"Tasks", "Spark", "RUNNING", strconv.Itoa(total), strconv.Itoa(done), strconv.Itoa(total - done), "", "", ""}}
		progress.ProgressedPercentage = float64(done) / float64(total)
		progress.FooterSummary = fmt.Sprintf("TASKS: %d/%d", done, total)
	}
	return progress
}

func (c *conn) cancelOperation(_ context.Context, request *tcli.OperationReq) *tcli.StatusResp {
	return c.apply(request, (*session.Operation).Cancel)
}

func (c *conn) closeOperation(_ context.Context, request *tcli.OperationReq) *tcli.StatusResp {
	return c.apply(request, (*session.Operation).Close)
}

func (c *conn) apply(request *tcli.OperationReq, action func(*session.Operation)) *tcli.StatusResp {
	op, _, err := c.operation(request.OperationHandle)
	if err == nil {
		action(op)
	}
	return &tcli.StatusResp{Status: statusOf(err)}
}

// queryID fails with an exception, because its response has no status.
func (c *conn) queryID(_ context.Context, request *tcli.OperationReq, h tcli.Header, reply []byte) []byte {
	op, _, err := c.operation(request.OperationHandle)
	if err != nil {
		return c.codec.AppendException(reply, h, thrift.INTERNAL_ERROR, err.Error())
	}
	return c.codec.AppendReply(reply, h, &tcli.QueryIDResp{QueryId: thrift.Tuuid(op.Handle().ID).String()})
}
