//go:build linux

package kubernetes

import (
	"context"
	_ "embed" // the chart's values
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"
	core "k8s.io/api/core/v1"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/kube"
)

const (
	patience   = 3 * time.Minute
	stepLimit  = 6 * time.Minute
	password   = "open sesame"
	adminToken = "the-first-token-of-the-test-gateway"
	gatewayPod = "/api/v1/namespaces/gateway/pods/kitsune-0"
)

//go:embed testdata/values.yaml
var values string

var chart = filepath.Join("..", "..", "deploy", "helm")

func TestMain(m *testing.M) { kube.Main(m.Run) }

// suite is one cluster and one gateway. An engine takes long to start, so the steps share alice's.
type suite struct {
	*kube.Cluster
	gateway stack.Gateway // only its addresses and API: its process is the kubelet's
	data    string        // what engines have in /data
}

func TestKubernetes(t *testing.T) {
	s := start(t)
	for _, step := range []struct {
		name string
		run  func(context.Context, *testing.T)
	}{
		{"the chart passes lint and refuses values that cannot work", s.chartValues},
		{"the gateway has no right beyond the chart's", s.rights},
		{"pools and clients cannot shape a pod", s.closedSettings},
		{"each failed launch has its own error", s.failedLaunches},
		{"a query runs on executors in the mapped namespace", s.firstQuery},
		{"secrets, jars and files reach the executors", s.cargo},
		{"an operator sees the engine's log and its UI", s.inspection},
		{"SQL finds no token, key or secret", s.noCredentials},
		{"an executor without the engine's secret is refused", s.authenticatedRPC},
		{"a table needs shared storage", s.tables},
		{"a lost executor is replaced", s.executorLoss},
		{"a gateway drains, and the next adopts engines and reaps strays", s.restart},
		{"a statement is told why it gets no executor", s.starvation},
		{"a deleted pool leaves nothing behind", s.destroy},
		{"engines exit when no gateway is left", s.gatewayDeath},
	} {
		t.Run(step.name, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), stepLimit)
			defer cancel()
			step.run(ctx, t)
		})
	}
}

