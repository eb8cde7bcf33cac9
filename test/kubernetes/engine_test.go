//go:build linux

package kubernetes

import (
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/kube"
)

const (
	poolSecret = "a $(HOME) of 'secrets'"
	imageJar   = "/usr/lib/jvm/java-17-openjdk-" + runtime.GOARCH + "/lib/jrt-fs.jar" // in both images, and not Spark's
	shuffle    = "SELECT count(*), sum(n) FROM (SELECT id % 10, count(*) n FROM range(0, 100000, 1, 4) GROUP BY 1)"
)

var shuffled = [][]any{{int64(10), int64(100000)}}

func (s *suite) firstQuery(ctx context.Context, t *testing.T) {
	// No statement uses this cluster. It is here to give the engine a jar and a file.
	require.NoError(t, s.gateway.Apply(ctx, api.KafkaCluster{Name: "events", Brokers: []string{"127.0.0.1:1"}, Jars: []string{imageJar}, CACertificate: string(s.Certificate)}))
	s.serve(ctx, t, api.EnginePool{
		Name: "alice", Cluster: "kubernetes", DriverMemory: "700m", ExecutorMemory: "600m", MaxExecutors: new(1), LaunchTimeout: "5m",
		Labels:          map[string]string{"owner": "alice", "cost centre": "R&D"},
		KafkaClusters:   []string{"events"},
		InitSQL:         []string{"SELECT count(*) FROM range(10)"},
		SparkConf:       map[string]string{"spark.dynamicAllocation.executorIdleTimeout": "25s", "spark.dynamicAllocation.shuffleTracking.timeout": "25s"},
		SecretSparkConf: map[string]string{"spark.executorEnv.POOL_SECRET": poolSecret}, SecretSparkConfVersion: new(1),
	}, "team-a")
	require.NoError(t, s.gateway.Apply(ctx, api.ConfigAllowlist{Name: "code", AllowCode: new(true)}))
	session := s.session(ctx, t, "alice")
	require.Equal(t, shuffled, stack.Query(t, session, shuffle))
	assert.Equal(t, [][]any{{"alice"}}, stack.Query(t, session, "SELECT current_user()"))

	driver, executor := s.only(ctx, t, "driver"), s.only(ctx, t, "executor")
	for memory, pod := range map[string]core.Pod{"1084Mi": driver, "984Mi": executor} {
		assert.Equal(t, "kitsune.gateway.engine", pod.Spec.ServiceAccountName)
		assert.Equal(t, map[string]string{"kubernetes.io/hostname": kube.Node}, pod.Spec.NodeSelector)
		assert.Subset(t, pod.Labels, map[string]string{"from-template": "yes", "label.kitsune/cost_centre": "R_D"})
		assert.Equal(t, kube.EngineImage, pod.Spec.Containers[0].Image)
		assert.Equal(t, memory, pod.Spec.Containers[0].Resources.Limits.Memory().String())
	}
	var secret core.Secret
	require.NoError(t, s.Do(ctx, http.MethodGet, "/api/v1/namespaces/team-a/secrets/"+driver.Name, "", &secret))
	assert.True(t, meta.IsControlledBy(&secret, &driver))
	assert.True(t, meta.IsControlledBy(&executor, &driver))
}

func (s *suite) cargo(ctx context.Context, t *testing.T) {
	session := s.session(ctx, t, "alice")
	onExecutor := func(expression string) any {
		return stack.Query(t, session, "SELECT "+expression+" FROM range(1)")[0][0]
	}
	assert.Contains(t, onExecutor("reflect('java.lang.System', 'getenv', 'HOSTNAME')"), "-exec-")
	assert.Equal(t, poolSecret, onExecutor("reflect('java.lang.System', 'getenv', 'POOL_SECRET')"))
	onDriver := func(expression string) any {
		return stack.Query(t, session, "SELECT "+expression+" FROM VALUES (1)")[0][0]
	}
	assert.Equal(t, s.only(ctx, t, "driver").Name, onDriver("reflect('java.lang.System', 'getenv', 'HOSTNAME')"))
	const classPath = "reflect('java.lang.System', 'getProperty', 'java.class.path')"
	for _, path := range []any{onExecutor(classPath), onDriver(classPath)} {
		assert.Regexp(t, "agent.jar:.*/opt/spark/jars/.*:/kitsune/files/?:"+imageJar+"$", path)
	}
	for _, dir := range []string{"/kitsune/work", "/kitsune/files"} { // the driver finds the file, and an executor reads it
		assert.Contains(t, stack.Query(t, session, "SELECT * FROM text.`"+dir+"/kafka-events.ca`"), []any{"-----BEGIN CERTIFICATE-----"})
	}
	for _, resource := range []string{"pods", "podtemplates"} {
		var text string
		require.NoError(t, s.Do(ctx, http.MethodGet, "/api/v1/namespaces/team-a/"+resource, "", &text))
		assert.Contains(t, text, "POOL_SECRET")
		assert.NotContains(t, text, "of 'secrets'")
	}
}

