// Package sparkconf holds what Kitsune knows about Spark's settings: their spellings, when they take
// effect, which are dangerous and how their values read. It knows nothing of users or rules.
package sparkconf

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
)

// Keys that have a meaning of their own in Kitsune.
const (
	Queue          = "spark.yarn.queue"
	DriverMemory   = "spark.driver.memory"
	DriverCores    = "spark.driver.cores"
	ExecutorMemory = "spark.executor.memory"
	ExecutorCores  = "spark.executor.cores"
	MaxExecutors   = "spark.dynamicAllocation.maxExecutors"
)

// MaxKeyLength bounds the name of a setting or variable.
const MaxKeyLength = 256

var keyPattern = regexp.MustCompile(`^[\w/-]+(\.[\w/-]+)+$`)

// CheckKey reports whether key has the form of a setting's name.
func CheckKey(key string) error {
	if len(key) > MaxKeyLength || !keyPattern.MatchString(key) {
		return fmt.Errorf("%.80q is not the name of a setting: use up to %d letters, digits, '_', '-' and '/', in parts joined by dots", key, MaxKeyLength)
	}
	return nil
}

// coreNamespaces are the words after "spark." under which Spark reads settings once, at launch.
var coreNamespaces = wordSet(`acls admin app appStatusStore archives authenticate barrier blacklist blockManager broadcast buffer
	checkpoint cleaner connect cores decommission default deploy driver driverEnv dynamicAllocation eventLog excludeOnFailure
	executor executorEnv extraListeners files graphx hadoop history hive io jars kafka kerberos kryo kryoserializer kubernetes
	local locality log logConf master maxRemoteBlockSizeFetchToMem memory metrics modify network plugins port pyspark python
	r rdd redaction reducer remote resources rpc scheduler security serializer shuffle sparkr speculation ssl stage standalone
	storage streaming submit task ui unsafe user worker yarn api appStateStore block diskStore file hadoopRDD shutdown taskMetrics`)

// aliases are the other names under which Spark 4 accepts a setting: SparkConf's alternatives,
// ConfigBuilder.withAlternative, fallbacks to deprecated keys, and the two that SET translates.
// The two whose values Spark converts are left out; Sensitive keeps them from patterns.
var aliases = map[string]string{
	"mapred.reduce.tasks":   "spark.sql.shuffle.partitions",
	"mapreduce.job.reduces": "spark.sql.shuffle.partitions",

	// Spark would ignore these, with which Hive's users pick a queue.
	"mapred.job.queue.name":   Queue,
	"mapreduce.job.queuename": Queue,
	"tez.queue.name":          Queue,

	"spark.sql.adaptive.shuffle.targetPostShuffleInputSize":                   "spark.sql.adaptive.advisoryPartitionSizeInBytes",
	"spark.sql.execution.arrow.transformWithStateInPandas.maxRecordsPerBatch": "spark.sql.execution.arrow.transformWithStateInPySpark.maxStateRecordsPerBatch",
	"spark.sql.kafkaConsumerCache.capacity":                                   "spark.kafka.consumer.cache.capacity",
	"spark.sql.legacy.parquet.datetimeRebaseModeInRead":                       "spark.sql.parquet.datetimeRebaseModeInRead",

	"spark.executor.logs.rolling.size.maxBytes":    "spark.executor.logs.rolling.maxSize",
	"spark.files.userClassPathFirst":               "spark.executor.userClassPathFirst",
	"spark.io.compression.lz4.block.size":          "spark.io.compression.lz4.blockSize",
	"spark.io.compression.snappy.block.size":       "spark.io.compression.snappy.blockSize",
	"spark.kryoserializer.buffer.max.mb":           "spark.kryoserializer.buffer.max",
	"spark.maxRemoteBlockSizeFetchToMem":           "spark.network.maxRemoteBlockSizeFetchToMem",
	"spark.reducer.maxMbInFlight":                  "spark.reducer.maxSizeInFlight",
	"spark.reducer.maxReqSizeShuffleToMem":         "spark.network.maxRemoteBlockSizeFetchToMem",
	"spark.scheduler.listenerbus.eventqueue.size":  "spark.scheduler.listenerbus.eventqueue.capacity",
	"spark.shuffle.file.buffer.kb":                 "spark.shuffle.file.buffer",
	"spark.storage.blockManagerSlaveTimeoutMs":     "spark.storage.blockManagerHeartbeatTimeoutMs",
	"spark.streaming.minRememberDuration":          "spark.streaming.fileStream.minRememberDuration",
	"spark.unsafe.offHeap":                         "spark.memory.offHeap.enabled",
	"spark.yarn.access.hadoopFileSystems":          "spark.kerberos.access.hadoopFileSystems",
	"spark.yarn.access.namenodes":                  "spark.kerberos.access.hadoopFileSystems",
	"spark.yarn.driver.memoryOverhead":             "spark.driver.memoryOverhead",
	"spark.yarn.executor.failuresValidityInterval": "spark.executor.failuresValidityInterval",
	"spark.yarn.executor.memoryOverhead":           "spark.executor.memoryOverhead",
	"spark.yarn.jar":                               "spark.yarn.jars",
	"spark.yarn.kerberos.relogin.period":           "spark.kerberos.relogin.period",
	"spark.yarn.keytab":                            "spark.kerberos.keytab",
	"spark.yarn.max.executor.failures":             "spark.executor.maxNumFailures",
	"spark.yarn.max.worker.failures":               "spark.executor.maxNumFailures",
	"spark.yarn.principal":                         "spark.kerberos.principal",
}

