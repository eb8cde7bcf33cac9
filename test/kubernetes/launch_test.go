//go:build linux

package kubernetes

import (
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// emptyJar is a zip file without entries, in Base64. Only the gateway has it.
const emptyJar = "UEsFBgAAAAAAAAAAAAAAAAAAAAAAAA=="

// doomed are pools whose launch fails, each with a user of its name.
var doomed = []struct {
	pool      api.EnginePool
	namespace string
	want      []string
}{
	{api.EnginePool{Name: "image", Cluster: "no-image"}, "", []string{"cannot pull image 127.0.0.1:", "/spark:missing"}},
	{api.EnginePool{Name: "quota", Cluster: "kubernetes"}, "full", []string{"the quota of namespace full has no room for the driver's pod", "limited: pods=0"}},
	{api.EnginePool{Name: "node", Cluster: "no-node", LaunchTimeout: "15s"}, "", []string{"launch_timeout", "cannot be scheduled", "didn't match Pod's node affinity/selector"}},
	{api.EnginePool{Name: "volume", Cluster: "no-volume", LaunchTimeout: "25s"}, "", []string{"launch_timeout", `configmap "hadoop" not found`}},
	{api.EnginePool{Name: "rights", Cluster: "no-rights"}, "", []string{"the gateway may not create the driver's pod in namespace default"}},
	{api.EnginePool{Name: "account", Cluster: "impatient"}, "", []string{"namespace team-b does not admit", `serviceaccount "engine-account" not found`}},
	{api.EnginePool{Name: "namespace", Cluster: "kubernetes"}, "kube-system", []string{`queue "kube-system" is not one of the cluster's namespaces`}},
	{
		api.EnginePool{Name: "jar", Cluster: "kubernetes", Authorization: &api.Authorization{Extension: "a.Plugin", Jars: []string{"/etc/kitsune/secret/extra.jar"}}},
		"",
		[]string{"has no jar /etc/kitsune/secret/", "must be in the cluster's image"},
	},
	{
		api.EnginePool{Name: "setting", Cluster: "kubernetes", SparkConf: map[string]string{"spark.memory.fraction": "most"}},
		"",
		[]string{"exited with code 1", "spark.memory.fraction", "most"},
	},
}

func doomedUsers() (users []string) {
	for _, d := range doomed {
		users = append(users, d.pool.Name)
	}
	return users
}

// quota limits the pods of a namespace, and waits until that is in force.
func (s *suite) quota(ctx context.Context, t *testing.T, namespace string, pods int) {
	s.create(ctx, t, "namespaces/"+namespace+"/resourcequotas", `{metadata: {name: pods}, spec: {hard: {pods: %d}}}`, pods)
	eventually(t, func(c *assert.CollectT) {
		var quota string
		require.NoError(c, s.Do(ctx, http.MethodGet, "/api/v1/namespaces/"+namespace+"/resourcequotas/pods", "", &quota))
		require.Contains(c, quota, `"used":{"pods"`)
	})
}

func (s *suite) failedLaunches(ctx context.Context, t *testing.T) {
	s.quota(ctx, t, "full", 0)
	for _, d := range doomed {
		d.pool.LaunchRetries = new(0)
		s.serve(ctx, t, d.pool, d.namespace)
	}
	var launches sync.WaitGroup
	for _, d := range doomed {
		launches.Go(func() {
			session, err := s.open(ctx, d.pool.Name, nil)
			if err == nil {
				defer session.Close(ctx)
				_, err = session.Query(ctx, "SELECT 1")
			}
			t.Log(err)
			for _, want := range d.want {
				assert.ErrorContains(t, err, want)
			}
		})
	}
	launches.Wait()
	s.awaitEmpty(ctx, t, "team-a")
}

func (s *suite) closedSettings(ctx context.Context, t *testing.T) {
	for key, want := range map[string]string{
		"spark.kubernetes.driver.podTemplateFile": "only the server's file says how",
		"kubernetes.namespace":                    "only the server's file says how",
		"spark.jars":                              "a pod cannot read /usr/lib/jvm/x from the gateway's host",
	} {
		err := s.gateway.Apply(ctx, api.EnginePool{Name: "closed", Cluster: "kubernetes", SparkConf: map[string]string{key: "/usr/lib/jvm/x"}})
		assert.ErrorContains(t, err, want)
	}

	const key = "spark.kubernetes.container.image"
	s.serve(ctx, t, api.EnginePool{Name: "bob", Cluster: "impatient"}, "")
	require.NoError(t, s.gateway.Apply(ctx, api.ConfigAllowlist{Name: "generous", Priority: new(200), Settings: map[string]api.SettingRule{key: {}}}))
	_, err := s.open(ctx, "bob", map[string]string{"set:hiveconf:" + key: "mine"})
	assert.ErrorContains(t, err, "only the server's file says how")
	_, err = s.open(ctx, "bob", map[string]string{"set:hiveconf:spark.yarn.queue": "team-a"})
	assert.ErrorContains(t, err, `queue "team-a" is not allowed for bob`)
}

func (s *suite) starvation(ctx context.Context, t *testing.T) {
	s.quota(ctx, t, "team-b", 1)
	s.create(ctx, t, "namespaces/team-b/serviceaccounts", `{metadata: {name: engine-bob}}`)
	s.serve(ctx, t, api.EnginePool{Name: "bob", Cluster: "impatient", DriverMemory: "600m", SparkConf: map[string]string{"spark.executor.extraJavaOptions": "-Xss1k"}}, "")
	session := s.session(ctx, t, "bob")
	// The first statement may find the timeout over already. Spark then stops asking, and the next waits it all.
	var log []string
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		operation, err := session.Start(ctx, "SELECT count(*) FROM range(10)")
		require.NoError(c, err)
		err = operation.Wait(ctx)
		require.ErrorContains(c, err, "no executor started within the cluster's executor_timeout of 8s")
		require.ErrorContains(c, err, "the quota of namespace team-b has no room for an executor's pod")
		log, err = operation.Logs(ctx)
		require.NoError(c, err)
		require.Contains(c, strings.Join(log, "\n"), "waiting for an executor: the quota of namespace team-b")
	}, patience, 3*time.Second)

	require.NoError(t, s.Do(ctx, http.MethodDelete, "/api/v1/namespaces/team-b/resourcequotas/pods", "", nil))
	eventually(t, func(c *assert.CollectT) {
		_, err := session.Query(ctx, "SELECT count(*) FROM range(10)")
		require.ErrorContains(c, err, "exited with code 1")
		require.ErrorContains(c, err, "stack size specified is too small")
	})

	drivers := s.pods(ctx, t, "team-b", "kitsune/role=driver")
	require.Len(t, drivers, 1)
	assert.Equal(t, "engine-bob", drivers[0].Spec.ServiceAccountName)

	require.NoError(t, s.Do(ctx, http.MethodDelete, pathOf(drivers[0])+"?gracePeriodSeconds=1", "", nil))
	eventually(t, func(c *assert.CollectT) {
		stopped, err := s.gateway.API.Engines(ctx, api.EngineFilter{Pool: "bob", State: "stopped"})
		require.NoError(c, err)
		require.Len(c, stopped, 1)
		assert.Contains(c, stopped[0].StopReason, "was deleted")
	})
	s.awaitEmpty(ctx, t, "team-b")
}

// awaitEmpty waits until a namespace holds nothing of any engine.
func (s *suite) awaitEmpty(ctx context.Context, t *testing.T, namespace string) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) {
		for _, resource := range []string{"pods", "secrets", "podtemplates"} {
			var list struct {
				Items []struct{ Metadata struct{ Name string } }
			}
			require.NoError(c, s.Do(ctx, http.MethodGet, "/api/v1/namespaces/"+namespace+"/"+resource, "", &list))
			assert.Empty(c, list.Items, resource)
		}
	})
}
