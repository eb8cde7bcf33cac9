package engine

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/enginelog"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// Settings is the part of the server's file that governs all engines. Zero means the default.
type Settings struct {
	// Lease is how long an engine lives on with no word from any gateway.
	Lease units.Duration `yaml:"lease"`
	// ProbeTimeout is how long an engine may fail its probes before it is killed.
	ProbeTimeout          units.Duration `yaml:"probe_timeout"`
	MaxConcurrentLaunches int            `yaml:"max_concurrent_launches"`
}

const (
	defaultLease        = 10 * time.Minute
	defaultProbeTimeout = time.Minute
	defaultLaunches     = 4
	upkeepInterval      = time.Second
	// keptStopped is how many stopped engines the API still shows.
	keptStopped = 200
)

// Options is what a Manager works with.
type Options struct {
	Settings
	Node        string // unique to this run of this gateway
	PeerAddress string // at which other nodes reach this one, if there are any
	Store       store.Store
	Keyring     *keyring.Keyring
	Snapshot    func() *policy.Snapshot
	Directory   auth.Directory
	Clusters    map[string]Cluster
	Dial        func(address string, config *tls.Config) (spark.Agent, error)
	Logs        enginelog.Dir // where the logs of engines on clusters are copied to; may be empty
	Log         *slog.Logger
}

// Manager is safe for concurrent use.
type Manager struct {
	Options
	authority *keyring.Authority
	slots     chan struct{} // one for each launch under way
	wake      chan struct{}
	metrics   *metrics

	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	workers sync.WaitGroup

	// writing serializes use of the store, and is taken before mu. The set of engines and their
	// records change only under both, so either is enough to read them.
	writing sync.Mutex
	guard   int64

	mu        sync.Mutex
	engines   map[string]*engine
	nodes     map[string]Node // that are alive
	self      Node
	lease     store.Lease // nil while this node is not announced
	failures  map[string]failure
	stopped   []api.Engine
	lastClaim time.Time
	active    map[activeKey]time.Time // when each was last written to the store
	closing   bool
}

// Start adopts the engines in the store and begins their upkeep.
func Start(ctx context.Context, o Options) (*Manager, error) {
	o.Lease = cmp.Or(o.Lease, units.Duration(defaultLease))
	o.ProbeTimeout = cmp.Or(o.ProbeTimeout, units.Duration(defaultProbeTimeout))
	authority, err := o.Keyring.Authority("")
	if err != nil {
		return nil, err
	}
	m := &Manager{
		Options: o, authority: authority, self: Node{ID: o.Node, Address: o.PeerAddress},
		slots:   make(chan struct{}, cmp.Or(o.MaxConcurrentLaunches, defaultLaunches)),
		wake:    make(chan struct{}, 1),
		engines: map[string]*engine{}, failures: map[string]failure{}, active: map[activeKey]time.Time{},
	}
	m.metrics = newMetrics(m)
	m.ctx, m.cancel = context.WithCancel(context.WithoutCancel(ctx))
	changes := m.Store.Watch(m.ctx, registryPrefix)
	if err = m.join(ctx); err == nil {
		err = m.sync(ctx)
	}
	if err != nil {
		m.Close()
		return nil, fmt.Errorf("open the engine registry: %w", err)
	}
	m.workers.Go(func() { m.follow(changes) })
	m.workers.Go(m.upkeep)
	m.workers.Go(m.reap)
	return m, nil
}

// RegistrarTLS is for the server whose calls go to Register.
func (m *Manager) RegistrarTLS() *tls.Config { return m.authority.Listener() }

// StopOnHost stops the engines that run on this host, and launches no more. Engines on a cluster
// are left to other nodes, to a restarted gateway, or to their leases.
func (m *Manager) StopOnHost(ctx context.Context) error {
	m.mu.Lock()
	m.closing = true
	m.mu.Unlock()
	var errs []error
	for _, e := range m.list() {
		if m.cluster(e).OnHost {
			errs = append(errs, m.kill(ctx, e, stoppedByShutdown))
		}
	}
	return errors.Join(errs...)
}

// Close ends the manager's work and leaves running engines as they are.
func (m *Manager) Close() {
	m.mu.Lock()
	m.cancel()
	m.mu.Unlock()
	m.workers.Wait()
}

func (m *Manager) sync(ctx context.Context) error {
	m.writing.Lock()
	defer m.writing.Unlock()
	return m.refresh(ctx)
}

// spawn runs a goroutine that Close waits for. The caller holds m.mu.
func (m *Manager) spawn(work func()) {
	if m.ctx.Err() == nil {
		m.workers.Go(work)
	}
}

func (m *Manager) warn(message string, err error, attrs ...any) {
	if err != nil && m.ctx.Err() == nil {
		m.Log.Warn(message, append(attrs, "error", err)...)
	}
}
