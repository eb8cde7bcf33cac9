package connect

import (
	"context"
	"maps"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
)

const (
	// maxRefusals is how many sessions are remembered as refused, and maxEnded how many of a
	// session's operations as over.
	maxRefusals = 1000
	maxEnded    = 1000
	firstSweep  = 64
)

// key is a session as its client names it.
type key struct{ user, id string }

// client is one Spark Connect session.
type client struct {
	ready chan struct{} // closed once session is set, or the entry is gone for want of one

	session    *session.Session
	id         string            // the server's, which audit records also have
	parameters map[string]string // of the connection string
	options    map[string]string // that it was built with
	used       atomic.Bool       // whether it has run a statement

	mu         sync.Mutex
	executions map[string]*execution
	ended      *lru.Cache[string, struct{}]
}

// clients is the open sessions.
type clients struct {
	sessions *session.Manager
	// refused keeps a client whose options were refused from getting a session without them.
	refused *lru.Cache[key, error]

	mu      sync.Mutex
	all     map[key]*client
	sweepAt int
}

func newClients(sessions *session.Manager) *clients {
	return &clients{sessions: sessions, refused: newCache[key, error](maxRefusals), all: map[key]*client{}}
}

func newCache[K comparable, V any](size int) *lru.Cache[K, V] {
	cache, _ := lru.New[K, V](size) // fails only for a size below 1
	return cache
}

// lookup returns a key's session. If there is none and reserve is set, it returns a new entry,
// which the caller must settle.
func (t *clients) lookup(ctx context.Context, k key, reserve bool) (found *client, reserved bool, err error) {
	for {
		t.mu.Lock()
		found = t.all[k]
		if found == nil && reserve {
			t.sweep()
			found, reserved = &client{ready: make(chan struct{})}, true
			t.all[k] = found
		}
		t.mu.Unlock()
		if found == nil || reserved {
			return found, reserved, nil
		}
		select {
		case <-found.ready:
		case <-ctx.Done():
			return nil, false, ctx.Err()
		}
		if found.session != nil && !found.session.Closed() {
			return found, false, nil
		}
		t.remove(k, found)
	}
}

func (t *clients) remove(k key, c *client) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.all[k] == c {
		delete(t.all, k)
	}
}

// sweep drops the sessions that have timed out, each time that the table has doubled.
func (t *clients) sweep() {
	if len(t.all) < t.sweepAt {
		return
	}
	maps.DeleteFunc(t.all, func(_ key, c *client) bool {
		select {
		case <-c.ready:
			return c.session == nil || c.session.Closed()
		default:
			return false
		}
	})
	t.sweepAt = max(firstSweep, 2*len(t.all))
}

// find sets the call's session, which must be open.
func (c *call) find() error {
	found, _, err := c.server.clients.lookup(c.ctx, c.key, false)
	if err != nil {
		return err
	}
	return c.adopt(found)
}

// open is find, except that a client's first request opens its session, with these options. A
// client that has had a session never gets another in its place.
func (c *call) open(options map[string]string) (opened bool, err error) {
	t := c.server.clients
	found, reserved, err := t.lookup(c.ctx, c.key, c.request.get(c.observed) == nil)
	if err != nil {
		return false, err
	}
	if !reserved {
		return false, c.adopt(found)
	}
	defer close(found.ready)
	if err, refused := t.refused.Get(c.key); refused && options == nil {
		t.remove(c.key, found)
		return false, err
	}
	found.parameters, found.options = c.parameters(), options
	config := maps.Clone(found.parameters)
	maps.Copy(config, options)
	s, err := t.sessions.OpenConnect(c.ctx, c.principal, config)
	if err != nil {
		t.remove(c.key, found)
		if options != nil {
			t.refused.Add(c.key, err)
		}
		return false, err
	}
	t.refused.Remove(c.key)
	found.id, found.executions, found.ended = s.Handle().String(), map[string]*execution{}, newCache[string, struct{}](maxEnded)
	found.session, c.client = s, found
	return true, nil
}

func (c *call) adopt(found *client) error {
	if found == nil {
		return errNoSession
	}
	if observed := c.request.get(c.observed); observed != nil && string(observed) != found.id {
		return errNoSession
	}
	// They say whom the session acts as and where it runs.
	if !maps.Equal(c.parameters(), found.parameters) {
		return refuse(codes.FailedPrecondition, "", "session %s was opened with other parameters in its connection string: leave session_id out to get another", c.key.id)
	}
	if _, err := c.server.clients.sessions.Session(c.principal, found.session.Handle()); err != nil {
		return errNoSession
	}
	c.client = found
	return nil
}

// parameters returns the settings in the connection string, which clients send as headers.
func (c *call) parameters() map[string]string {
	headers, _ := metadata.FromIncomingContext(c.ctx)
	settings := map[string]string{}
	for name, values := range headers {
		if strings.Contains(name, ".") && len(values) > 0 {
			settings[name] = values[len(values)-1]
		}
	}
	return settings
}

func (c *call) releaseSession() error {
	t := c.server.clients
	t.refused.Remove(c.key)
	found, _, err := t.lookup(c.ctx, c.key, false)
	if err != nil {
		return err
	}
	if c.client = found; found != nil {
		found.session.Close()
		t.remove(c.key, found)
		for _, e := range found.running() {
			found.end(e)
		}
	}
	return c.reply(nil)
}

func (c *client) execute(ctx context.Context, statement session.Statement) (*session.Operation, error) {
	if !statement.Aside {
		c.used.Store(true)
	}
	statement.Call = session.ConnectCall + statement.Call
	return c.session.Execute(ctx, statement)
}
