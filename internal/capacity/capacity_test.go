package capacity

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestCapacityAllowsForWhatClientsMayAskFor(t *testing.T) {
	const gib = 1 << 30
	pool := func(name string, conf map[string]string) api.EnginePool {
		return api.WithDefaults(api.EnginePool{Name: name, MaxEngines: new(2), SparkConf: conf})
	}
	all := Of(api.Config{
		EnginePools: []api.EnginePool{pool("a", nil), pool("b", map[string]string{"spark.driver.memoryOverhead": "1024"})},
		QueueMappings: []api.QueueMapping{
			api.WithDefaults(api.QueueMapping{Name: "all-of-b", Queue: "etl", Match: &api.Match{Pools: []string{"b"}}}),
			api.WithDefaults(api.QueueMapping{Name: "bob", Queue: "etl", Match: &api.Match{Users: []string{"bob"}}}),
		},
		ConfigAllowlists: []api.ConfigAllowlist{
			{Match: &api.Match{Pools: []string{"b"}}, Settings: map[string]api.SettingRule{"spark.driver.memory": {Max: "7G"}}},
			{Name: "any", Match: &api.Match{Pools: []string{"a"}}, Settings: map[string]api.SettingRule{"spark.driver.*": {}}},
		},
	}, map[string]api.ClusterStatus{"local": {DefaultQueue: "default"}}, []api.Engine{{Pool: "b", Cluster: "local", Queue: "etl"}})
	const small = 2 * (gib + leastOverhead)
	assert.Contains(t, all.Pools[0].Note, "no bound")
	assert.Equal(t, Demand{Name: "b", Cluster: "local", Engines: 1, MaxEngines: 2, DriverBytes: 8 * gib, WorstBytes: 16 * gib}, all.Pools[1])
	assert.Equal(t, []Demand{
		{Name: "default", Cluster: "local", MaxEngines: 2, WorstBytes: small},
		{Name: "etl", Cluster: "local", Engines: 1, MaxEngines: 4, WorstBytes: small + 16*gib},
	}, all.Queues)
}

func TestALeastOverheadCountsUnlessTheOverheadIsSet(t *testing.T) {
	driver := func(conf map[string]string) int64 {
		return Of(api.Config{EnginePools: []api.EnginePool{api.WithDefaults(api.EnginePool{Name: "p", SparkConf: conf})}}, nil, nil).Pools[0].DriverBytes
	}
	assert.EqualValues(t, 3<<30, driver(map[string]string{"spark.driver.minMemoryOverhead": "2g"}))
	assert.EqualValues(t, 2<<30, driver(map[string]string{"spark.driver.minMemoryOverhead": "2g", "spark.driver.memoryOverhead": "1g"}))
	assert.EqualValues(t, 3<<30, driver(map[string]string{"spark.yarn.driver.memoryOverhead": "2048"}), "under its old name")
}
