package hs2

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2/transport"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session/sessiontest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

// script answers "sleep DURATION", "fail" and "interval"; a catalog call that fails halfway; and
// anything else with no result.
func script(ctx context.Context, s spark.Statement, out *enginetest.Output) error {
	rows := func(kind result.Kind, values ...string) {
		builder := array.NewStringBuilder(memory.DefaultAllocator)
		builder.AppendValues(values, nil)
		out.Schema(result.Schema{Columns: []result.Column{{Name: "c", Type: result.Type{Kind: kind}}}})
		schema := arrow.NewSchema([]arrow.Field{{Name: "0", Type: arrow.BinaryTypes.String}}, nil)
		out.Rows(array.NewRecordBatch(schema, []arrow.Array{builder.NewArray()}, int64(len(values))), 1<<20)
	}
	verb, argument, _ := strings.Cut(s.SQL, " ")
	switch {
	case s.Call != "":
		rows(result.String, `{"name":"first"}`)
		time.Sleep(time.Second)
		return &result.Error{Message: "the metastore is down"}
	case verb == "sleep":
		d, _ := time.ParseDuration(argument)
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	case verb == "fail":
		return &result.Error{Message: "[DIVIDE_BY_ZERO] \xff", SQLState: "22012"}
	case verb == "interval":
		rows(result.DayTimeInterval, "1 00:00:00.000000000", "b", "c")
	}
	return nil
}

func newServer(t enginetest.T) (*Server, *enginetest.Cluster) {
	cluster := enginetest.New(t, sessiontest.Everyone())
	cluster.Script = script
	return New(sessiontest.Manager(t, cluster), slog.New(slog.DiscardHandler)), cluster
}

// peer is a connection, and perhaps a session on it.
type peer struct {
	transport.Conn
	t       *testing.T
	ctx     context.Context
	server  *Server
	cluster *enginetest.Cluster
	session *tcli.SessionHandle
}

// withSession runs a test, on a fake clock, with a session of alice's whose engine is up.
func withSession(t *testing.T, protocol tcli.Protocol, test func(*testing.T, *peer)) {
	synctest.Test(t, func(t *testing.T) {
		server, cluster := newServer(t)
		p := (&peer{t: t, ctx: t.Context(), server: server, cluster: cluster}).connect("alice")
		p.session = p.open(protocol, nil).SessionHandle
		require.Equal(t, tcli.StatusCode_SUCCESS, p.execute(tcli.ExecuteReq{}).Status.StatusCode)
		test(t, p)
	})
}

// connect makes another connection that knows the same session handle.
func (p peer) connect(user string) *peer {
	p.Conn = p.server.Connect(auth.Principal{Name: user})
	return &p
}

func readReply(ctx context.Context, reply []byte, h tcli.Header, response thrift.TStruct) error {
	return tcli.ReadReply(ctx, thrift.NewTBinaryProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBuffer(reply)}, nil), h, response)
}

func try[Req, Resp any, PReq message[Req], PResp message[Resp]](p *peer, method tcli.Method[Req, Resp], request *Req) (*Resp, error) {
	h := tcli.Header{Method: string(method), Sequence: 7}
	reply, err := p.Serve(p.ctx, tcli.NewCodec().AppendCall(nil, h, PReq(request)), []byte("head"))
	require.NoError(p.t, err)
	require.Equal(p.t, "head", string(reply[:4]))
	response := new(Resp)
	return response, readReply(p.t.Context(), reply[4:], h, PResp(response))
}

func call[Req, Resp any, PReq message[Req], PResp message[Resp]](p *peer, method tcli.Method[Req, Resp], request *Req) *Resp {
	response, err := try[Req, Resp, PReq, PResp](p, method, request)
	require.NoError(p.t, err)
	return response
}

func (p *peer) open(protocol tcli.Protocol, config map[string]string) *tcli.OpenSessionResp {
	return call(p, tcli.OpenSession, &tcli.OpenSessionReq{ClientProtocol: protocol, Username: new("mallory"), Configuration: config})
}

func (p *peer) execute(request tcli.ExecuteReq) *tcli.OperationResp {
	request.SessionHandle = p.session
	return call(p, tcli.ExecuteStatement, &request)
}

func (p *peer) start(sql string) *tcli.OperationHandle {
	return p.execute(tcli.ExecuteReq{Statement: sql, RunAsync: true}).OperationHandle
}

func (p *peer) status(op *tcli.OperationHandle) *tcli.OperationStatusResp {
	return call(p, tcli.GetOperationStatus, &tcli.OperationStatusReq{OperationHandle: op})
}

func (p *peer) fetch(op *tcli.OperationHandle, kind int16, rows int64) *tcli.FetchResp {
	return call(p, tcli.FetchResults, &tcli.FetchReq{OperationHandle: op, FetchType: kind, MaxRows: rows})
}

func (p *peer) user() *tcli.GetInfoResp {
	return call(p, tcli.GetInfo, &tcli.GetInfoReq{SessionHandle: p.session, InfoType: tcli.InfoType_USER_NAME})
}
