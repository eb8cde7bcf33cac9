package transport

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
)

// closeGrace is how long Close lets answers that are on their way be written.
const closeGrace = time.Second

// Signer signs cookies. Gateways that share a Signer accept each other's.
type Signer interface {
	Sign(purpose string, data []byte) []byte
	Verify(purpose string, data, mac []byte) bool
}

// Server is a gateway's listeners and their connections.
type Server struct {
	listeners []*listener
	handler   Handler
	calls     Calls
	signer    Signer

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	workers sync.WaitGroup

	mu    sync.Mutex
	conns map[*conn]struct{}
}

// Listen checks the settings and binds every listener. Clients wait until [Server.Start].
func Listen(settings []Settings, login *auth.Authenticator, signer Signer, log *slog.Logger) (*Server, error) {
	s := &Server{signer: signer, conns: map[*conn]struct{}{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	for i, each := range settings {
		l, err := newListener(s, each, login, log)
		if err != nil {
			s.Close()
			return nil, fmt.Errorf("listeners[%d] (%s): %w", i, each.Address, err)
		}
		s.listeners = append(s.listeners, l)
	}
	return s, nil
}

// Addrs returns the listeners' addresses, in the order of their settings.
func (s *Server) Addrs() []net.Addr {
	addrs := make([]net.Addr, len(s.listeners))
	for i, l := range s.listeners {
		addrs[i] = l.socket.Addr()
	}
	return addrs
}

// Connections counts those that listeners have admitted and that are still open.
func (s *Server) Connections() (n int) {
	for _, l := range s.listeners {
		n += int(l.admitted.Load())
	}
	return n
}

// Start begins to serve clients with h, and returns. Call it once.
func (s *Server) Start(h Handler) {
	s.handler = h
	s.workers.Go(s.watchSlowCalls)
	for _, l := range s.listeners {
		s.workers.Go(l.accept)
		if l.http != nil {
			s.workers.Go(l.http.run)
		}
	}
}

// StopAccepting closes the binary listeners and lets their connections go on. The others stay
// open until Close, because their clients may need a new connection to fetch a result.
func (s *Server) StopAccepting() {
	for _, l := range s.listeners {
		if l.http == nil {
			_ = l.socket.Close()
		}
	}
}

// Close ends every call and connection, and waits until the Handler has seen each one closed.
func (s *Server) Close() {
	s.cancel()
	for _, l := range s.listeners {
		_ = l.socket.Close()
	}
	s.each(func(c *conn) { _ = c.socket.CloseRead() })
	force := time.AfterFunc(closeGrace, func() { s.each(func(c *conn) { _ = c.socket.Close() }) })
	defer force.Stop()
	s.workers.Wait()
}

func (s *Server) each(visit func(*conn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		visit(c)
	}
}

// track registers c until the returned function is called.
func (s *Server) track(c *conn) (forget func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx.Err() != nil {
		return nil, errors.New("the gateway is stopping")
	}
	s.conns[c] = struct{}{}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.conns, c)
	}, nil
}
