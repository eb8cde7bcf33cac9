package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

type fields = map[string]any

// slowQuery takes a second in each of its tasks, and no CPU.
const slowQuery = "SELECT max(java_method('java.util.concurrent.locks.LockSupport', 'parkNanos', id * 0 + 1000000000)) FROM range(0, 200, 1, 200)"

// TestOperate shares one gateway among its parts, since an engine takes seconds to start.
func TestOperate(t *testing.T) {
	g := stack.Start(t, stack.Options{})
	require.NoError(t, g.Apply(t.Context(),
		api.EnginePool{Name: "interactive", MaxEngines: new(4), DriverCores: new(2), Labels: map[string]string{"team": "analytics"}},
		api.EnginePool{Name: "etl", DriverMemory: "8g", MaxEngines: new(2), LaunchRetries: new(0), SparkConf: map[string]string{"spark.driver.extraJavaOptions": "-XX:+NoSuchFlag"}},
		api.SharePolicy{Name: "everyone", Pool: "interactive", Limits: &api.Limits{MaxStatementsPerUser: new(1)}},
		api.SharePolicy{Name: "jobs", Pool: "etl", Priority: new(1), Match: &api.Match{Users: []string{"airflow"}}},
		api.QueueMapping{Name: "jobs", Queue: "etl", Match: &api.Match{Pools: []string{"etl"}}},
		api.ConfigAllowlist{Name: "code", AllowCode: new(true)},
	))
	t.Run("audit", func(t *testing.T) { testAudit(t, g) })
	t.Run("layers", func(t *testing.T) { testLayers(t, g) })
}
