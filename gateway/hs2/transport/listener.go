package transport

import (
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
)

const (
	// Telling a client that the listener is full takes a connection too. This many are spent on it
	// at once, each for at most refusalTimeout; further clients are closed without a word.
	maxRefusals    = 256
	refusalTimeout = 2 * time.Second

	acceptPause = 100 * time.Millisecond
)

type listener struct {
	Settings
	server *Server
	socket *net.TCPListener
	tls    *tls.Config // nil without TLS
	http   *httpServer // nil on a binary listener
	login  *auth.Authenticator
	log    *slog.Logger

	admitted, refusing atomic.Int64
}

func newListener(server *Server, s Settings, login *auth.Authenticator, log *slog.Logger) (*listener, error) {
	address, err := net.ResolveTCPAddr("tcp", s.Address)
	if s.Address == "" || err != nil {
		return nil, errors.Join(errors.New("address must be a host and a port, such as 127.0.0.1:10009"), err)
	}
	l := &listener{server: server}
	if l.login, err = login.Only(s.Methods); err != nil {
		return nil, fmt.Errorf("methods: %w", err)
	}
	if l.Settings, err = s.resolve(l.login, address.IP.IsLoopback()); err != nil {
		return nil, err
	}
	if s.TLS != nil {
		if l.tls, err = s.TLS.Config(log); err != nil {
			return nil, fmt.Errorf("tls: %w", err)
		}
		if l.IsConnect() {
			l.tls = withHTTP2(l.tls)
		}
	}
	if l.socket, err = net.ListenTCP("tcp", address); err != nil {
		return nil, err
	}
	l.log = log.With("listener", l.socket.Addr().String())
	if l.Transport != binaryTransport {
		l.http = newHTTPServer(l)
	}
	return l, nil
}

func (l *listener) accept() {
	for {
		socket, err := l.socket.AcceptTCP()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil { // Out of file descriptors, most likely, which passes as connections end.
			l.log.Error("cannot accept a connection", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		// Only this goroutine raises the counts.
		full := l.admitted.Load() >= int64(l.MaxConnections)
		count := &l.admitted
		if full {
			if count = &l.refusing; count.Load() >= maxRefusals {
				_ = socket.Close()
				continue
			}
		}
		count.Add(1)
		l.server.workers.Go(func() {
			defer count.Add(-1)
			l.serve(socket, full)
		})
	}
}
