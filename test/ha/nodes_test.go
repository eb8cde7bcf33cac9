package ha

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos/kerberostest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func denial(message string) api.SharePolicy {
	return api.SharePolicy{Name: "closed", Effect: "deny", Message: message}
}

// refusal is what a SQL client is told. Unlike the admin API, that path never reads the store.
func (n *node) refusal(t *testing.T) string {
	_, err := hs2client.Open(t.Context(), n.SQL, hs2client.Options{User: "alice"})
	require.Error(t, err)
	return err.Error()
}

func TestAChangeIsLiveOnEveryNodeWithinASecond(t *testing.T) {
	f := fleetWithoutSpark(t).start(t, 3)
	var delays []time.Duration
	for i := range 30 {
		message := fmt.Sprintf("notice %d.", i)
		require.NoError(t, f.nodes[i%3].Apply(t.Context(), denial(message)))
		written := time.Now()
		for _, n := range f.nodes {
			for !strings.Contains(n.refusal(t), message) {
				require.Less(t, time.Since(written), time.Second)
			}
		}
		delays = append(delays, time.Since(written))
	}
	slices.Sort(delays)
	t.Logf("live on all three nodes after %s (median), %s (longest)", delays[len(delays)/2], delays[len(delays)-1])
}

func TestANodeThatCannotBelongIsRefused(t *testing.T) {
	f := fleetWithoutSpark(t).start(t, 1)
	launch := func(options stack.Options, _ *node) error {
		g, err := stack.Launch(t.Context(), options)
		if err != nil {
			return err
		}
		return g.Close()
	}
	next := newKey()
	require.ErrorContains(t, launch(f.options(t, next)), "it lacks the key that they sign with")
	require.ErrorContains(t, launch(f.options(t, next, f.key)), "they lack its first key")
	for _, step := range [][]string{{f.key, next}, {next, f.key}, {next}} {
		require.NoError(t, launch(f.options(t, step...)), "a step of a rotation")
	}

	second := []string{"serve", "--config", filepath.Join(f.nodes[0].Dir, "kitsune.yaml"), "--data-dir", f.nodes[0].DataDir}
	require.ErrorContains(t, kitsune(t, "", second...), "is in use: stop the other gateway")
	f.extra = ""
	require.ErrorContains(t, launch(f.options(t, next)), `cluster "local" is local, which cannot work with store.zookeeper`)
}

func TestWithZooKeeperDown(t *testing.T) {
	ctx, f := t.Context(), fleetWithoutSpark(t).start(t, 1)
	n := f.nodes[0]
	require.NoError(t, n.Apply(ctx, denial("before the outage")))
	tokens := map[string]string{}
	for _, name := range []string{"used", "revoked"} {
		issued, err := n.API.IssueToken(ctx, api.TokenRequest{Name: name, Role: "admin"})
		require.NoError(t, err)
		tokens[name] = issued.Secret
		_, err = f.client(t, issued.Secret, n).Sessions(ctx)
		require.NoError(t, err)
	}
	require.NoError(t, n.API.RevokeToken(ctx, "revoked"))

	for _, s := range f.servers {
		s.kill()
	}
	operator := f.client(t, tokens["used"], n)
	_, err := operator.Engines(ctx, api.EngineFilter{})
	require.NoError(t, err)
	_, err = operator.Sessions(ctx)
	require.NoError(t, err)
	require.ErrorContains(t, operator.DrainGateway(ctx), "the store is unavailable", "a token that may have been revoked only reads")
	_, _, err = api.For[api.SharePolicy](n.API).Update(ctx, denial("during"), "")
	require.ErrorContains(t, err, "the store is unavailable: no connection to ZooKeeper at")
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, n.Endpoint+"/v1/sessions", nil)
	request.Header.Set("Authorization", "Bearer "+tokens["revoked"])
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusServiceUnavailable, response.StatusCode)
	assert.True(t, ready(t, n.Endpoint))
	assert.Contains(t, n.refusal(t), "before the outage")

	f.revive(t)
	eventually(t, "writes work again", func() bool { return n.Apply(ctx, denial("after the outage")) == nil })
	assert.Contains(t, n.refusal(t), "after the outage")
	f.awaitDiscovery(t, n)
}