func start(t *testing.T) *suite {
	ctx := t.Context()
	cluster, err := kube.Start(ctx)
	require.NoError(t, err)
	http.DefaultClient.Transport = &http.Transport{TLSClientConfig: cluster.TLS} // for SparkPage
	s := &suite{Cluster: cluster, data: "/var/lib/engine-data"}
	for _, namespace := range []string{"gateway", "team-a", "team-b", "full"} {
		s.create(ctx, t, "namespaces", `{metadata: {name: %s, labels: {pod-security.kubernetes.io/enforce: restricted}}}`, namespace)
	}
	s.volume(ctx, t, "gateway", "data-kitsune-0", "/var/lib/gateway-data")
	for _, namespace := range []string{"team-a", "team-b"} {
		s.volume(ctx, t, namespace, "data", s.data)
		s.create(ctx, t, "namespaces/"+namespace+"/persistentvolumeclaims",
			`{metadata: {name: data}, spec: {storageClassName: "", accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	}
	require.NoError(t, os.Chmod(s.data, 0o777))

	hash, err := bcrypt.GenerateFromPassword([]byte(password), bcrypt.MinCost)
	require.NoError(t, err)
	var passwords strings.Builder
	for user := range strings.FieldsSeq("alice bob " + strings.Join(doomedUsers(), " ")) {
		fmt.Fprintf(&passwords, "%s:%s\n", user, hash)
	}
	const secrets = "namespaces/gateway/secrets"
	s.create(ctx, t, secrets, `{metadata: {name: logins}, stringData: {passwords: %q}, data: {extra.jar: %s}}`, passwords.String(), emptyJar)
	s.create(ctx, t, secrets, `{metadata: {name: admin}, stringData: {token: %s}}`, adminToken)
	s.create(ctx, t, secrets, `{metadata: {name: tls}, type: kubernetes.io/tls, stringData: {tls.crt: %q, tls.key: %q}}`, s.Certificate, s.Key)

	registry := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(registry.Close)
	_, err = s.Helm(ctx, strings.ReplaceAll(values, "REGISTRY", registry.Listener.Addr().String()), "install", "kitsune", chart, "--namespace=gateway", "--values=-")
	require.NoError(t, err)
	s.connect(ctx, t, "")
	return s
}

// volume makes a directory of the node the volume of a claim.
func (s *suite) volume(ctx context.Context, t *testing.T, namespace, claim, dir string) {
	require.NoError(t, os.MkdirAll(dir, 0o755))
	s.create(ctx, t, "persistentvolumes", `{metadata: {name: %s}, spec: {claimRef: {namespace: %[1]s, name: %s}, local: {path: %s},
  capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce],
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/hostname, operator: Exists}]}]}}}}`, namespace, claim, dir)
}

// connect waits for a ready gateway other than the pod that had a UID.
func (s *suite) connect(ctx context.Context, t *testing.T, former string) {
	var pod core.Pod
	eventually(t, func(c *assert.CollectT) {
		pod = core.Pod{}
		require.NoError(c, s.Do(ctx, http.MethodGet, gatewayPod, "", &pod))
		require.NotEqual(c, former, string(pod.UID))
		require.Len(c, pod.Status.ContainerStatuses, 1, "%+v", pod.Status.Conditions)
		require.True(c, pod.Status.ContainerStatuses[0].Ready, "%+v", pod.Status.ContainerStatuses[0])
	})
	endpoint := "https://" + pod.Status.PodIP + ":10099"
	client, err := api.NewClient(api.Connection{Endpoints: []string{endpoint}, Token: adminToken, CACertificate: string(s.Certificate)})
	require.NoError(t, err)
	s.gateway.SQL, s.gateway.Endpoint, s.gateway.API = pod.Status.PodIP+":10009", endpoint, client
}

func (s *suite) create(ctx context.Context, t *testing.T, collection, format string, args ...any) {
	t.Helper()
	require.NoError(t, s.Do(ctx, http.MethodPost, "/api/v1/"+collection, "# YAML\n"+fmt.Sprintf(format, args...), nil))
}

func (s *suite) open(ctx context.Context, user string, config map[string]string) (*hs2client.Session, error) {
	return hs2client.Open(ctx, s.gateway.SQL, hs2client.Options{User: user, Password: password, TLS: s.TLS, Config: config})
}

func (s *suite) session(ctx context.Context, t *testing.T, user string) *hs2client.Session {
	t.Helper()
	session, err := s.open(ctx, user, nil)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close(context.WithoutCancel(ctx)) }) // its gateway may be gone
	return session
}

// serve gives a user a pool of the same name, in a namespace unless that is empty.
func (s *suite) serve(ctx context.Context, t *testing.T, pool api.EnginePool, namespace string) {
	t.Helper()
	match := &api.Match{Users: []string{pool.Name}}
	require.NoError(t, s.gateway.Apply(ctx, pool, api.SharePolicy{Name: pool.Name, Match: match, Pool: pool.Name}))
	if namespace != "" {
		require.NoError(t, s.gateway.Apply(ctx, api.QueueMapping{Name: pool.Name, Match: match, Queue: namespace}))
	}
}

// pods returns those of a namespace that match and are not being deleted.
func (s *suite) pods(ctx context.Context, t require.TestingT, namespace, selector string) (pods []core.Pod) {
	var list core.PodList
	require.NoError(t, s.Do(ctx, http.MethodGet, "/api/v1/namespaces/"+namespace+"/pods?labelSelector="+url.QueryEscape(selector), "", &list))
	for _, pod := range list.Items {
		if pod.DeletionTimestamp == nil {
			pods = append(pods, pod)
		}
	}
	return pods
}

// only returns the pod that has a role in alice's engine.
func (s *suite) only(ctx context.Context, t *testing.T, role string) core.Pod {
	t.Helper()
	pods := s.pods(ctx, t, "team-a", "label.kitsune/owner=alice,kitsune/role="+role)
	require.Len(t, pods, 1)
	return pods[0]
}

func pathOf(pod core.Pod) string { return "/api/v1/namespaces/" + pod.Namespace + "/pods/" + pod.Name }

func eventually(t *testing.T, condition func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, condition, patience, time.Second)
}
