package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPoolOnKubernetesCannotShapeItsPods(t *testing.T) {
	host := Host{
		Clusters: map[string]Cluster{"k": {Type: ClusterKubernetes, Paths: []string{"/srv"}}},
		Runtimes: map[string]string{"default": "", "next": ""},
	}
	for _, c := range []struct{ key, value, want string }{
		{"spark.kubernetes.authenticate.driver.serviceAccountName", "admin", "only the server's file"},
		{"kubernetes.executor.secrets.other", "/mnt", "only the server's file"},
		{"spark.driver.port", "1", "the gateway sets"},
		{"spark.yarn.keytab", "local:///k", "run this pool on YARN"},
		{"spark.jars", "/srv/a.jar", "local:///srv/a.jar"},
		{"spark.jars", "local:///opt/a.jar,s3a://bucket/b.jar", ""},
	} {
		problems := EnginePool{Name: "p", Cluster: "k", SparkConf: map[string]string{c.key: c.value}}.Check(host)
		if c.want == "" {
			assert.Empty(t, problems)
			continue
		}
		require.Len(t, problems, 1, c.key)
		assert.Contains(t, problems[0].Message, c.want)
	}
	problems := EnginePool{Name: "p", Cluster: "k", Runtime: "next"}.Check(host)
	require.Len(t, problems, 1)
	assert.Equal(t, "runtime", problems[0].Attribute())
}

func TestAPoolOnKubernetesTakesJarsFromTheClustersPaths(t *testing.T) {
	host := Host{Clusters: map[string]Cluster{"k": {Type: ClusterKubernetes, Paths: []string{"/srv"}}}, Runtimes: map[string]string{"default": ""}}
	for jar, problems := range map[string]int{"/srv/a.jar": 0, "/etc/a.jar": 3} {
		cfg := Config{
			EnginePools:   []EnginePool{{Name: "p", Cluster: "k", Catalogs: []string{"c"}, KafkaClusters: []string{"e"}, Authorization: &Authorization{Extension: "a.B", Jars: []string{jar}}}},
			Catalogs:      []Catalog{{Name: "c", Type: "in_memory", Jars: []string{jar}}},
			KafkaClusters: []KafkaCluster{{Name: "e", Brokers: []string{"b"}, Jars: []string{jar}}},
		}
		assert.Len(t, cfg.Check(host).Errors(), problems, jar)
	}
}
