package kubernetes

import (
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
)

// open takes further lines of the cluster's settings. A nil handler fails any call to the API server.
func open(t *testing.T, settings string, handler http.Handler) (*Launcher, error) {
	t.Helper()
	if handler == nil {
		handler = http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("unexpected call of %s", r.URL) })
	}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	s := Settings{Kubeconfig: filepath.Join(t.TempDir(), "config"), Image: "spark", Namespaces: []string{"a"}}
	require.NoError(t, os.WriteFile(s.Kubeconfig, fmt.Appendf(nil,
		"current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nclusters: [{name: c, cluster: {server: %q}}]", server.URL), 0o600))
	require.NoError(t, yaml.Unmarshal([]byte(settings), &s))
	return Open(Options{Settings: s, Deployment: "d", Log: slog.New(slog.DiscardHandler)})
}

func spec(conf map[string]string) engine.Spec {
	return engine.Spec{ID: "e1", Launch: policy.Launch{Queue: "a", RunAs: "alice", Conf: conf}, Bootstrap: []byte("the engine's key")}
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func TestSettingsThatCannotWorkOrWouldOpenAnEngineAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		`image: ""`:                  "set image",
		`namespaces: []`:             "list the namespaces",
		`namespaces: [Team_A]`:       `"Team_A" is not a namespace`,
		`service_account: "{group}"`: "service_account",

		`pod_template: {spec: {nodeselector: {a: b}}}`:                                                    `unknown field "spec.nodeselector"`,
		`pod_template: {spec: {automountServiceAccountToken: true}}`:                                      "a token for the Kubernetes API",
		`pod_template: {spec: {volumes: [{name: t, projected: {sources: [{serviceAccountToken: {}}]}}]}}`: "a token for the Kubernetes API",
		`executor_pod_template: {spec: {hostPID: true}}`:                                                  "executor_pod_template: hostNetwork, hostPID",
		`pod_template: {spec: {serviceAccountName: admin}}`:                                               "service_account",
		`pod_template: {spec: {containers: [{name: spark-kubernetes-driver}]}}`:                           `is named "spark"`,
		`pod_template: {spec: {containers: [{name: spark, resources: {limits: {memory: 1Gi}}}]}}`:         "driver_memory",
	} {
		_, err := open(t, settings, nil)
		assert.ErrorContains(t, err, want, settings)
	}
	_, err := open(t, `pod_template: {apiVersion: v1, kind: Pod, spec: {volumes: [{name: t, projected: {sources: [{serviceAccountToken: {audience: sts}}]}}]}}`, nil)
	assert.NoError(t, err, "a pod's manifest is a template, and a cloud's token is not one for the API server")
}

func TestOnlyTheSecretHoldsAPoolsSettingsAndOnlyTheStartReadsTheKey(t *testing.T) {
	l, err := open(t, "", nil)
	require.NoError(t, err)
	s := spec(map[string]string{"spark.executorEnv.A": "hush", "spark.executor.extraJavaOptions": "-Db=hush", "spark.driver.extraJavaOptions": "-Dc=hush"})
	s.Files = map[string][]byte{"a keytab": []byte("hush")}
	driver, secret, executors, err := l.objects(s)
	require.NoError(t, err)
	public, err := json.Marshal([]any{driver, executors})
	require.NoError(t, err)
	assert.NotContains(t, string(public), "hush")
	assert.Contains(t, string(secret.Data[propertiesKey]), "spark.authenticate=true")

	for _, pod := range []core.PodSpec{driver.Spec, executors.Template.Spec} {
		assert.False(t, *pod.AutomountServiceAccountToken)
		var files []string
		for _, m := range sparkOf(&pod).VolumeMounts {
			for _, v := range pod.Volumes {
				if v.Name == m.Name && v.Secret != nil {
					require.NotEmpty(t, v.Secret.Items, "it would hold every key")
					for _, item := range v.Secret.Items {
						files = append(files, item.Path)
					}
				}
			}
		}
		assert.Contains(t, files, "a keytab")
		assert.NotContains(t, files, bootstrapKey)
		assert.NotContains(t, files, propertiesKey)
	}
}

func TestALaunchThatCannotWorkIsRefusedBeforeAnyCall(t *testing.T) {
	l, err := open(t, `service_account: "sql-{user}"`, nil)
	require.NoError(t, err)
	for want, change := range map[string]func(*engine.Spec){
		`no engine can run as "Alice"`:                func(s *engine.Spec) { s.RunAs = "Alice" },
		"is not one of the cluster's namespaces":      func(s *engine.Spec) { s.Queue = "b" },
		"too many for a Secret":                       func(s *engine.Spec) { s.Files = map[string][]byte{"big": make([]byte, 1<<20)} },
		"spark.executor.memoryOverhead is not a size": func(s *engine.Spec) { s.Conf["spark.executor.memoryOverhead"] = "lots" },
	} {
		s := spec(map[string]string{})
		change(&s)
		assert.ErrorContains(t, l.Launch(t.Context(), s), want)
	}
}

