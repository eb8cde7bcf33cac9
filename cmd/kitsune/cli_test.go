package main

import (
	"bufio"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
)

func TestValuesStayTextInEveryFormat(t *testing.T) {
	for flags, want := range map[*sqlFlags]string{
		{format: "CSV"}:               "'=a,b\n'=1+1,-1.5\n\"\",\n\"x,\"\"\n\x1b[2J\",NaN\n00ff,1000000000\n",
		{format: "csv", rawCSV: true}: "=a,b\n=1+1,-1.5\n\"\",\n\"x,\"\"\n\x1b[2J\",NaN\n00ff,1000000000\n",
		{format: "table"}:             "=a            b\n=1+1          -1.5\n              NULL\nx,\"\\n\\x1b[2J  NaN\n00ff          1000000000\n",
		{json: true}: `{"=a":"=1+1","b":"-1.5"}` + "\n" + `{"=a":"","b":null}` + "\n" + `{"=a":"x,\"\n\u001b[2J","b":"NaN"}` + "\n" +
			`{"=a":"00ff","b":1000000000}` + "\n",
	} {
		var out strings.Builder
		format, err := flags.formatter(bufio.NewWriter(&out))
		require.NoError(t, err)
		rows := [][]any{{"=1+1", "-1.5"}, {"", nil}, {"x,\"\n\x1b[2J", math.NaN()}, {[]byte{0, 255}, 1e9}}
		require.NoError(t, format([]hs2client.Column{{Name: "=a"}, {Name: "b"}}, rows, true))
		assert.Equal(t, want, out.String())
	}
}

func TestJSONLosesNoColumnOfARepeatedName(t *testing.T) {
	var out strings.Builder
	columns := []hs2client.Column{{Name: "a"}, {Name: "a"}, {Name: "a_2"}, {Name: "a"}}
	require.NoError(t, writeJSON(bufio.NewWriter(&out), columns, [][]any{{1, 2, 3, 4}}))
	assert.JSONEq(t, `{"a":1,"a_3":2,"a_2":3,"a_4":4}`, out.String())
}

func TestAPasswordNeverLeavesTheHostInTheClear(t *testing.T) {
	t.Setenv("KITSUNE_PASSWORD", "secret")
	_, err := (&sqlFlags{address: "gateway.example.com:10009"}).options()
	assert.ErrorContains(t, err, "add --tls")
}

func TestCapacityAllowsForWhatClientsMayAskFor(t *testing.T) {
	const gib = 1 << 30
	pool := func(name string, conf map[string]string) api.EnginePool {
		return api.WithDefaults(api.EnginePool{Name: name, MaxEngines: new(2), SparkConf: conf})
	}
	all := capacityOf(api.Config{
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
	assert.Equal(t, demand{Name: "b", Cluster: "local", Engines: 1, MaxEngines: 2, DriverBytes: 8 * gib, WorstBytes: 16 * gib}, all.Pools[1])
	assert.Equal(t, []demand{
		{Name: "default", Cluster: "local", MaxEngines: 2, WorstBytes: small},
		{Name: "etl", Cluster: "local", Engines: 1, MaxEngines: 4, WorstBytes: small + 16*gib},
	}, all.Queues)
}