func TestDiscoveryFollowsTheNodes(t *testing.T) {
	f := fleetWithoutSpark(t).start(t, 3)
	a, b, c := f.nodes[0], f.nodes[1], f.nodes[2]
	before, visitor := f.awaitDiscovery(t, a, b, c), f.visitor(t)
	assert.Regexp(t, `^serverUri=localhost:\d+;version=[^;]+;sequence=\d{10}$`, before[0])
	_, err := visitor.Create("/"+f.name+"/serverUri=localhost:1;version=1;sequence=", nil, zk.FlagEphemeralSequential, zk.WorldACL(zk.PermAll))
	require.ErrorIs(t, err, zk.ErrNoAuth, "only gateways may register")

	a.link.expire(t)
	eventually(t, "the node registered again", func() bool { return !slices.Equal(before, f.awaitDiscovery(t, a, b, c)) })

	reader, err := b.API.IssueToken(t.Context(), api.TokenRequest{Name: "reader"})
	require.NoError(t, err)
	require.ErrorContains(t, kitsune(t, reader.Secret, "drain", "gateway", b.Endpoint), "needs operator")
	require.ErrorContains(t, f.client(t, adminToken, a, b).DrainGateway(t.Context()), "name the one node")
	require.NoError(t, kitsune(t, adminToken, "drain", "gateway", b.Endpoint))
	assert.False(t, ready(t, b.Endpoint))
	f.awaitDiscovery(t, a, c)
	require.NoError(t, b.Wait())

	c.Kill()
	f.awaitDiscovery(t, a)
}

func TestDiscoveryTellsDriversHowToConnect(t *testing.T) {
	f := fleetWithoutSpark(t)
	options, n := f.options(t, f.key)
	certificate := tlstest.NewAuthority(t).Issue(t, "gateway")
	options.Config = strings.NewReplacer(
		"advertise: localhost", `advertise: "sql.example.com:443"`,
		"transport: http", fmt.Sprintf("transport: http, http_path: /sql/, tls: {cert_file: %q, key_file: %q}", certificate.CertFile, certificate.KeyFile),
	).Replace(options.Config) + fmt.Sprintf("authentication: {kerberos: {keytab: %q, principals: [%q]}}\n", kerberostest.NewIssuer(t, "secret", principal).Keytab, principal)
	stack.Start(t, options)

	visitor := f.visitor(t)
	for namespace, want := range map[string]string{
		"":      "thrift.bind.host=sql.example.com;transport.mode=binary;thrift.port=443",
		"-http": "thrift.bind.host=127.0.0.1;transport.mode=http;thrift.http.port=" + portOf(n.http) + ";thrift.http.path=sql;use.SSL=true",
	} {
		dir := "/" + f.name + namespace
		_, err := visitor.Sync(dir)
		require.NoError(t, err)
		entries, _, err := visitor.Children(dir)
		require.NoError(t, err)
		require.Len(t, entries, 1)
		data, _, err := visitor.Get(dir + "/" + entries[0])
		require.NoError(t, err)
		assert.Equal(t, want+";authentication=KERBEROS;authentication.kerberos.principal="+principal, strings.ReplaceAll(string(data), "hive.server2.", ""))
	}
}

func TestAStoreMovesToZooKeeperAndBack(t *testing.T) {
	ctx, f := t.Context(), fleetWithoutSpark(t)
	options, n := f.options(t, f.key)
	shared := write(t, filepath.Join(t.TempDir(), "shared.yaml"), options.Config)
	alone := stack.Start(t, stack.Options{NoSpark: true, Prepare: options.Prepare, Config: f.extra + `registrar: {listen: "127.0.0.1:0"}`})
	pool := api.EnginePool{Name: "p", Cluster: "hadoop", SecretSparkConf: map[string]string{"spark.my.key": "hunter2"}, SecretSparkConfVersion: new(1)}
	require.NoError(t, alone.Apply(ctx, pool, denial(`<moved> & "kept", Zoë`)))
	issued, err := alone.API.IssueToken(ctx, api.TokenRequest{Name: "ci", Role: "admin"})
	require.NoError(t, err)
	history, err := alone.API.History(ctx, api.Ref{})
	require.NoError(t, err)

	first, second := filepath.Join(t.TempDir(), "first.json"), filepath.Join(t.TempDir(), "second.json")
	require.ErrorContains(t, kitsune(t, "", "export", "--data-dir", alone.DataDir, first), "is in use")
	require.ErrorContains(t, kitsune(t, "", "export", "--data-dir", t.TempDir(), first), "find the store")
	require.NoError(t, alone.Terminate())
	require.NoError(t, kitsune(t, "", "export", "--data-dir", alone.DataDir, first))
	assert.NotContains(t, read(t, first), "hunter2")
	info, err := os.Stat(first)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())

	into := []string{"import", "--config", shared, "--data-dir", t.TempDir(), first}
	require.NoError(t, kitsune(t, "", into...))
	require.ErrorContains(t, kitsune(t, "", into...), "import overwrites none")
	n.Gateway = stack.Start(t, options)
	assert.Contains(t, n.refusal(t), `<moved> & "kept", Zoë`)
	moved, err := f.client(t, issued.Secret, n).History(ctx, api.Ref{})
	require.NoError(t, err)
	assert.Equal(t, history, moved)

	require.NoError(t, kitsune(t, "", "export", "--config", shared, "--data-dir", n.DataDir, second), "while the node runs")
	assert.Equal(t, read(t, first), read(t, second))
	require.NoError(t, kitsune(t, "", "import", "--data-dir", t.TempDir(), second))
}
