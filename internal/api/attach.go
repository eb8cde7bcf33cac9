package api

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

// Attached lists the resources that are part of the pool's launch settings.
func (p EnginePool) Attached() []Ref {
	var refs []Ref
	for _, name := range p.Catalogs {
		refs = append(refs, Ref{KindCatalog, name})
	}
	for _, name := range p.KafkaClusters {
		refs = append(refs, Ref{KindKafkaCluster, name})
	}
	return refs
}

// CatalogsOf returns those of the pool's catalogs that exist, by name.
func (cfg Config) CatalogsOf(p EnginePool) []Catalog { return named(cfg.Catalogs, p.Catalogs) }

// KafkaClustersOf returns those of the pool's Kafka clusters that exist, by name.
func (cfg Config) KafkaClustersOf(p EnginePool) []KafkaCluster {
	return named(cfg.KafkaClusters, p.KafkaClusters)
}

// named sorts, so that reordering a pool's list replaces no engine.
func named[R Resource](all []R, names []string) []R {
	var found []R
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if i := slices.IndexFunc(all, func(r R) bool { return r.Ref().Name == name }); i >= 0 {
			found = append(found, all[i])
		}
	}
	return found
}

func (c checker) attachments(p EnginePool) {
	c.at("catalogs").each(p.Catalogs, checker.name)
	c.at("kafka_clusters").each(p.KafkaClusters, checker.name)
	if p.DefaultCatalog != "" && !slices.Contains(p.Catalogs, p.DefaultCatalog) {
		c.at("default_catalog").errorf("%q is not among the pool's catalogs; give the resource's name, not its sql_name", p.DefaultCatalog)
	}
	if _, set := p.Conf()[DefaultCatalogKey]; set && p.DefaultCatalog != "" {
		c.at("default_catalog").errorf("%s in the pool's settings sets the same thing", DefaultCatalogKey)
	}
}

// DefaultCatalogKey is the Spark setting behind a pool's default_catalog.
const DefaultCatalogKey = "spark.sql.defaultCatalog"

// CheckAttached reports where what a pool attaches is missing, or does not fit the pool, its cluster or each other.
func (cfg Config) CheckAttached(p EnginePool, host Host) Problems {
	c := checker{found: new(Problems), resource: p.Ref()}
	cluster := host.Clusters[WithDefaults(p).Cluster]
	c.at("kafka_clusters").each(p.KafkaClusters, func(c checker, name string) {
		if named(cfg.KafkaClusters, []string{name}) == nil {
			c.errorf("%s does not exist", Ref{KindKafkaCluster, name})
		}
	})
	c.at("catalogs").each(p.Catalogs, func(c checker, name string) {
		if named(cfg.Catalogs, []string{name}) == nil {
			c.errorf("%s does not exist", Ref{KindCatalog, name})
		}
	})
	c.kafkaClusters(cfg, p, host)
	catalogs := cfg.CatalogsOf(p)
	for i, cat := range catalogs {
		c := c.at("catalogs", strconv.Itoa(slices.Index(p.Catalogs, cat.Name)))
		if err := cat.Validate().Err(); err != nil {
			c.check(err)
			break
		}
		c.catalogOn(cat, cluster)
		c.catalogBeside(cat, catalogs[:i], p)
	}
	return c.done()
}

func (c checker) catalogOn(cat Catalog, cluster Cluster) {
	if cat.Is(CatalogLocal) && cluster.Type != ClusterLocal {
		c.errorf("%s is the gateway's own metastore, which only engines on its host can reach", cat.Ref())
	}
	if err := cluster.checkJars(cat.Jars); err != nil {
		c.errorf("%s: %v", cat.Ref(), err)
	}
	// A metastore or a REST catalog resolves a bare path by itself.
	dir, onHost := strings.CutPrefix(cat.Warehouse, "file:")
	onHost = onHost || strings.HasPrefix(dir, "/") && cat.Metastore == nil && cat.REST == nil
	if onHost && cluster.Type == ClusterLocal && !slices.ContainsFunc(cluster.Paths, func(allowed string) bool { return within(dir, allowed) }) {
		c.errorf("%s: engines cannot reach the warehouse %s; add it to the cluster's writable_paths in the server's file", cat.Ref(), cat.Warehouse)
	}
	conf := cat.Conf().Conf
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		if err := cluster.CheckSetting(key, conf[key]); err != nil {
			c.errorf("%s: %v", cat.Ref(), err)
		}
	}
}

func (c checker) catalogBeside(cat Catalog, others []Catalog, p EnginePool) {
	own := cat.Conf()
	p.eachSetting(c, func(_ checker, key, _ string, _ bool) {
		key = sparkconf.Canonical(key)
		_, plain := own.Conf[key]
		if _, secret := own.Secrets[key]; plain || secret {
			c.errorf("%s sets %s, so the pool's settings must not", cat.Ref(), key)
		}
	})
	for _, other := range others {
		if other.NameInSQL() == cat.NameInSQL() {
			c.errorf("%s and %s are both %s in SQL, and an engine has only one catalog of each name", other.Ref(), cat.Ref(), cat.NameInSQL())
			continue
		}
		theirs := other.Conf().Conf
		for _, bucket := range cat.Buckets() {
			if slices.Contains(other.Buckets(), bucket) && !maps.Equal(bucketConf(own.Conf, bucket), bucketConf(theirs, bucket)) {
				c.errorf("%s and %s reach the bucket %q in different ways, and an engine has one endpoint and key for each bucket", other.Ref(), cat.Ref(), bucket)
			}
		}
	}
}

func bucketConf(conf map[string]string, bucket string) map[string]string {
	conf = maps.Clone(conf)
	maps.DeleteFunc(conf, func(key, _ string) bool { return !strings.HasPrefix(key, bucketPrefix+bucket+".") })
	return conf
}
