package admin_test

import (
	"cmp"
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/block"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/config"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/bolt"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// fleet stands in for the engine and session managers.
type fleet struct {
	live, stopped []api.Engine
	sessions      []api.Session
	statements    []api.Statement
	ended         []string // the ids that were stopped
	page          string   // as the engine sends it
}

func (f *fleet) Engines() []api.Engine                          { return f.live }
func (f *fleet) StoppedEngines() []api.Engine                   { return f.stopped }
func (f *fleet) Sessions() []api.Session                        { return f.sessions }
func (*fleet) StopEngine(context.Context, string) (bool, error) { return true, nil }
func (f *fleet) Recycle(string) (int, error)                    { return len(f.live), nil }
func (*fleet) Prove(context.Context, string) error              { return errors.New("no such class") }

type gateway struct {
	*api.Client
	t          *testing.T
	server     *admin.Server
	backend    admin.Backend
	fleet      *fleet
	url, token string
}

func newBackend(t *testing.T, f *fleet) admin.Backend {
	dir := t.TempDir()
	s, err := bolt.Open(filepath.Join(dir, "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	keys, err := keyring.Open(filepath.Join(dir, "keyring"))
	require.NoError(t, err)
	registry, err := config.Open(t.Context(), s, api.Host{
		Clusters: map[string]api.Cluster{"local": {Type: api.ClusterLocal, DefaultQueue: "default"}},
		Runtimes: map[string]string{"default": "4.1.2"},
	}, keys, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	blocks, err := block.Open(t.Context(), s)
	require.NoError(t, err)
	return admin.Backend{
		Blocks: blocks, Keyring: keys, Work: f, Past: f,
		DataDir: dir, Version: "1.2.3", Store: s, Config: registry, Engines: f, Sessions: f,
		Directory: auth.StaticGroups(map[string][]string{"analysts": {"alice"}}),
	}
}

func start(t *testing.T, settings admin.Settings, resources ...api.Resource) *gateway {
	return startNode(t, "alone", nil, settings, resources...)
}

func startNode(t *testing.T, name string, others admin.Nodes, settings admin.Settings, resources ...api.Resource) *gateway {
	g := &gateway{t: t, fleet: new(fleet)}
	g.backend = newBackend(t, g.fleet)
	g.backend.Node, g.backend.Nodes = name, others
	settings.Listen = "127.0.0.1:0"
	var err error
	g.server, err = admin.Listen(settings, g.backend, slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	served := make(chan error)
	go func() { served <- g.server.Serve() }()
	t.Cleanup(func() { assert.NoError(t, errors.Join(g.server.Close(), <-served)) })

	secret, err := os.ReadFile(filepath.Join(g.backend.DataDir, admin.TokenFile))
	require.NoError(t, err)
	g.url, g.token = "http://"+g.server.Addr().String(), strings.TrimSpace(string(secret))
	g.Client = g.as(g.token)
	for _, r := range resources {
		require.NoError(t, create(t, g.Client, r))
	}
	return g
}

func create(t *testing.T, c *api.Client, r api.Resource) error {
	_, _, err := c.In(api.CollectionOf(r.Ref().Kind)).Create(t.Context(), r)
	return err
}

func (g *gateway) as(token string) *api.Client {
	c, err := api.NewClient(api.Connection{Endpoints: []string{g.url}, Token: token})
	require.NoError(g.t, err)
	g.t.Cleanup(c.Close)
	return c
}

func (g *gateway) with(role string, scope *api.Scope) *api.Client {
	issued, err := g.IssueToken(g.t.Context(), api.TokenRequest{Role: role, Scope: scope})
	require.NoError(g.t, err)
	return g.as(issued.Secret)
}

// curl sends a request as curl -d does. An empty token is the bootstrap token.
func (g *gateway) curl(token, route, body string) (int, string) {
	method, path, _ := strings.Cut(route, " ")
	req, err := http.NewRequestWithContext(g.t.Context(), method, g.url+path, strings.NewReader(body))
	require.NoError(g.t, err)
	req.Close = true
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Authorization", "Bearer "+cmp.Or(token, g.token))
	resp, err := http.DefaultClient.Do(req)
	require.NoError(g.t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	require.NoError(g.t, err)
	return resp.StatusCode, string(answer)
}

func TestUnsafeSettingsAreRefused(t *testing.T) {
	backend := newBackend(t, new(fleet))
	roles := func(roles ...admin.GroupRole) admin.Settings {
		return admin.Settings{Listen: "127.0.0.1:0", OIDC: &admin.OIDCSettings{Roles: roles}}
	}
	for want, settings := range map[string]admin.Settings{
		"set admin.tls":            {Listen: "kitsune.invalid:0"},
		"is not HOST:PORT":         {Listen: "10099"},
		"give at least one group":  roles(),
		"roles[0]: give a group":   roles(admin.GroupRole{Group: "g", Role: "root"}),
		"roles[0].scope.kinds[0]:": roles(admin.GroupRole{Group: "g", Role: "admin", Scope: &api.Scope{Kinds: []string{"x"}}}),
	} {
		_, err := admin.Listen(settings, backend, slog.New(slog.DiscardHandler))
		require.ErrorContains(t, err, want)
	}
	require.NoError(t, os.WriteFile(filepath.Join(backend.DataDir, admin.TokenFile), []byte("\n"), 0o600))
	_, err := admin.Listen(admin.Settings{Listen: "127.0.0.1:0"}, backend, slog.New(slog.DiscardHandler))
	require.ErrorContains(t, err, "must hold one token")
}

func TestProbesAndMetricsNeedNoToken(t *testing.T) {
	g := start(t, admin.Settings{}, api.EnginePool{Name: "p"})
	g.fleet.live = []api.Engine{{ID: "e", Pool: "p", State: "idle", Owner: "alice"}}
	status := func(path string) int {
		status, _ := g.curl("none", "GET "+path, "")
		return status
	}
	require.Equal(t, []int{200, 200}, []int{status("/healthz"), status("/readyz")})
	_, metrics := g.curl("none", "GET /metrics", "")
	require.Contains(t, metrics, `kitsune_engines{pool="p",state="idle"} 1`)
	require.Contains(t, metrics, `kitsune_resources{kind="engine_pool"} 1`)
	require.NotContains(t, metrics, "alice")

	g.server.Drain()
	require.Equal(t, []int{200, 503}, []int{status("/healthz"), status("/readyz")})
}

func (f *fleet) SessionsAfter(id string) iter.Seq[api.Session] {
	all := slices.SortedFunc(slices.Values(f.sessions), func(a, b api.Session) int { return strings.Compare(a.ID, b.ID) })
	return slices.Values(slices.DeleteFunc(all, func(s api.Session) bool { return s.ID <= id }))
}
