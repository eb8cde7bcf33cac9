package api

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// Config is everything that Terraform manages on one gateway.
type Config struct {
	EnginePools        []EnginePool
	SharePolicies      []SharePolicy
	QueueMappings      []QueueMapping
	ConfigAllowlists   []ConfigAllowlist
	ImpersonationRules []ImpersonationRule
	Catalogs           []Catalog
	KafkaClusters      []KafkaCluster
}

// Host is what the server's own file declares for resources to refer to.
type Host struct {
	Clusters map[string]Cluster
	Runtimes map[string]string // name to Spark version; "default" always exists
	// CheckJars, if set, reports jars that the host lacks, or that do not fit a runtime.
	CheckJars func(runtime string, patterns []string) error
	// KeytabMarks are those of the gateway's own keytabs.
	KeytabMarks []string
}

// The types of cluster.
const (
	ClusterLocal = "local" // engines run on the gateway's host
	ClusterYARN  = "yarn"
)

// Cluster is a place where engines run.
type Cluster struct {
	Type         string
	DefaultQueue string
	FixesUser    bool     // an engine's user and queue are fixed at launch
	RunAsUsers   []string // patterns for those that a share policy may name in run_as
	Paths        []string // host directories that pools may name
	Secrets      []string // files and directories that no pool may name, even within Paths
}

// Check reports the problems that show only beside the other resources and the host. It does not
// repeat those of Validate. A problem belongs to the resource that holds the reference, so after a
// deletion the errors name the referrers.
func (cfg Config) Check(host Host) Problems {
	return cfg.check(host, func(EnginePool) bool { return true })
}

// CheckAfter is Check less the settings of pools that a change to one resource cannot have touched,
// which are most of its cost.
func (cfg Config) CheckAfter(changed Ref, host Host) Problems {
	return cfg.check(host, func(p EnginePool) bool {
		return p.Ref() == changed || slices.Contains(p.Attached(), changed)
	})
}

var defaultCluster = WithDefaults(EnginePool{}).Cluster

func (cfg Config) check(host Host, touched func(EnginePool) bool) Problems {
	found := new(Problems)
	pools := make(map[string]bool, len(cfg.EnginePools))
	clusters := make(map[string]Cluster, len(cfg.EnginePools)) // by pool
	for _, pool := range cfg.EnginePools {
		clusters[pool.Name] = host.Clusters[cmp.Or(pool.Cluster, defaultCluster)]
		pools[pool.Name] = true
		if touched(pool) {
			*found = append(append(*found, pool.Check(host)...), cfg.CheckAttached(pool, host)...)
		}
		if pool.SpareEngines != nil && *pool.SpareEngines > 0 {
			checker{found: found, resource: pool.Ref()}.at("spare_engines").spares(WithDefaults(pool), clusters[pool.Name], cfg)
		}
	}
	exists := func(c checker, pool string) {
		if pool != "" && !pools[pool] {
			c.errorf("%s does not exist", Ref{KindEnginePool, pool})
		}
	}
	matched := func(r Ref, m *Match) {
		if m != nil {
			checker{found: found, resource: r}.at("match", "pools").each(m.Pools, exists)
		}
	}
	for _, p := range cfg.SharePolicies {
		c := checker{found: found, resource: p.Ref()}
		exists(c.at("pool"), p.Pool)
		exists(c.at("fallback_pool"), p.FallbackPool)
		c.at("fallback_pool").guardedFallback(p, cfg.EnginePools)
		c.at("run_as").runAs(p, clusters[p.Pool])
		c.at("run_as").runAs(p, clusters[p.FallbackPool])
	}
	for _, m := range cfg.QueueMappings {
		matched(m.Ref(), m.Match)
	}
	for _, a := range cfg.ConfigAllowlists {
		matched(a.Ref(), a.Match)
		checker{found: found, resource: a.Ref()}.at("settings").fixedFiles(a, host)
	}
	return *found
}

// Check reports where the pool asks for something that the host does not offer.
func (p EnginePool) Check(host Host) Problems {
	p = WithDefaults(p)
	c := checker{found: new(Problems), resource: p.Ref()}
	if _, ok := host.Runtimes[p.Runtime]; !ok {
		c.at("runtime").errorf("the server's file declares no runtime %q, only %s", p.Runtime, keyList(host.Runtimes))
	}
	if cluster, ok := host.Clusters[p.Cluster]; ok {
		c.hostFiles(p, cluster)
		c.podRuntime(p, cluster)
		c.at("authorization").authorizationOn(p.Authorization, cluster)
	} else {
		c.at("cluster").errorf("the server's file declares no cluster %q, only %s", p.Cluster, keyList(host.Clusters))
	}
	return c.done()
}

func keyList[V any](m map[string]V) string {
	return strings.Join(slices.Sorted(maps.Keys(m)), ", ")
}