// Canonical returns the name under which a setting is checked and passed on. It resolves old
// aliases and, as Kyuubi does, supplies a missing "spark.". Hive's and Hadoop's own keys keep theirs.
func Canonical(key string) string {
	if first, _, _ := strings.Cut(key, "."); first == "sql" || coreNamespaces[first] && first != "hive" {
		key = "spark." + key
	}
	if current, ok := aliases[key]; ok {
		return current
	}
	return key
}

var staticSQL = glob.NewSet(strings.Fields(`spark.sql.warehouse.dir spark.sql.catalogImplementation spark.sql.globalTempDatabase
	spark.sql.sources.schemaStringLengthThreshold spark.sql.sources.disabledJdbcConnProviderList
	spark.sql.filesourceTableRelationCacheSize spark.sql.metadataCacheTTLSeconds spark.sql.codegen.cache.maxEntries
	spark.sql.codegen.comments spark.sql.debug spark.sql.hive.thriftServer.singleSession spark.sql.hive.metastore.* spark.sql.hive.version
	spark.sql.extensions* spark.sql.cache.serializer spark.sql.queryExecutionListeners spark.sql.*.maxThreadThreshold
	spark.sql.streaming.streamingQueryListeners spark.sql.streaming.ui.* spark.sql.ui.retainedExecutions spark.sql.connect.ui.*
	spark.sql.event.truncate.length spark.sql.legacy.sessionInitWithConfigDefaults
	spark.sql.defaultUrlStreamHandlerFactory.enabled spark.sql.reflect.allowList spark.sql.restrictedMode.enabled
	spark.sql.kafka.disallowedOptions spark.sql.avro.schemaUrlAllowedSchemes spark.sql.artifact.copyFromLocalToFs.allowDestLocal
	spark.sql.hive.thriftServer.http.* spark.sql.legacy.hive.thriftServer.allowSettingSystemProperties`)...)

// AtLaunch reports whether a canonical key takes effect only when an engine starts.
func AtLaunch(key string) bool {
	return coreNamespaces[namespace(key)] || staticSQL.Match(key)
}

// namespace is the word after "spark.", and empty for other keys.
func namespace(key string) string {
	rest, ok := strings.CutPrefix(key, "spark.")
	if !ok {
		return ""
	}
	word, _, _ := strings.Cut(rest, ".")
	return word
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}
