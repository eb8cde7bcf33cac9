package connect

import (
	"context"
	"io"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session/sessiontest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

const (
	sessionID   = "00000000-0000-4000-8000-000000000001"
	operationID = "00000000-0000-4000-8000-000000000002"
	batchBytes  = 1 << 20
)

// fixture is a front end whose engines take a plan to be "endless" or "batches N", each of 1 MiB.
type fixture struct {
	*testing.T
	server   *Server
	sessions *session.Manager

	sent, stopped atomic.Int64 // batches, and endless plans
	mu            sync.Mutex
	calls         []string
}

func run(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		config := sessiontest.Everyone()
		config.SharePolicies[0].AllowSparkConnect = new(true)
		f, cluster := &fixture{T: t}, enginetest.New(t, config)
		cluster.Script = f.script
		f.sessions = sessiontest.Manager(t, cluster)
		f.server = New(f.sessions)
		test(f)
	})
}

func (f *fixture) script(ctx context.Context, s spark.Statement, out *enginetest.Output) error {
	f.mu.Lock()
	f.calls = append(f.calls, strings.TrimPrefix(s.Call, session.ConnectCall))
	f.mu.Unlock()
	plan := message(s.Request).text(executePlan)
	if plan == "endless" {
		<-ctx.Done()
		f.stopped.Add(1)
	}
	if count, ok := strings.CutPrefix(plan, "batches "); ok {
		builder := array.NewRecordBuilder(memory.DefaultAllocator, arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, nil))
		builder.Field(0).AppendEmptyValues(batchBytes / 8)
		batch := builder.NewRecordBatch()
		out.Schema(result.Schema{})
		for n, _ := strconv.Atoi(count); n > 0; n-- {
			out.Rows(batch, batchBytes)
			f.sent.Add(1)
		}
	}
	return nil
}

func (f *fixture) called() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

// stream is a call whose client takes each response only when the test does.
type stream struct {
	grpc.ServerStream
	ctx       context.Context
	hangUp    context.CancelFunc
	requests  []message
	responses chan message
	err       error // set before responses is closed
}

func (s *stream) Context() context.Context { return s.ctx }

func (s *stream) RecvMsg(into any) error {
	if len(s.requests) == 0 {
		return io.EOF
	}
	*into.(*[]byte), s.requests = s.requests[0], s.requests[1:]
	return nil
}

func (s *stream) SendMsg(response any) error {
	select {
	case s.responses <- response.([]byte):
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

// rest returns the responses up to the call's end.
func (s *stream) rest() (all []message, err error) {
	for response := range s.responses {
		all = append(all, response)
	}
	return all, s.err
}

func (f *fixture) call(method string, requests ...message) *stream {
	s := &stream{requests: requests, responses: make(chan message)}
	s.ctx, s.hangUp = context.WithCancel(f.Context())
	go func() {
		defer close(s.responses)
		s.err = f.server.Serve(auth.Principal{Name: "alice"}, service+method, s)
	}()
	return s
}

func (f *fixture) fails(method string, requests ...message) error {
	_, err := f.call(method, requests...).rest()
	require.Error(f, err)
	return err
}

func request() message { return message{}.withText(requestSession, sessionID) }

func execute(plan string) message {
	reattachable := message{}.with(optionReattach, message{}.withNumber(optionOn, 1))
	return request().withText(executePlan, plan).withText(executeOperation, operationID).with(executeOptions, reattachable)
}

func reattach() message { return request().withText(reattachOperation, operationID) }

func rowsIn(responses []message) (rows int64) {
	for _, response := range responses {
		rows += response.get(responseBatch).number(batchRows)
	}
	return rows
}
