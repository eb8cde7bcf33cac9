package api

// Presets are the built-in sets of allowlist rules, by name. Their keys change how a session's own
// statements run and nothing else; the bounds keep one session from exhausting a shared driver.
var Presets = map[string]map[string]SettingRule{
	"sql-tuning": {
		"spark.sql.shuffle.partitions":                              {Min: "1", Max: "100000"},
		"spark.sql.autoBroadcastJoinThreshold":                      {Max: "1g"},
		"spark.sql.broadcastTimeout":                                {},
		"spark.sql.join.preferSortMergeJoin":                        {},
		"spark.sql.adaptive.enabled":                                {},
		"spark.sql.adaptive.advisoryPartitionSizeInBytes":           {},
		"spark.sql.adaptive.autoBroadcastJoinThreshold":             {Max: "1g"},
		"spark.sql.adaptive.coalescePartitions.enabled":             {},
		"spark.sql.adaptive.coalescePartitions.initialPartitionNum": {Min: "1", Max: "100000"},
		"spark.sql.adaptive.coalescePartitions.minPartitionSize":    {},
		"spark.sql.adaptive.coalescePartitions.parallelismFirst":    {},
		"spark.sql.adaptive.localShuffleReader.enabled":             {},
		"spark.sql.adaptive.skewJoin.*":                             {},
		"spark.sql.cbo.*":                                           {},
		"spark.sql.optimizer.dynamicPartitionPruning.enabled":       {},
		"spark.sql.optimizer.runtime.bloomFilter.enabled":           {},
		"spark.sql.files.maxPartitionBytes":                         {Min: "1m"},
		"spark.sql.files.openCostInBytes":                           {},
		"spark.sql.files.maxRecordsPerFile":                         {},
		"spark.sql.sources.partitionOverwriteMode":                  {},
		"spark.sql.parquet.compression.codec":                       {},
		"spark.sql.parquet.mergeSchema":                             {},
		"spark.sql.orc.compression.codec":                           {},
		"spark.sql.orc.mergeSchema":                                 {},
		"spark.sql.session.timeZone":                                {},
		"spark.sql.ansi.enabled":                                    {},
		"spark.sql.storeAssignmentPolicy":                           {},
		"spark.sql.legacy.timeParserPolicy":                         {},
		"hive.exec.dynamic.partition":                               {},
		"hive.exec.dynamic.partition.mode":                          {},
	},
}
