// Package capacity works out the most memory that a configuration lets drivers take. It knows
// nothing of executors, or of what a cluster has to give.
package capacity

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

const (
	// Spark's defaults for the memory that a driver takes beside its heap.
	leastOverhead  = 384 * units.MiB
	overheadFactor = 0.1
)

// Demand is the driver memory of a pool, or of all the pools that can reach a queue.
type Demand struct {
	Name        string `json:"name"`
	Cluster     string `json:"cluster"`
	Engines     int    `json:"engines"`
	MaxEngines  int    `json:"max_engines"`
	DriverBytes int64  `json:"driver_bytes,omitzero"` // the most that one can take
	WorstBytes  int64  `json:"worst_case_bytes"`
	Note        string `json:"note,omitzero"`
}

// Report is the worst case of a gateway.
type Report struct {
	Pools  []Demand `json:"pools"`
	Queues []Demand `json:"queues"`
}

// Of needs a configuration that has its defaults.
func Of(cfg api.Config, clusters map[string]api.ClusterStatus, engines []api.Engine) Report {
	all, queues := Report{Pools: []Demand{}, Queues: []Demand{}}, map[string]*Demand{}
	inPool, inQueue := map[string]int{}, map[string]int{}
	for _, e := range engines {
		inPool[e.Pool]++
		inQueue[e.Cluster+"/"+e.Queue]++
	}
	for _, pool := range cfg.EnginePools {
		d := Demand{Name: pool.Name, Cluster: pool.Cluster, Engines: inPool[pool.Name], MaxEngines: *pool.MaxEngines}
		d.DriverBytes, d.Note = largestDriver(pool, cfg.ConfigAllowlists)
		d.WorstBytes = d.DriverBytes * int64(d.MaxEngines)
		all.Pools = append(all.Pools, d)
		for _, name := range queuesOf(pool.Name, clusters[pool.Cluster].DefaultQueue, cfg.QueueMappings) {
			key := pool.Cluster + "/" + name
			q := cmp.Or(queues[key], &Demand{Name: name, Cluster: pool.Cluster, Engines: inQueue[key]})
			q.MaxEngines, q.WorstBytes, queues[key] = q.MaxEngines+d.MaxEngines, q.WorstBytes+d.WorstBytes, q
		}
	}
	for _, key := range slices.Sorted(maps.Keys(queues)) {
		all.Queues = append(all.Queues, *queues[key])
	}
	return all
}

// reaches reports whether a rule can apply in a pool, and whether it then applies to everyone.
func reaches(m *api.Match, pool string) (some, all bool) {
	if m == nil {
		return true, true
	}
	some = m.Pools == nil || slices.Contains(m.Pools, pool)
	return some, some && m.Users == nil && m.Groups == nil && m.AuthenticatedUsers == nil && m.ClientCIDRs == nil &&
		m.RequestedClusters == nil && m.Profiles == nil && m.Percent == nil
}

func queuesOf(pool, defaultQueue string, mappings []api.QueueMapping) []string {
	queues := map[string]bool{}
	for _, m := range slices.SortedFunc(slices.Values(mappings), func(a, b api.QueueMapping) int {
		return cmp.Or(cmp.Compare(*a.Priority, *b.Priority), cmp.Compare(a.Name, b.Name))
	}) {
		some, all := reaches(m.Match, pool)
		for _, queue := range append([]string{m.Queue}, m.AllowedQueues...) {
			if some {
				queues[queue] = true
			}
		}
		if all {
			return slices.Collect(maps.Keys(queues))
		}
	}
	queues[defaultQueue] = true
	return slices.Collect(maps.Keys(queues))
}

// largestDriver allows for what clients may ask for.
func largestDriver(pool api.EnginePool, allowlists []api.ConfigAllowlist) (bytes int64, note string) {
	conf := map[string]string{sparkconf.DriverMemory: pool.DriverMemory}
	for key, value := range pool.SparkConf {
		conf[sparkconf.Canonical(key)] = value
	}
	most := func(key string) int64 {
		size, _ := units.ParseSizeIn(conf[key], units.MiB) // 0 if there is none
		for _, a := range allowlists {
			some, _ := reaches(a.Match, pool.Name)
			for pattern, rule := range a.Settings {
				if !some || !glob.New(sparkconf.Canonical(pattern)).Match(key) {
					continue
				}
				bound := largestAllowed(rule)
				if bound == 0 && rule.Values == nil && note == "" {
					note = fmt.Sprintf("no bound: %s lets clients choose any %s", a.Ref(), key)
				}
				size = max(size, bound)
			}
		}
		return size
	}
	const overheadKey = "spark.driver.memoryOverhead"
	heap, overhead := most(sparkconf.DriverMemory), most(overheadKey)
	if conf[overheadKey] == "" {
		factor, _ := strconv.ParseFloat(conf[overheadKey+"Factor"], 64)
		overhead = max(overhead, leastOverhead, most("spark.driver.minMemoryOverhead"), int64(float64(heap)*cmp.Or(factor, overheadFactor)))
	}
	return heap + overhead, note
}

// largestAllowed is 0 for a rule that sets no upper bound.
func largestAllowed(rule api.SettingRule) (most int64) {
	values := append([]string{rule.Max}, rule.Values...)
	if rule.Fixed != nil {
		values = []string{*rule.Fixed}
	}
	for _, value := range values {
		size, _ := units.ParseSizeIn(value, units.MiB)
		most = max(most, size)
	}
	return most
}