func (s *suite) inspection(ctx context.Context, t *testing.T) {
	id := s.only(ctx, t, "driver").Labels["kitsune/engine"]
	log, err := s.gateway.API.EngineLog(ctx, id, 100)
	require.NoError(t, err)
	assert.Contains(t, log.Note, "kubectl logs --namespace team-a --selector kitsune/engine="+id)
	assert.Contains(t, s.gateway.SparkPage(t, id, "jobs/"), "Completed Jobs")

	var secret core.Secret
	require.NoError(t, s.Do(ctx, http.MethodGet, "/api/v1/namespaces/team-a/secrets/"+s.only(ctx, t, "driver").Name, "", &secret))
	rpcSecret := regexp.MustCompile(`spark.authenticate.secret=(\w+)`).FindSubmatch(secret.Data["spark.properties"])
	require.NotNil(t, rpcSecret)
	environment := s.gateway.SparkPage(t, id, "environment/")
	assert.Contains(t, environment, "spark.authenticate.secret")
	assert.NotContains(t, environment+log.Text, string(rpcSecret[1]))
}

func (s *suite) noCredentials(ctx context.Context, t *testing.T) {
	session := s.session(ctx, t, "alice")
	assert.NotEmpty(t, stack.Query(t, session, "SELECT * FROM text.`/kitsune/conf/log4j2.properties`"), "SQL does read its pod's files")
	for _, path := range []string{
		"/var/run/secrets/kubernetes.io/serviceaccount/token", "/kitsune/boot/bootstrap.json", "/kitsune/key/bootstrap.json", "/kitsune/boot/spark.properties",
	} {
		_, err := session.Query(ctx, "SELECT * FROM text.`"+path+"`")
		assert.ErrorContains(t, err, "PATH_NOT_FOUND")
	}
	for _, format := range []string{"text", "binaryFile"} { // an executor has Spark's RPC secret in its environment
		assert.Empty(t, stack.Query(t, session, "SELECT * FROM "+format+".`/proc/self/environ`"))
	}
}

// authenticatedRPC starts an executor as another engine's would be: the same but for its secret.
func (s *suite) authenticatedRPC(ctx context.Context, t *testing.T) {
	stack.Query(t, s.session(ctx, t, "alice"), shuffle)
	genuine := s.only(ctx, t, "executor")
	pod := core.Pod{ObjectMeta: meta.ObjectMeta{Name: "stranger", Namespace: genuine.Namespace}, Spec: genuine.Spec}
	env := pod.Spec.Containers[0].Env
	env[slices.IndexFunc(env, func(v core.EnvVar) bool { return v.Name == "_SPARK_AUTH_SECRET" })] = core.EnvVar{Name: "_SPARK_AUTH_SECRET", Value: "another"}
	text, err := json.Marshal(pod)
	require.NoError(t, err)
	s.create(ctx, t, "namespaces/team-a/pods", "%s", text)
	eventually(t, func(c *assert.CollectT) {
		require.NoError(c, s.Do(ctx, http.MethodGet, pathOf(pod), "", &pod))
		require.Equal(c, core.PodFailed, pod.Status.Phase)
	})
	var log string
	require.NoError(t, s.Do(ctx, http.MethodGet, pathOf(pod)+"/log", "", &log))
	assert.Contains(t, log, "Authentication failed")
	require.NoError(t, s.Do(ctx, http.MethodDelete, pathOf(pod), "", nil))
}

func (s *suite) tables(ctx context.Context, t *testing.T) {
	session := s.session(ctx, t, "alice")
	_, err := session.Query(ctx, "CREATE TABLE lost USING parquet AS SELECT id FROM range(10)")
	assert.ErrorContains(t, err, "set-spark.sql.warehouse.dir-to-shared-storage")

	stack.Query(t, session, "CREATE TABLE kept USING parquet LOCATION '/data/kept' AS SELECT id FROM range(10)")
	assert.Equal(t, [][]any{{int64(45)}}, stack.Query(t, session, "SELECT sum(id) FROM kept"))
	written, _ := filepath.Glob(filepath.Join(s.data, "kept", "*.parquet"))
	assert.NotEmpty(t, written)
}

