package hs2

import (
	"bytes"
	"context"
	"errors"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

func TestBadMessagesGetTheirCause(t *testing.T) {
	withSession(t, tcli.Protocol_V10, func(t *testing.T, p *peer) {
		encode := func(method string, request thrift.TStruct) []byte {
			return tcli.NewCodec().AppendCall(nil, tcli.Header{Method: method}, request)
		}
		valid := encode("CloseSession", &tcli.SessionReq{SessionHandle: p.session})
		for cause, c := range map[string]struct {
			message []byte
			kind    int32
			fatal   bool
		}{
			`Invalid method name: "CloseImpalaOperation"`: {encode("CloseImpalaOperation", &tcli.Row{}), thrift.UNKNOWN_METHOD, false},
			"SessionHandle is not set":                    {encode("CloseSession", &tcli.Row{}), thrift.PROTOCOL_ERROR, false},
			"EOF":                                         {valid[:len(valid)-9], thrift.PROTOCOL_ERROR, false},
			"1 bytes follow":                              {append(bytes.Clone(valid), 0), thrift.PROTOCOL_ERROR, false},
			"limit of 10000": {
				encode("GetTables", &tcli.GetTablesReq{SessionHandle: p.session, TableTypes: make([]string, tcli.MaxContainer+1)}), thrift.PROTOCOL_ERROR, false,
			},
			"not a message in Thrift's binary protocol": {[]byte("\x82\x21compact"), thrift.PROTOCOL_ERROR, true},
		} {
			reply, err := p.Serve(t.Context(), c.message, nil)
			assert.Equal(t, c.fatal, err != nil, cause)
			exception, ok := errors.AsType[thrift.TApplicationException](readReply(t.Context(), reply, tcli.Header{}, nil))
			require.True(t, ok, cause)
			assert.ErrorContains(t, exception, cause)
			assert.Equal(t, c.kind, exception.TypeId(), cause)
		}
		assert.Equal(t, tcli.StatusCode_SUCCESS, p.user().Status.StatusCode)
	})
}

// FuzzServe puts live handles where its input has placeholders, so that it reaches every handler.
func FuzzServe(f *testing.F) {
	const sessionMark, operationMark = "session-guid....", "operation-guid.."
	id := func(mark string) *tcli.Identifier {
		return &tcli.Identifier{GUID: []byte(mark), Secret: bytes.ToUpper([]byte(mark))}
	}
	session, operation := &tcli.SessionHandle{SessionId: id(sessionMark)}, &tcli.OperationHandle{OperationId: id(operationMark)}
	for method := range handlers {
		for _, request := range []thrift.TStruct{
			&tcli.OpenSessionReq{ClientProtocol: tcli.Protocol_V10, Configuration: map[string]string{"use:database": "d"}},
			&tcli.ExecuteReq{SessionHandle: session, Statement: "interval", ConfOverlay: map[string]string{"a": "b"}},
			&tcli.FetchReq{OperationHandle: operation, MaxRows: 2},
		} {
			f.Add(tcli.NewCodec().AppendCall(nil, tcli.Header{Method: method}, request))
		}
	}
	server, _ := newServer(f)
	f.Fuzz(func(t *testing.T, request []byte) {
		p := &peer{Conn: server.Connect(auth.Principal{Name: "alice"}), t: t, ctx: t.Context()}
		defer p.Close(true)
		p.session = p.open(tcli.Protocol_V10, nil).SessionHandle
		for mark, live := range map[string]*tcli.Identifier{sessionMark: p.session.SessionId, operationMark: p.start("interval").OperationId} {
			request = bytes.ReplaceAll(bytes.ReplaceAll(request, id(mark).GUID, live.GUID), id(mark).Secret, live.Secret)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		reply, _ := p.Serve(ctx, request, nil)

		rest := bytes.NewBuffer(reply)
		protocol := thrift.NewTBinaryProtocolConf(&thrift.TMemoryBuffer{Buffer: rest}, nil)
		_, _, _, err := protocol.ReadMessageBegin(t.Context())
		require.NoError(t, errors.Join(err, protocol.Skip(t.Context(), thrift.STRUCT)))
		require.Zero(t, rest.Len(), "the reply is exactly one message")
	})
}
