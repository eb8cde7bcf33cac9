package ha

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos/kerberostest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const (
	principal  = "kitsune/localhost@KITSUNE.TEST"
	adminToken = "the-same-token-on-every-node"
)

// fleet is gateways that share a store and a keyring, and nothing else.
type fleet struct {
	*ensemble
	name  string // of its chroot and its discovery namespaces
	key   string
	extra string // of each node's file: the clusters, and whatever else
	spark bool
	nodes []*node
}

type node struct {
	*stack.Gateway
	link *link
	http string // its SQL listener for HTTP
}

func newKey() string {
	key := make([]byte, 32)
	rand.Read(key)
	return base64.StdEncoding.EncodeToString(key)
}

func hadoop(confDir, keytab, krb5 string, resourceManagers ...string) string {
	return fmt.Sprintf(`clusters:
  hadoop: {type: yarn, hadoop_conf_dir: %q, keytab: %q, krb5_conf: %q, principal: %q, run_as_users: [svc-*], resource_managers: ["%s"]}
`, confDir, keytab, krb5, principal, strings.Join(resourceManagers, `", "`))
}

// fleetWithoutSpark has no nodes yet, and declares a cluster that is down.
func fleetWithoutSpark(t *testing.T) *fleet {
	down := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) }))
	t.Cleanup(down.Close)
	conf := filepath.Dir(write(t, filepath.Join(t.TempDir(), "yarn-site.xml"), "<configuration/>"))
	krb5 := write(t, filepath.Join(t.TempDir(), "krb5.conf"), "[libdefaults]\ndns_lookup_kdc = false\n[realms]\nKITSUNE.TEST = {\nkdc = ", stack.FreeAddress(t), "\n}\n")
	return &fleet{ensemble: zooKeeper(t), name: rand.Text(), key: newKey(), extra: hadoop(conf, kerberostest.NewIssuer(t, "secret", principal).Keytab, krb5, down.URL)}
}

// options describe one more node, whose keyring holds the given keys.
func (f *fleet) options(t *testing.T, keys ...string) (stack.Options, *node) {
	n := &node{link: f.link(t), http: stack.FreeAddress(t)}
	return stack.Options{
		NoSpark: !f.spark,
		Config: fmt.Sprintf(`store:
  zookeeper: {servers: [%q], chroot: /fleets/%s, password_file: %q, session_timeout: 10s}
listeners: [{address: %q}, {address: %[5]q, transport: http}]
discovery: [{namespace: %[2]s, advertise: localhost}, {namespace: %[2]s-http, listener: %[5]q}]
admin: {listen: %q}
peers: {listen: "127.0.0.1:0"}
registrar: {listen: "127.0.0.1:0"}
`, strings.Join(n.link.addresses, ","), f.name, f.path("password"), stack.FreeAddress(t), n.http, stack.FreeAddress(t)) + f.extra,
		Prepare: func(dir string) error {
			write(t, filepath.Join(dir, "keyring"), strings.Join(keys, "\n"))
			write(t, filepath.Join(dir, "admin.token"), adminToken)
			return nil
		},
	}, n
}

func (f *fleet) start(t *testing.T, count int) *fleet {
	for range count {
		options, n := f.options(t, f.key)
		n.Gateway = stack.Start(t, options)
		f.nodes = append(f.nodes, n)
	}
	return f
}

func (f *fleet) client(t *testing.T, token string, nodes ...*node) *api.Client {
	conn := api.Connection{Token: token}
	for _, n := range nodes {
		conn.Endpoints = append(conn.Endpoints, n.Endpoint)
	}
	client, err := api.NewClient(conn)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

func (f *fleet) cutOff(partitioned bool) {
	for _, n := range f.nodes {
		n.link.partitioned.Store(partitioned)
	}
}

// awaitDiscovery waits until clients would find exactly these nodes, and returns their entries.
func (f *fleet) awaitDiscovery(t *testing.T, nodes ...*node) (entries []string) {
	t.Helper()
	var want []string
	for _, n := range nodes {
		want = append(want, "serverUri=localhost:"+portOf(n.SQL))
	}
	slices.Sort(want)
	visitor := f.visitor(t)
	eventually(t, fmt.Sprint("discovery lists ", want), func() bool {
		var err error
		entries, _, err = visitor.Children("/" + f.name)
		slices.Sort(entries)
		return err == nil && slices.EqualFunc(entries, want, func(entry, uri string) bool { return strings.HasPrefix(entry, uri+";") })
	})
	return entries
}

// ready is what a balancer's health check sees.
func ready(t *testing.T, endpoint string) bool {
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, endpoint+"/readyz", nil)
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

// kitsune runs a command of the binary. An error holds what it said.
func kitsune(t *testing.T, token string, args ...string) error {
	binary, err := stack.Binary()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = append(os.Environ(), "KITSUNE_TOKEN="+token)
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, bytes.TrimSpace(out))
	}
	return nil
}