func (s *suite) executorLoss(ctx context.Context, t *testing.T) {
	session := s.session(ctx, t, "alice")
	stack.Query(t, session, shuffle)
	lost := s.only(ctx, t, "executor")
	operation, err := session.Start(ctx, slowCount)
	require.NoError(t, err)
	require.NoError(t, s.Do(ctx, http.MethodDelete, pathOf(lost)+"?gracePeriodSeconds=1", "", nil))
	rows, err := operation.Collect(ctx)
	require.NoError(t, err)
	assert.Equal(t, [][]any{{int64(1)}}, rows)
	assert.NotEqual(t, lost.Name, s.only(ctx, t, "executor").Name)
}

// slowCount outlasts the pause before the gateway's pod is told to stop.
const slowCount = "SELECT count(*) FROM range(1) WHERE reflect('java.lang.Thread', 'sleep', id + 9000) = 'null'"

func (s *suite) restart(ctx context.Context, t *testing.T) {
	session := s.session(ctx, t, "alice")
	driver := s.only(ctx, t, "driver")
	for name, deployment := range map[string]string{"stray": driver.Labels["kitsune/deployment"], "foreign": "another"} {
		s.create(ctx, t, "namespaces/team-a/pods", `{metadata: {name: %s, labels: {kitsune/deployment: %q, kitsune/engine: abcdef, kitsune/role: driver}},
  spec: {schedulerName: none, securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
    containers: [{name: spark, image: %q, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]}}`, name, deployment, kube.EngineImage)
	}

	operation, err := session.Start(ctx, slowCount)
	require.NoError(t, err)
	var gateway core.Pod
	require.NoError(t, s.Do(ctx, http.MethodDelete, gatewayPod, "", &gateway))
	rows, err := operation.Collect(ctx)
	require.NoError(t, err, "the statement finishes while its gateway drains")
	assert.Equal(t, [][]any{{int64(1)}}, rows)
	s.connect(ctx, t, string(gateway.UID))

	eventually(t, func(c *assert.CollectT) {
		left := s.pods(ctx, c, "team-a", "kitsune/engine=abcdef")
		require.Len(c, left, 1)
		assert.Equal(c, "foreign", left[0].Name)
	})
	require.NoError(t, s.Do(ctx, http.MethodDelete, "/api/v1/namespaces/team-a/pods/foreign", "", nil))

	// The new gateway takes the idle executor away, and starts another from the stored template.
	eventually(t, func(c *assert.CollectT) { assert.Empty(c, s.pods(ctx, c, "team-a", "kitsune/role=executor")) })
	assert.Equal(t, shuffled, stack.Query(t, s.session(ctx, t, "alice"), shuffle))
	assert.Equal(t, driver.UID, s.only(ctx, t, "driver").UID)
}

func (s *suite) destroy(ctx context.Context, t *testing.T) {
	for _, kind := range []api.Kind{api.KindSharePolicy, api.KindEnginePool} {
		collection := s.gateway.API.In(api.CollectionOf(kind))
		_, etag, err := collection.Get(ctx, "alice")
		require.NoError(t, err)
		require.NoError(t, collection.Delete(ctx, "alice", etag))
	}
	s.awaitEmpty(ctx, t, "team-a")
}

func (s *suite) gatewayDeath(ctx context.Context, t *testing.T) {
	upgrade := func(set string) {
		_, err := s.Helm(ctx, "", "upgrade", "kitsune", chart, "--namespace=gateway", "--reuse-values", "--set="+set)
		require.NoError(t, err)
	}
	var gateway core.Pod
	require.NoError(t, s.Do(ctx, http.MethodGet, gatewayPod, "", &gateway))
	upgrade("config.engines.lease=12s")
	s.connect(ctx, t, string(gateway.UID))
	s.serve(ctx, t, api.EnginePool{Name: "bob", Cluster: "kubernetes", DriverMemory: "600m", ExecutorMemory: "600m", MaxExecutors: new(1)}, "team-b")
	require.Equal(t, shuffled, stack.Query(t, s.session(ctx, t, "bob"), shuffle))

	upgrade("replicas=0")
	eventually(t, func(c *assert.CollectT) {
		pods := s.pods(ctx, c, "team-b", "")
		require.Len(c, pods, 2)
		for _, pod := range pods {
			assert.Equal(c, core.PodSucceeded, pod.Status.Phase, pod.Name)
		}
	})
	upgrade("replicas=1")
	s.awaitEmpty(ctx, t, "team-b")
}
