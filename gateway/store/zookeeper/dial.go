package zookeeper

import (
	"context"
	"crypto/tls"
	"net"
	"time"
)

// rotation hands the library the servers by name. Its own provider resolves them once, fails if one
// does not resolve, and leaves TLS no name to verify.
type rotation struct {
	servers     []string
	next, tried int
}

func (r *rotation) Init(servers []string) error {
	r.servers = servers
	return nil
}

func (r *rotation) Len() int   { return len(r.servers) }
func (r *rotation) Connected() { r.tried = 0 }

func (r *rotation) Next() (server string, pause bool) {
	pause = r.tried > 0 && r.tried%len(r.servers) == 0
	r.next, r.tried = (r.next+1)%len(r.servers), r.tried+1
	return r.servers[r.next], pause
}

// dial gives one server so little time that another can still be tried before the session expires.
func (e *ensemble) dial(ctx context.Context, address string) (net.Conn, error) {
	limit := e.timeout / 4
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	dial := new(net.Dialer).DialContext
	if e.tls != nil {
		host, _, _ := net.SplitHostPort(address)
		dial = (&tls.Dialer{Config: e.tls(host)}).DialContext
	}
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &greetedConn{Conn: conn, by: time.Now().Add(limit)}, nil
}

// greetedConn shortens the first read deadline. The library would wait several session timeouts for
// the greeting of a frozen server.
type greetedConn struct {
	net.Conn
	by time.Time
}

func (c *greetedConn) SetReadDeadline(t time.Time) error {
	if !c.by.IsZero() {
		t, c.by = c.by, time.Time{}
	}
	return c.Conn.SetReadDeadline(t)
}
