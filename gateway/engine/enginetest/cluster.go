// Package enginetest is an in-memory cluster and agent for unit tests. It is never linked into
// the gateway.
package enginetest

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/enginelog"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/bolt"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// T is the part of testing.T that a Cluster needs.
type T interface {
	require.TestingT
	TempDir() string
	Cleanup(func())
}

// Cluster is the cluster "local", with the store, keyring and configuration that gateways share.
// Set its fields before calling Manager.
type Cluster struct {
	Store     store.Store
	Keyring   *keyring.Keyring
	Directory auth.Directory
	Settings  engine.Settings
	// Logs, if set, makes engines run off the gateway's host, and is where their logs are copied to.
	Logs enginelog.Dir
	// StartTime is how long an engine takes to register.
	StartTime time.Duration
	// Fate returns the status that a launch gets stuck in, or nil for one that succeeds.
	Fate func(engine.Spec) *engine.Status
	// Refuse, if set, is why each submission fails.
	Refuse func(engine.Spec) error
	// Script answers statements. Without one, each succeeds with no rows.
	Script Script
	// Issue makes the tokens of an engine that asks for them.
	Issue func(policy.Launch) ([]byte, error)

	t        T
	snapshot atomic.Pointer[policy.Snapshot]

	mu       sync.Mutex
	engines  map[string]*Engine
	launched []engine.Spec
	nodes    int
}

// New returns a cluster under a configuration.
func New(t T, cfg api.Config) *Cluster {
	dir := t.TempDir()
	db, err := bolt.Open(filepath.Join(dir, "store"))
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	keys, err := keyring.Open(filepath.Join(dir, "keyring"))
	require.NoError(t, err)
	c := &Cluster{Store: db, Keyring: keys, Directory: auth.StaticGroups(nil), t: t, engines: map[string]*Engine{}}
	c.Apply(cfg)
	return c
}

// Apply replaces the configuration.
func (c *Cluster) Apply(cfg api.Config) {
	c.snapshot.Store(policy.Compile(cfg, api.Host{
		Clusters: map[string]api.Cluster{"local": {Type: "local", DefaultQueue: "default"}},
		Runtimes: map[string]string{"default": SparkVersion},
	}))
}

// Snapshot returns the current configuration.
func (c *Cluster) Snapshot() *policy.Snapshot { return c.snapshot.Load() }

// Manager starts the engine manager of one more gateway node, which may have a peer address.
func (c *Cluster) Manager(peerAddress ...string) *engine.Manager {
	c.mu.Lock()
	c.nodes++
	node := string(rune('a' + c.nodes))
	c.mu.Unlock()
	l := &launcher{Cluster: c}
	m, err := engine.Start(context.Background(), engine.Options{
		Settings: c.Settings, Node: node, PeerAddress: cmp.Or(peerAddress...), Store: c.Store, Keyring: c.Keyring, Snapshot: c.Snapshot, Directory: c.Directory,
		Clusters: map[string]engine.Cluster{"local": {Launcher: l, OnHost: c.Logs == ""}},
		Dial:     c.dial, Logs: c.Logs, Log: slog.New(slog.DiscardHandler),
	})
	require.NoError(c.t, err)
	l.manager.Store(m)
	c.t.Cleanup(m.Close)
	return m
}

// Launched returns every launch so far, in order.
func (c *Cluster) Launched() []engine.Spec {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.launched)
}

// List returns the engines that have not been killed.
func (c *Cluster) List(context.Context) ([]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.engines)), nil
}

// Engine returns one that has been launched and not killed, or nil.
func (c *Cluster) Engine(id string) *Engine {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.engines[id]
}

// Kill implements engine.Launcher.
func (c *Cluster) Kill(_ context.Context, id string) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.engines[id]; e != nil {
		e.Crash("killed")
		delete(c.engines, id)
	}
	return nil
}

func (c *Cluster) dial(address string, _ *tls.Config) (spark.Agent, error) {
	id, _, err := net.SplitHostPort(address)
	if e := c.Engine(id); e != nil {
		return e, err
	}
	gone := newEngine(nil)
	gone.Crash("killed")
	return gone, err
}

// launcher is one node's way into the cluster.
type launcher struct {
	*Cluster
	manager atomic.Pointer[engine.Manager]
}

func (l *launcher) Launch(_ context.Context, spec engine.Spec) error {
	if l.Refuse != nil {
		return l.Refuse(spec)
	}
	e := newEngine(l.Script)
	if l.Fate != nil {
		e.stuck = l.Fate(spec)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.engines[spec.ID], l.launched = e, append(l.launched, spec)
	if e.stuck == nil {
		timer := time.AfterFunc(l.StartTime, func() {
			r := spark.Registration{Protocol: spark.Protocol, Host: spec.ID, Port: 1, SparkVersion: SparkVersion, ApplicationID: "app-" + spec.ID}
			if m := l.manager.Load(); e.life.Err() == nil && (m == nil || m.Register(spec.ID, r) != nil) {
				e.Crash("it could not register")
			}
		})
		context.AfterFunc(e.life, func() { timer.Stop() })
	}
	return nil
}

func (l *launcher) Tokens(_ context.Context, launch policy.Launch) ([]byte, error) {
	return l.Issue(launch)
}

func (l *launcher) Status(_ context.Context, id string) (engine.Status, error) {
	switch e := l.Engine(id); {
	case e == nil:
		return engine.Status{Phase: engine.Ended, Detail: "unknown"}, nil
	case e.life.Err() != nil:
		return engine.Status{Phase: engine.Ended, Detail: fmt.Sprint(context.Cause(e.life))}, nil //nolint:nilerr // an end is a status
	case e.stuck != nil:
		return *e.stuck, nil
	}
	return engine.Status{Phase: engine.Running}, nil
}
