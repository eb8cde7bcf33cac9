package terraform_test

import (
	"archive/zip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func readFile(t *testing.T, path string) string {
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func unzipped(t *testing.T, path string) string {
	archive, err := zip.OpenReader(path)
	require.NoError(t, err)
	defer archive.Close()
	var all strings.Builder
	for _, f := range archive.File {
		r, err := f.Open()
		require.NoError(t, err)
		_, err = io.Copy(&all, r)
		require.NoError(t, err)
	}
	return all.String()
}

func get(t *testing.T, g *stack.Gateway, path string) string {
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, g.Endpoint+path, http.NoBody)
	require.NoError(t, err)
	req.Close = true
	req.Header.Set("Authorization", "Bearer "+g.Token)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, resp.StatusCode, path)
	return string(body)
}

func TestASecretLeavesNoTrace(t *testing.T) {
	const marker = "marker-0451"
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		config := func(attributes ...string) string {
			return "variable \"secret\" {\ntype = string\nephemeral = true\n}\n" + block("engine_pool", "p", attributes...) +
				block("share_policy", "s", "pool = kitsune_engine_pool.p.name")
		}
		const secret = `secret_spark_conf = { "spark.custom.password" = var.secret }`
		lastChanged := func() []string {
			changes, err := g.API.History(t.Context(), api.Ref{Kind: api.KindEnginePool})
			require.NoError(t, err)
			return changes[0].Changed
		}
		w := newWorkspace(t, c, g).set(config(secret, "secret_spark_conf_version = 1"))
		w.env = append(w.env, "TF_VAR_secret="+marker, "TF_LOG=trace", "TF_LOG_PATH=trace.log")
		places := map[string]string{"plan output": w.must("plan", "-out=saved").text, "apply output": w.must("apply", "saved").text}

		w.env = append(w.env, "TF_VAR_secret="+marker+"-2")
		w.set(config(secret, "secret_spark_conf_version = 1", "max_engines = 3")).apply()
		require.Equal(t, []string{"max_engines"}, lastChanged(), "an unrelated update does not send the secret")
		w.set(config(secret, "secret_spark_conf_version = 2", "max_engines = 3")).apply()
		require.Equal(t, []string{"secret_spark_conf", "secret_spark_conf_version"}, lastChanged())

		places["plan file"], places["state"], places["Terraform's log"] = unzipped(t, filepath.Join(w.dir, "saved")), w.read("terraform.tfstate"), w.read("trace.log")
		places["gateway's log"], places["store"] = g.Log(), readFile(t, filepath.Join(g.DataDir, "store.db"))
		for _, path := range []string{"/v1/engine-pools", "/v1/engine-pools/p", "/v1/history", "/v1/route?user=a", "/metrics"} {
			places[path] = get(t, g, path)
		}
		for place, text := range places {
			require.NotEmpty(t, text, place)
			require.Zero(t, strings.Count(text, marker), place)
		}
		require.Contains(t, places["/v1/route?user=a"], "spark.custom.password")

		require.Contains(t, w.set(config("secret_spark_conf_version = 2", "max_engines = 3")).plan().warnings(), "the gateway keeps the secret_spark_conf")
		w.set(config("secret_spark_conf_version = 3")).fails("set secret_spark_conf and its version together", "plan", "-json")
		w.set(config()).apply()
		require.NotContains(t, get(t, g, "/v1/route?user=a"), "spark.custom.password")
	})
}

func TestTokensBindAWorkspace(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		w := newWorkspace(t, c, g)
		use := func(req api.TokenRequest) {
			issued, err := g.API.IssueToken(t.Context(), req)
			require.NoError(t, err)
			w.env = append(w.env, "KITSUNE_TOKEN="+issued.Secret+"\n")
		}
		own := block("queue_mapping", "fin-q", `queue = "q"`, `match = { groups = ["fin"] }`)

		use(api.TokenRequest{Name: "planner"})
		w.set(own).plan()
		w.fails("token:planner has the role read-only", apply...)

		use(api.TokenRequest{Name: "fin", Role: "admin", Scope: &api.Scope{NamePrefix: "fin-", Groups: []string{"fin"}, MinPriority: new(100)}})
		w.apply()
		grab := []string{"priority = 1", `match = { groups = ["hr"] }`}
		o := w.set(own, block("queue_mapping", "fin-grab", `queue = "q"`, grab[0], grab[1])).fails("outside the token's scope", "plan", "-json")
		require.Subset(t, o.blamed(), grab)

		require.NoError(t, g.API.RevokeToken(t.Context(), "fin"))
		w.set(own).fails("the token is not valid here", "plan", "-json")
		w.env = append(w.env, "KITSUNE_TOKEN=")
		w.fails("set KITSUNE_TOKEN", "plan", "-json")
	})
}

func TestMutualTLSAndFailover(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	server, client := ca.Issue(t, "gateway"), ca.Issue(t, "ci")
	g := stack.Start(t, stack.Options{
		NoSpark: true,
		Config:  fmt.Sprintf("admin: {tls: {cert_file: %q, key_file: %q, client_ca_file: %q, require_client_cert: true}}", server.CertFile, server.KeyFile, ca.CertFile),
		Connection: func(c *api.Connection) {
			c.Endpoints[0] = strings.Replace(c.Endpoints[0], "http:", "https:", 1)
			c.CACertificate, c.ClientCertificate, c.ClientKey = readFile(t, ca.CertFile), readFile(t, client.CertFile), readFile(t, client.KeyFile)
		},
	})
	stopped := stack.Start(t, stack.Options{NoSpark: true})
	require.NoError(t, stopped.Terminate())
	trust := fmt.Sprintf("ca_certificate = file(%q)", ca.CertFile)
	for _, c := range []cli{oldest, newest, tofu} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorkspace(t, c, g)
			connect := func(settings ...string) *workspace {
				return w.set("provider \"kitsune\" {\n"+strings.Join(settings, "\n")+"\n}", block("engine_pool", "p"))
			}
			connect(trust, fmt.Sprintf("endpoints = [%q, %q]", stopped.Endpoint, g.Endpoint),
				fmt.Sprintf("client_certificate = file(%q)\nclient_key = file(%q)", client.CertFile, client.KeyFile)).apply()
			stored[api.EnginePool](t, g, "p")

			connect().fails("if a private CA signed it", "plan", "-json")
			connect(trust).fails("certificate required", "plan", "-json")
			w.env = append(w.env, "KITSUNE_CA_FILE="+ca.CertFile, "KITSUNE_CLIENT_CERT_FILE="+client.CertFile, "KITSUNE_CLIENT_KEY_FILE="+client.KeyFile)
			connect().apply("-destroy")
		})
	}
}
