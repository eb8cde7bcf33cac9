package hs2

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

const (
	fetchSizeKey     = "hive.server2.thrift.resultset.default.fetch.size"
	defaultFetchSize = 10_000
)

// client is what the protocol remembers about a session.
type client struct {
	*session.Session
	protocol tcli.Protocol
	kyuubi   bool         // opened by Kyuubi's driver
	conns    atomic.Int32 // open connections that have used the session
}

// memoFormat holds the protocol version and whether the driver is Kyuubi's.
const memoFormat = "%d %t"

// clientOf builds the state from the session's memo on first use, on whichever node that is.
func clientOf(s *session.Session) *client {
	if s.Frontend.Load() == nil {
		fresh := &client{Session: s}
		_, _ = fmt.Sscanf(s.Memo(), memoFormat, &fresh.protocol, &fresh.kyuubi)
		s.Frontend.CompareAndSwap(nil, fresh)
	}
	cl, _ := s.Frontend.Load().(*client)
	return cl
}

// dated reports whether the client speaks a protocol before V8, as PyHive, impyla and gohive do.
// Their generated code predates some type ids and states, and they fail on meeting one.
func (cl *client) dated() bool { return cl.protocol < tcli.Protocol_V8 }

func (c *conn) openSession(ctx context.Context, request *tcli.OpenSessionReq) *tcli.OpenSessionResp {
	response := &tcli.OpenSessionResp{ServerProtocolVersion: tcli.Protocol_V10}
	if request.ClientProtocol < tcli.Protocol_V6 {
		response.Status = statusOf(fmt.Errorf("the client speaks HiveServer2 protocol V%d, and Kitsune needs V6 or later: use a driver for Hive 0.13 or later", request.ClientProtocol+1))
		return response
	}
	response.ServerProtocolVersion = min(request.ClientProtocol, tcli.Protocol_V10)
	principal := c.principal
	principal.Name = cmp.Or(principal.Name, request.GetUsername(), "anonymous") // NOSASL names nobody
	if err := auth.CheckName(principal.Name); err != nil {
		response.Status = statusOf(err)
		return response
	}
	memo := fmt.Sprintf(memoFormat, response.ServerProtocolVersion, isKyuubiDriver(request.Configuration))
	s, err := c.sessions.Open(ctx, principal, request.Configuration, memo)
	if response.Status = statusOf(c.note(err)); err != nil {
		return response
	}
	cl := c.use(clientOf(s))

	fetchSize, err := strconv.ParseInt(request.Configuration["set:hiveconf:"+fetchSizeKey], 10, 32)
	if err != nil || fetchSize <= 0 {
		fetchSize = defaultFetchSize
	}
	response.SessionHandle = &tcli.SessionHandle{SessionId: identifier(s.Handle())}
	response.Configuration = map[string]string{fetchSizeKey: strconv.FormatInt(fetchSize, 10)}
	if cl.kyuubi {
		launch := s.Launch().Handle()
		response.Configuration[launchResultKey] = "true"
		response.Configuration[launchHandleKey+"guid"] = base64.StdEncoding.EncodeToString(launch.ID[:])
		response.Configuration[launchHandleKey+"secret"] = base64.StdEncoding.EncodeToString(launch.Secret[:])
	}
	return response
}

func (c *conn) closeSession(_ context.Context, request *tcli.SessionReq) *tcli.StatusResp {
	cl, err := c.session(request.SessionHandle)
	if err == nil {
		cl.Close()
		delete(c.used, cl)
	}
	return &tcli.StatusResp{Status: statusOf(err)}
}

// setClientInfo accepts the application name that JDBC pools set. Nothing depends on it.
func (c *conn) setClientInfo(_ context.Context, request *tcli.SessionReq) *tcli.StatusResp {
	_, err := c.session(request.SessionHandle)
	return &tcli.StatusResp{Status: statusOf(err)}
}

func (c *conn) session(h *tcli.SessionHandle) (*client, error) {
	s, err := c.sessions.Session(c.principal, handleOf(h.SessionId))
	if err != nil {
		return nil, c.note(err)
	}
	return c.use(clientOf(s)), nil
}

func (c *conn) operation(h *tcli.OperationHandle) (*session.Operation, *client, error) {
	op, err := c.sessions.Operation(c.principal, handleOf(h.OperationId))
	if err != nil {
		return nil, nil, c.note(err)
	}
	return op, c.use(clientOf(op.Session())), nil
}

// use notes that the session has been reached over this connection.
func (c *conn) use(cl *client) *client {
	if _, ok := c.used[cl]; ok {
		return cl
	}
	if len(c.used) >= c.sweepAt {
		for old := range c.used {
			if old.Err() != nil {
				c.release(old, true)
			}
		}
		c.sweepAt = 2*len(c.used) + 16
	}
	c.used[cl] = struct{}{}
	cl.conns.Add(1)
	return cl
}

func (c *conn) release(cl *client, closeIfLast bool) {
	delete(c.used, cl)
	if cl.conns.Add(-1) == 0 && closeIfLast {
		cl.Close()
	}
}

// Close closes, when a binary connection has ended, the sessions that no other connection uses.
func (c *conn) Close(dropped bool) {
	for cl := range c.used {
		c.release(cl, dropped && !strings.EqualFold(cl.Option(closeOnDisconnectKey), "false"))
	}
}

func identifier(h session.Handle) *tcli.Identifier {
	return &tcli.Identifier{GUID: h.ID[:], Secret: h.Secret[:]}
}

// handleOf returns the zero handle, which names nothing, for an identifier of the wrong size.
func handleOf(id *tcli.Identifier) (h session.Handle) {
	if len(id.GUID) == len(h.ID) && len(id.Secret) == len(h.Secret) {
		h = session.Handle{ID: [16]byte(id.GUID), Secret: [16]byte(id.Secret)}
	}
	return h
}
