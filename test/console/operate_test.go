package console_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

type fields = map[string]any

// slowQuery takes two seconds in each of its tasks, and no CPU.
const slowQuery = "SELECT java_method('java.lang.Thread', 'sleep', id * 0 + 2000) FROM range(0, 30, 1, 30)"

// TestOperate shares one gateway among its parts, since an engine takes seconds to start.
func TestOperate(t *testing.T) {
	overHTTP := stack.FreeAddress(t)
	g := stack.Start(t, stack.Options{Config: "listeners: [{address: '127.0.0.1:0'}, {address: '" + overHTTP + "', transport: http}]"})
	require.NoError(t, g.Apply(t.Context(),
		api.EnginePool{
			Name: "interactive", MaxEngines: new(4), DriverCores: new(2), Labels: map[string]string{"team": "analytics"},
			SecretSparkConf: map[string]string{"spark.example.motto": poolSecret}, SecretSparkConfVersion: new(1),
		},
		api.EnginePool{Name: "etl", DriverMemory: "8g", MaxEngines: new(2), LaunchRetries: new(0), SparkConf: map[string]string{"spark.plugins": "NoSuchPlugin"}},
		api.SharePolicy{Name: "everyone", Pool: "interactive", Limits: &api.Limits{MaxStatementsPerUser: new(1)}},
		api.SharePolicy{Name: "jobs", Pool: "etl", Priority: new(1), Match: &api.Match{Users: []string{"airflow"}}},
		api.QueueMapping{Name: "jobs", Queue: "etl", Match: &api.Match{Pools: []string{"etl"}}},
		api.ConfigAllowlist{Name: "code", AllowCode: new(true)},
	))
	t.Run("audit", func(t *testing.T) { testAudit(t, g) })
	t.Run("layers", func(t *testing.T) { testLayers(t, g) })
	t.Run("sql", func(t *testing.T) { testSQL(t, g, overHTTP) })
	t.Run("commands", func(t *testing.T) { testCommands(t, g) })
	t.Run("console", func(t *testing.T) { testConsole(t, g) })
	t.Run("spark ui", func(t *testing.T) { testSparkUI(t, g) })
	t.Run("buttons", func(t *testing.T) { testButtons(t, g) })
	t.Run("stopping", func(t *testing.T) { testStopping(t, g) })
	t.Run("metrics", func(t *testing.T) { testMetrics(t, g) })
}
