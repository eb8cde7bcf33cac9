package submit

import (
	"slices"
	"strconv"
)

// Elastic returns the defaults of an engine that has executors, given its pool's settings. An idle
// one gives its executors back, and one that has none yet can already answer.
func Elastic(pool map[string]string) map[string]string {
	_, fixedSize := pool["spark.executor.instances"]
	return map[string]string{
		"spark.dynamicAllocation.enabled":             strconv.FormatBool(!fixedSize),
		"spark.dynamicAllocation.initialExecutors":    "1",
		"spark.scheduler.minRegisteredResourcesRatio": "0",
	}
}

// NamesMetastore reports whether settings say where a Hive Metastore is.
func NamesMetastore(conf map[string]string) bool {
	return slices.ContainsFunc([]string{
		"spark.hadoop.hive.metastore.uris", "spark.hive.metastore.uris", "spark.hadoop.javax.jdo.option.ConnectionURL",
	}, func(key string) bool { return conf[key] != "" })
}
