package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

const (
	mebibyte = 1 << 20
	// Spark's defaults for the memory that a driver takes beside its heap.
	leastOverhead  = 384 * mebibyte
	overheadFactor = 0.1
)

// demand is the driver memory of a pool, or of all the pools that can reach a queue.
type demand struct {
	Name        string `json:"name"`
	Cluster     string `json:"cluster"`
	Engines     int    `json:"engines"`
	MaxEngines  int    `json:"max_engines"`
	DriverBytes int64  `json:"driver_bytes,omitzero"` // the most that one can take
	WorstBytes  int64  `json:"worst_case_bytes"`
	Note        string `json:"note,omitzero"`
}

type capacity struct {
	Pools  []demand `json:"pools"`
	Queues []demand `json:"queues"`
}

func capacityCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use: "capacity", Short: "Show the most memory that drivers could take, by pool and by queue",
		Long: "Show the memory, heap and overhead, that drivers would take with every pool at max_engines.\n" +
			"A pool counts in full towards each queue that it can reach. Executors are not counted.",
	}, func(c call) error {
		var cfg api.Config
		var errs [5]error
		cfg.EnginePools, errs[0] = api.For[api.EnginePool](c.Client).List(c.ctx, "")
		if errs[0] != nil {
			return errs[0]
		}
		var gateway api.Gateway
		var engines []api.Engine
		cfg.QueueMappings, errs[1] = api.For[api.QueueMapping](c.Client).List(c.ctx, "")
		cfg.ConfigAllowlists, errs[2] = api.For[api.ConfigAllowlist](c.Client).List(c.ctx, "")
		gateway, errs[3] = c.Gateway(c.ctx)
		engines, errs[4] = c.Engines(c.ctx, api.EngineFilter{})
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
		all := capacityOf(cfg, gateway.Clusters, engines)
		return c.show(all, func() error {
			err := list(c, all.Pools, "POOL CLUSTER ENGINES MAX DRIVER WORST_CASE NOTE", func(d demand) []any {
				return []any{d.Name, d.Cluster, d.Engines, d.MaxEngines, gibibytes(d.DriverBytes), gibibytes(d.WorstBytes), d.Note}
			})
			_, _ = fmt.Fprintln(c.out)
			return errors.Join(err, list(c, all.Queues, "QUEUE CLUSTER ENGINES MAX WORST_CASE", func(d demand) []any {
				return []any{d.Name, d.Cluster, d.Engines, d.MaxEngines, gibibytes(d.WorstBytes)}
			}))
		})
	})
}

func gibibytes(n int64) string { return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30)) }

func capacityOf(cfg api.Config, clusters map[string]api.ClusterStatus, engines []api.Engine) capacity {
	all, queues := capacity{Pools: []demand{}, Queues: []demand{}}, map[string]*demand{}
	inPool, inQueue := map[string]int{}, map[string]int{}
	for _, e := range engines {
		inPool[e.Pool]++
		inQueue[e.Cluster+"/"+e.Queue]++
	}
	for _, pool := range cfg.EnginePools {
		d := demand{Name: pool.Name, Cluster: pool.Cluster, Engines: inPool[pool.Name], MaxEngines: *pool.MaxEngines}
		d.DriverBytes, d.Note = largestDriver(pool, cfg.ConfigAllowlists)
		d.WorstBytes = d.DriverBytes * int64(d.MaxEngines)
		all.Pools = append(all.Pools, d)
		for _, name := range queuesOf(pool.Name, clusters[pool.Cluster].DefaultQueue, cfg.QueueMappings) {
			key := pool.Cluster + "/" + name
			q := cmp.Or(queues[key], &demand{Name: name, Cluster: pool.Cluster, Engines: inQueue[key]})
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
	most := func(key, own string) int64 {
		size, _ := units.ParseSizeIn(own, mebibyte) // 0 if there is none
		for _, a := range allowlists {
			some, _ := reaches(a.Match, pool.Name)
			for pattern, rule := range a.Settings {
				if !some || !glob.NewSet(pattern).Match(key) {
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
	heap := most("spark.driver.memory", pool.DriverMemory)
	factor, _ := strconv.ParseFloat(pool.SparkConf["spark.driver.memoryOverheadFactor"], 64)
	own := pool.SparkConf["spark.driver.memoryOverhead"]
	overhead := most("spark.driver.memoryOverhead", own)
	if own == "" {
		overhead = max(overhead, leastOverhead, int64(float64(heap)*cmp.Or(factor, overheadFactor)))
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
		size, _ := units.ParseSizeIn(value, mebibyte)
		most = max(most, size)
	}
	return most
}
