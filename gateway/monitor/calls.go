package monitor

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2/transport"
)

// timedMethods bounds the label, since a client can send any name.
var timedMethods = []string{
	"OpenSession", "CloseSession", "ExecuteStatement", "GetOperationStatus", "GetResultSetMetadata", "FetchResults", "CancelOperation", "CloseOperation",
}

// Time returns a handler that times each of h's calls.
func (m *Monitor) Time(h transport.Handler) transport.Handler { return timedHandler{h, m} }

type timedHandler struct {
	transport.Handler
	m *Monitor
}

func (h timedHandler) Connect(p auth.Principal) transport.Conn {
	return timedConn{h.Handler.Connect(p), h.m}
}

type timedConn struct {
	transport.Conn
	m *Monitor
}

func (c timedConn) Serve(ctx context.Context, request, reply []byte) ([]byte, error) {
	method, began := methodOf(request), time.Now()
	reply, err := c.Conn.Serve(ctx, request, reply)
	c.m.metrics.rpc.WithLabelValues(method).Observe(time.Since(began).Seconds())
	return reply, err
}

// methodOf reads a Thrift call's name, which follows its version and the name's length.
func methodOf(request []byte) string {
	const nameAt = 8
	if len(request) > nameAt {
		name := request[nameAt:]
		name = name[:min(uint32(len(name)), binary.BigEndian.Uint32(request[4:]))]
		if i := slices.IndexFunc(timedMethods, func(m string) bool { return m == string(name) }); i >= 0 {
			return timedMethods[i]
		}
	}
	return "other"
}
