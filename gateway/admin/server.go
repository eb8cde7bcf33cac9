// Package admin serves the HTTP API through which Terraform and operators configure and watch a
// gateway. It decides who may call what, and leaves the work to the configuration, the engines and
// the sessions; it knows nothing of Spark or of SQL clients' protocols.
package admin

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"golang.org/x/sync/semaphore"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/console"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/block"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/config"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Engines is what the API needs of the engine manager.
type Engines interface {
	Engines() []api.Engine
	StoppedEngines() []api.Engine
	StopEngine(ctx context.Context, id string) (found bool, err error)
	// Recycle drains a pool's engines and returns their number.
	Recycle(pool string) (int, error)
	// Prove returns once an engine with the pool's current settings has started, or with its error.
	Prove(ctx context.Context, pool string) error
	// RefreshLog updates this node's copy of an engine's log, and says where the rest of it is.
	RefreshLog(ctx context.Context, id string) (note string)
	// Page gets a page of an engine's Spark UI, in memory and with relative links.
	Page(ctx context.Context, id string, target *url.URL) (*http.Response, error)
}

// Sessions is what the API needs of the session manager.
type Sessions interface {
	Sessions() []api.Session
	SessionsAfter(id string) iter.Seq[api.Session] // by id
}

// Backend is the gateway that the API stands before.
type Backend struct {
	DataDir  string // holds admin.token
	Node     string // its name, as in the audit log
	Version  string
	JDBCURLs []string

	Store     store.Store
	Config    *config.Registry
	Engines   Engines
	Sessions  Sessions
	Directory auth.Directory
	Work      Work
	Past      Past
	Blocks    *block.List
	Keyring   *keyring.Keyring
	Nodes     Nodes // nil on a gateway that runs alone
}

// Server is the admin API on its listener.
type Server struct {
	backend  Backend
	log      *slog.Logger
	tokens   *token.Tokens
	oidc     *auth.Authenticator // nil unless configured
	roles    []GroupRole
	api      huma.API
	metrics  *metrics
	draining atomic.Bool
	drainAsk chan struct{}
	pages    *semaphore.Weighted // of Spark UIs

	listener net.Listener
	http     *http.Server
	cancel   context.CancelFunc // ends the requests in flight
}

// Listen binds the API's address, and writes the bootstrap token if the data directory has none.
func Listen(settings Settings, backend Backend, log *slog.Logger) (*Server, error) {
	settings.Listen = cmp.Or(settings.Listen, DefaultAddress)
	if err := settings.validate(); err != nil {
		return nil, err
	}
	bootstrap, err := bootstrapSecret(backend.DataDir, log)
	if err != nil {
		return nil, err
	}
	s := &Server{backend: backend, log: log, tokens: token.New(backend.Store, backend.Config.History(), bootstrap), metrics: newMetrics(backend)}
	s.drainAsk, s.pages = make(chan struct{}, 1), semaphore.NewWeighted(maxPages)
	if settings.OIDC != nil {
		if s.oidc, err = auth.New(auth.Settings{OIDC: &settings.OIDC.OIDCSettings}, log); err != nil {
			return nil, fmt.Errorf("admin.oidc: %w", err)
		}
		s.roles = settings.OIDC.Roles
	}
	var tlsConfig *tls.Config
	if settings.TLS != nil {
		if tlsConfig, err = settings.TLS.Config(log); err != nil {
			return nil, fmt.Errorf("admin.tls: %w", err)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	if s.listener, err = new(net.ListenConfig).Listen(ctx, "tcp", settings.Listen); err != nil {
		cancel()
		return nil, fmt.Errorf("admin.listen: %w; choose another address with --admin-listen", err)
	}
	if tlsConfig != nil {
		s.listener = tls.NewListener(s.listener, tlsConfig)
	}
	s.cancel = cancel
	s.http = &http.Server{
		Handler:           s.handler(),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       30 * time.Second,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    128 << 10,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	return s, nil
}

// Addr returns the bound address.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Serve answers requests until Close, after which it returns nil.
func (s *Server) Serve() error {
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return fmt.Errorf("serve the admin API: %w", err)
	}
	return nil
}

// Drain makes /readyz fail, so that balancers send no new clients while the gateway stops.
func (s *Server) Drain() { s.draining.Store(true) }

// DrainRequested signals once an operator has asked this node to stop.
func (s *Server) DrainRequested() <-chan struct{} { return s.drainAsk }

// Close cancels the requests in flight and gives them a moment to answer.
func (s *Server) Close() error {
	s.cancel()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		return s.http.Close()
	}
	// Shutdown closes only a listener that Serve was given.
	if err := s.listener.Close(); !errors.Is(err, net.ErrClosed) {
		return err
	}
	return nil
}

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	cfg := huma.DefaultConfig("Kitsune admin API", cmp.Or(s.backend.Version, "dev"))
	cfg.DocsPath = "" // the page would load scripts from a CDN
	cfg.SchemasPath, cfg.CreateHooks = "", nil
	cfg.RejectUnknownQueryParameters = true
	cfg.Transformers = []huma.Transformer{s.ownErrors}
	cfg.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	cfg.Security = []map[string][]string{{"token": {}}}
	s.api = humago.New(mux, cfg)

	for _, collection := range api.Collections {
		s.serveCollection(collection)
	}
	s.serveStatus()
	s.serveStatements()
	s.serveEngineLog()
	s.serveSparkUI(mux)
	s.serveBlocks()
	s.serveRoute()
	s.serveTokens()
	s.serveHistory()

	mux.Handle("GET "+console.Path, console.Handler())
	mux.Handle("GET /{$}", http.RedirectHandler(console.Path, http.StatusFound))
	mux.Handle("GET /metrics", s.metrics.handler())
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { writeOK(w) })
	mux.HandleFunc("GET /readyz", s.ready)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		e := api.Errorf(api.CodeUnsupported, "Kitsune %s has no %s %s; /openapi.json lists what it has, and a newer client needs a newer gateway",
			s.backend.Version, r.Method, r.URL.Path)
		e.Status = http.StatusNotFound
		writeError(w, e)
	})
	return s.metrics.instrument(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Every body is JSON, though curl -d calls it a form.
		r.Header.Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	}))
}

// ready passes while the store is out of reach. That befalls all nodes at once, and they go on
// serving from the last snapshot, so a balancer must keep them.
func (s *Server) ready(w http.ResponseWriter, r *http.Request) {
	const storeWait = 500 * time.Millisecond // probes commonly allow a second
	ctx, cancel := context.WithTimeout(r.Context(), storeWait)
	defer cancel()
	if s.draining.Load() {
		writeError(w, api.Errorf(api.CodeUnavailable, "the gateway is stopping"))
	} else if err := s.backend.Config.Sync(ctx); err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) {
		writeError(w, api.Errorf(api.CodeUnavailable, "the gateway cannot read its configuration; its log has the cause"))
	} else {
		writeOK(w)
	}
}

func writeOK(w http.ResponseWriter) { _, _ = fmt.Fprintln(w, "ok") }