func TestAPodsMemoryIsTheHeapAndWhatSparkAddsToIt(t *testing.T) {
	for settings, want := range map[string]int64{
		"":                    1024 + 384,
		"executor.memory=10g": 10240 + 1024,
		"executor.memory=10g executor.memoryOverheadFactor=0.5":                        10240 + 5120,
		"executor.memoryOverhead=100":                                                  1024 + 100,
		"memory.offHeap.size=1g":                                                       1024 + 384,
		"memory.offHeap.size=1g memory.offHeap.enabled=TRUE executor.pyspark.memory=8": 1024 + 384 + 1024 + 8,
	} {
		conf := map[string]string{}
		for pair := range strings.FieldsSeq(settings) {
			key, value, _ := strings.Cut(pair, "=")
			conf["spark."+key] = value
		}
		size, err := sizeOf(conf, executorRole)
		require.NoError(t, err)
		assert.Equal(t, want, size.total>>20, settings)
	}
}

func TestADriverGetsNoMoreExecutorsThanItsLaunchAllowed(t *testing.T) {
	var pods core.PodList
	var template *core.PodTemplate
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/namespaces/a/pods", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, pods) })
	mux.HandleFunc("GET /api/v1/namespaces/a/podtemplates/", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, template) })
	mux.HandleFunc("POST /api/v1/namespaces/a/pods", func(w http.ResponseWriter, r *http.Request) {
		var pod core.Pod
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&pod))
		pod.CreationTimestamp = meta.Now()
		pods.Items = append(pods.Items, pod)
		reply(w, http.StatusCreated, pod)
	})
	l, err := open(t, "", mux)
	require.NoError(t, err)
	driver, _, template, err := l.objects(spec(map[string]string{"spark.dynamicAllocation.maxExecutors": "2"}))
	require.NoError(t, err)
	driver.Namespace, driver.UID, driver.Status.PodIP = "a", "uid", "127.0.0.1"
	pods.Items = []core.Pod{*driver}

	for range 2 {
		_, err = l.SetExecutors(t.Context(), "e1", []int{1, 2, 3, 4, 5})
		require.NoError(t, err)
		assert.Len(t, pods.Items, 1+2)
	}
}

func TestAClosedNamespaceDoesNotHideTheOthersButAnOutageIsAnError(t *testing.T) {
	answer := http.StatusForbidden
	l, err := open(t, "namespaces: [closed, a]", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "closed") {
			w.WriteHeader(answer)
			return
		}
		reply(w, http.StatusOK, core.PodList{Items: []core.Pod{{ObjectMeta: meta.ObjectMeta{Labels: map[string]string{engineLabel: "e1"}}}}})
	}))
	require.NoError(t, err)
	ids, err := l.List(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"e1"}, ids)

	answer = http.StatusInternalServerError
	_, err = l.Status(t.Context(), "e2")
	assert.Error(t, err, "an engine that cannot be looked for has not ended")
}

func TestAFullQuotaIsToldFromALackOfRights(t *testing.T) {
	for answer, want := range map[string]string{
		"exceeded quota: q, requested: pods=1":   "the quota of namespace a has no room for a pod: exceeded quota: q, requested: pods=1",
		`User "u" cannot create resource "pods"`: "the gateway may not create a pod in namespace a",
		"violates PodSecurity":                   "namespace a does not admit a pod",
	} {
		assert.ErrorContains(t, whyRefused(apierrors.NewForbidden(core.Resource("pods"), "p", errors.New(answer)), "a", "a pod"), want)
	}
}

func TestAPodsStatusIsPutInWords(t *testing.T) {
	for _, c := range []struct {
		status, want string
		phase        engine.Phase
		final        bool
	}{
		{`{phase: Failed, reason: Evicted, message: low on disk}`, "stopped by its node, as Evicted: low on disk", engine.Ended, false},
		{`{containerStatuses: [{name: spark, state: {terminated: {reason: OOMKilled, exitCode: 137}}}]}`, "more than its memory limit", engine.Ended, false},
		{`{containerStatuses: [{name: spark, image: A, state: {waiting: {reason: InvalidImageName}}}]}`, "cannot pull image A", engine.Ended, true},
		{`{phase: Failed, initContainerStatuses: [{name: fetch, state: {terminated: {exitCode: 2}}}]}`, "code 2 in container fetch", engine.Ended, false},
		{`{phase: Running, containerStatuses: [{name: logs, state: {running: {}}}, {name: spark, state: {terminated: {}}}]}`, "exited with code 0", engine.Ended, false},
		{`{phase: Running, containerStatuses: [{name: logs, state: {terminated: {exitCode: 1}}}, {name: spark, state: {running: {}}}]}`, "is running", engine.Running, false},
		{
			`{phase: Running, containerStatuses: [{name: spark, state: {running: {}}}], initContainerStatuses: [{name: logs, state: {waiting: {reason: ErrImagePull}}}]}`,
			"is running", engine.Running, false,
		},
	} {
		var fields any
		require.NoError(t, yaml.Unmarshal([]byte(c.status), &fields))
		text, _ := json.Marshal(fields)
		var pod core.Pod
		require.NoError(t, json.Unmarshal(text, &pod.Status))
		got := stateOf(&pod)
		assert.Contains(t, got.Detail, c.want)
		assert.Equal(t, []any{c.phase, c.final}, []any{got.Phase, got.Final}, c.status)
	}
}
