// Package gateway assembles a Kitsune server from its settings, runs it, and stops it in order.
// It holds no logic of its own beyond that.
package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/backup"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/config"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/connect"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/enginelog"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2/transport"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/local"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/relay"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
)

// stopEnginesLimit bounds the killing of local engines at shutdown.
const stopEnginesLimit = 30 * time.Second

// Gateway is one server.
type Gateway struct {
	settings Settings
	log      *slog.Logger
	closers  []func() error // called in reverse

	shared      bool     // whether other nodes use the same store
	withdrawals []func() // from discovery

	store       store.Store
	config      *config.Registry
	local       *local.Launcher // nil without a local cluster
	runtimes    runtimes
	engines     *engine.Manager
	sessions    *session.Manager
	sql         *transport.Server
	peers       *relay.Link // nil on a gateway that runs alone
	peerAddress string
	admin       *admin.Server
	observation
}

// New opens the store, binds the listeners and adopts running engines. Clients wait until Run.
func New(ctx context.Context, s Settings, version string, log *slog.Logger) (*Gateway, error) {
	s, err := s.complete()
	if err != nil {
		return nil, err
	}
	g := &Gateway{settings: s, log: log}
	if err := g.open(ctx, version); err != nil {
		return nil, errors.Join(err, g.close())
	}
	return g, nil
}

func (g *Gateway) open(ctx context.Context, version string) (err error) {
	s := g.settings
	if g.runtimes, err = inspectRuntimes(s.Runtimes); err != nil {
		return err
	}
	if err := g.openStore(ctx); err != nil {
		return err
	}
	keys, err := keyring.Open(s.Keyring)
	if err != nil {
		return err
	}
	if err := cmp.Or(backup.Check(ctx, g.store), g.checkKeyring(ctx, keys)); err != nil {
		return err
	}
	if err := g.openAudit(ctx, version); err != nil {
		return err
	}
	login, err := auth.New(s.Authentication, g.monitor.Tap())
	if err != nil {
		return err
	}
	directory, err := auth.NewDirectory(s.Groups, login)
	if err != nil {
		return err
	}
	if g.sql, err = transport.Listen(s.Listeners, login, keys, g.monitor.Tap()); err != nil {
		return err
	}
	g.onClose(always(g.sql.Close))
	if err := g.openPeers(ctx, keys); err != nil {
		return err
	}
	if err := g.openEngines(ctx, keys, directory); err != nil {
		return err
	}
	g.sessions = session.Start(session.Options{
		Snapshot: g.config.Snapshot, Directory: directory, Engines: g.engines, Keyring: keys,
		SparkVersions: g.runtimes.versions(), SpoolDir: s.DataDir, Shared: g.sharedStore(), Log: g.log,
		Gate: g.gate, Observer: g.monitor,
	})
	g.onClose(always(g.sessions.Close))
	g.admin, err = admin.Listen(s.Admin, admin.Backend{
		DataDir: s.DataDir, Version: version, JDBCURLs: g.jdbcURLs(login),
		Store: g.store, Config: g.config, Engines: g.engines, Sessions: g.sessions, Directory: directory,
		Work: g.sessions, Past: g.monitor, Blocks: g.blocks, Keyring: keys, Node: g.host, Nodes: g.otherNodes(),
	}, g.monitor.Tap())
	if err != nil {
		return err
	}
	if err := cmp.Or(g.admin.Metrics().Register(login.Metrics()), g.openMetrics(ctx)); err != nil {
		return err
	}
	return g.advertise(ctx, version, login)
}

func (g *Gateway) openEngines(ctx context.Context, keys *keyring.Keyring, directory auth.Directory) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", g.settings.registrarListen())
	if err != nil {
		return fmt.Errorf("listen for engines: %w", err)
	}
	g.onClose(always(func() { _ = listener.Close() }))
	clusters, host, err := g.openClusters(ctx, g.runtimes, listener.Addr())
	if err != nil {
		return err
	}
	host.KeytabMarks = keytabMarks(g.settings.secrets())
	if g.config, err = config.Open(ctx, g.store, host, keys, g.log); err != nil {
		return err
	}
	g.engines, err = engine.Start(ctx, engine.Options{
		Settings: g.settings.Engines, Node: rand.Text(), PeerAddress: g.peerAddress, Store: g.store, Keyring: keys, Snapshot: g.config.Snapshot,
		Directory: directory, Clusters: clusters, Dial: spark.Dial, Logs: enginelog.In(g.settings.DataDir), Log: g.log,
	})
	if err != nil {
		return err
	}
	g.onClose(always(g.engines.Close))
	registrar := spark.NewRegistrar(g.engines.RegistrarTLS(), g.engines.Register)
	go func() { _ = registrar.Serve(listener) }() // until Stop
	g.onClose(always(registrar.Stop))
	return nil
}

// Run serves until ctx ends or an operator asks for a drain. It then lets running statements finish,
// unless hurry ends first, and closes the gateway.
func (g *Gateway) Run(ctx, hurry context.Context) error {
	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	workers.Go(func() { g.config.Run(background) })
	workers.Go(func() { g.prepareLocal(background) })
	workers.Go(func() { g.blocks.Run(background, g.log) })
	workers.Go(func() { g.follow(background) })
	failed := make(chan error, 1)
	workers.Go(func() { failed <- g.admin.Serve() })
	front := hs2.New(g.sessions, g.log)
	if g.peers != nil {
		front.ForwardTo(g.peers)
		workers.Go(func() { g.servePeers(front) })
	}
	g.sql.ServeConnect(connect.New(g.sessions).Serve)
	g.sql.Start(g.monitor.Time(front))

	if g.runtimes.missing != nil {
		g.log.Warn("engines cannot be launched", "reason", g.runtimes.missing)
	}
	g.log.Info("kitsune is ready", "sql", g.sql.Addrs()[0].String(), "admin", g.admin.Addr().String(),
		"token_file", filepath.Join(g.settings.DataDir, admin.TokenFile))
	var err error
	select {
	case <-ctx.Done():
	case <-g.admin.DrainRequested():
	case err = <-failed:
	}

	g.log.Info("stopping once running statements finish", "at_most", g.settings.ShutdownTimeout)
	g.admin.Drain()
	g.withdraw()
	g.sql.StopAccepting()
	drain, cancel := context.WithTimeout(hurry, time.Duration(g.settings.ShutdownTimeout))
	defer cancel()
	g.drain(drain, front)
	g.sql.Close()

	stop, cancel := context.WithTimeout(background, stopEnginesLimit)
	defer cancel()
	err = errors.Join(err, g.engines.StopOnHost(stop), g.admin.Close())
	stopBackground()
	workers.Wait()
	return errors.Join(err, g.close())
}

// prepareLocal starts the local metastore as soon as a pool could need it, so that no query waits for it.
func (g *Gateway) prepareLocal(ctx context.Context) {
	for g.local != nil && g.runtimes.missing == nil {
		changed, snapshot := g.config.Changed(), g.config.Snapshot()
		for _, pool := range snapshot.Pools() {
			if launch, ok := snapshot.Spare(pool.Name); ok && g.config.Host().Clusters[launch.Cluster].Type == localType {
				g.local.Prepare()
				return
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		}
	}
}

func (g *Gateway) onClose(closer func() error) { g.closers = append(g.closers, closer) }

func (g *Gateway) close() (err error) {
	for _, closer := range slices.Backward(g.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func always(f func()) func() error {
	return func() error {
		f()
		return nil
	}
}
