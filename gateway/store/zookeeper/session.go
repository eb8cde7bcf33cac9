package zookeeper

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"path"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

// session is one ZooKeeper session, across however many connections. The library would slip into a
// new session after an expiry; here that ends the session, and the store starts another.
type session struct {
	*zk.Conn
	ctx context.Context // ends with the session
	end context.CancelCauseFunc
	// receipt is an ephemeral node that every commit rewrites with its own id. It tells whether a
	// commit whose answer was lost took effect, and keeps a commit out of any later session.
	receipt string
	id      int64

	cache   atomic.Pointer[sync.Map] // of this connection; see cached
	up      atomic.Bool
	changed chan struct{} // signals a change of up
}

func (s *Store) connect() (*session, error) {
	n := &session{receipt: s.root + "/" + receiptsDir + "/" + rand.Text(), changed: make(chan struct{}, 1)}
	n.ctx, n.end = context.WithCancelCause(s.ctx)
	n.cache.Store(new(sync.Map))
	var err error
	n.Conn, _, err = zk.Connect(s.servers, s.timeout,
		zk.WithHostProvider(&rotation{}), zk.WithLogInfo(false), zk.WithLogger(complaints{s}),
		zk.WithDialer(func(_, address string, _ time.Duration) (net.Conn, error) { return s.dial(n.ctx, address) }),
		zk.WithEventCallback(func(e zk.Event) { s.observe(n, e) }))
	return n, err
}

// complaints keeps the library's latest, which explains an outage.
type complaints struct{ s *Store }

func (c complaints) Printf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.s.log.Debug("ZooKeeper client", "message", text)
	c.s.complaint.Store(&text)
}

// observe runs in the library's loops, and must not block.
func (s *Store) observe(n *session, e zk.Event) {
	switch {
	case e.Type != zk.EventSession:
		n.cache.Load().Delete(e.Path)
		s.wake(e.Path)
	case e.State == zk.StateExpired:
		n.end(zk.ErrSessionExpired)
	case e.State == zk.StateHasSession, e.State == zk.StateDisconnected:
		n.cache.Store(new(sync.Map))
		n.up.Store(e.State == zk.StateHasSession)
		wait.Signal(n.changed)
	}
}

// supervise keeps one session going until the store closes.
func (s *Store) supervise() {
	for s.ctx.Err() == nil {
		n, err := s.connect()
		if err != nil { // only for an empty list of servers
			s.stop(err)
			return
		}
		s.attend(n)
		s.publish(nil)
		if n.id != 0 && s.ctx.Err() == nil {
			s.log.Warn("the ZooKeeper session has ended, and with it this node's leases", "cause", context.Cause(n.ctx))
		}
		n.Close()
	}
}

// attend returns once a session has ended. One that has been out of touch for its whole timeout is
// given up, since the other nodes may by then have seen it expire.
func (s *Store) attend(n *session) {
	giveUp := time.AfterFunc(s.timeout, func() { n.end(fmt.Errorf("no server answered for %s", s.timeout)) })
	defer giveUp.Stop()
	for usable := false; ; {
		select {
		case <-n.ctx.Done():
			return
		case <-n.changed:
		}
		if !n.up.Load() {
			if usable {
				usable = false
				giveUp.Reset(s.timeout)
				s.publish(nil)
				s.log.Warn("lost the connection to ZooKeeper", "cause", s.lastComplaint())
			}
			continue
		}
		if n.id == 0 {
			if _, err := await(n.ctx, func() (struct{}, error) { return struct{}{}, s.prepare(n) }); err != nil {
				s.refuse(err)
				continue
			}
			n.id = n.SessionID()
		}
		usable = true
		giveUp.Stop()
		s.publish(n)
		s.log.Info("connected to ZooKeeper", "server", n.Server(), "session", fmt.Sprintf("%#x", uint64(n.id)))
		s.wake("")
		wait.Signal(s.untidy)
	}
}

// refuse reports why a session could not be prepared. Open fails on such an error, unless it passes by itself.
func (s *Store) refuse(err error) {
	if !transient(err) && !errors.Is(err, context.Canceled) {
		complaints{s}.Printf("%v", err)
		select {
		case s.refused <- err:
		default:
		}
	}
}

// prepare logs a new session in and gives it its receipt. It may be repeated.
func (s *Store) prepare(n *session) error {
	if s.digest != nil {
		if err := n.AddAuth("digest", s.digest); err != nil {
			return err
		}
	}
	err := s.makeDirs(n, s.root)
	var acl []zk.ACL
	if err == nil {
		acl, _, err = n.GetACL(s.root)
	}
	for _, entry := range acl {
		if s.digest != nil && entry.Scheme == "world" && entry.Perms&^zk.PermRead != 0 {
			return fmt.Errorf("anyone may change %s: restrict it with setAcl, or choose a chroot that does not exist yet", s.root)
		}
	}
	if err == nil {
		err = s.makeDirs(n, path.Dir(n.receipt))
	}
	if err == nil {
		_, err = n.Create(n.receipt, nil, zk.FlagEphemeral, s.private)
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return s.explain(err)
}

// makeDirs creates a node and its ancestors, where they are missing. Anyone may read those outside the chroot.
func (s *Store) makeDirs(n *session, dir string) error {
	switch exists, _, err := n.Exists(dir); {
	case exists && err == nil, errors.Is(err, zk.ErrNoAuth): // only a node that exists has an ACL
		return nil
	case err != nil:
		return err
	}
	acl := s.public
	if Within(dir, s.root) {
		acl = s.private
	}
	err := s.makeDirs(n, path.Dir(dir))
	if err == nil {
		_, err = n.Create(dir, nil, zk.FlagPersistent, acl)
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return err
}

// transient reports whether an error came from the connection and not from the request.
func transient(err error) bool {
	for _, lost := range []error{zk.ErrConnectionClosed, zk.ErrNoServer, zk.ErrSessionExpired, zk.ErrSessionMoved, zk.ErrClosing} {
		if errors.Is(err, lost) {
			return true
		}
	}
	_, network := errors.AsType[*net.OpError](err)
	return network
}

// await gives a context to the library's calls, which take none. An abandoned call ends with its connection.
func await[T any](ctx context.Context, call func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := call()
		done <- outcome{value, err}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, ctx.Err()
	}
}
