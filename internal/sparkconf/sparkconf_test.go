package sparkconf_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

func TestCanonical(t *testing.T) {
	for written, want := range map[string]string{
		"executor.memory":              "spark.executor.memory",
		"sql.shuffle.partitions":       "spark.sql.shuffle.partitions",
		"mapred.reduce.tasks":          "spark.sql.shuffle.partitions",
		"mapreduce.job.queuename":      "spark.yarn.queue",
		"yarn.keytab":                  "spark.kerberos.keytab",
		"spark.yarn.principal":         "spark.kerberos.principal",
		"hadoop.fs.defaultFS":          "spark.hadoop.fs.defaultFS",
		"hive.exec.dynamic.partition":  "hive.exec.dynamic.partition",
		"fs.s3a.impl":                  "fs.s3a.impl",
		"spark.sql.shuffle.partitions": "spark.sql.shuffle.partitions",
	} {
		assert.Equal(t, want, sparkconf.Canonical(written))
		assert.Equal(t, want, sparkconf.Canonical(want))
	}
}

func TestAtLaunch(t *testing.T) {
	for key := range strings.FieldsSeq(`spark.executor.memory spark.default.parallelism spark.hadoop.fs.defaultFS spark.jars
		spark.sql.warehouse.dir spark.sql.extensions spark.sql.hive.metastore.version spark.sql.subquery.maxThreadThreshold`) {
		assert.True(t, sparkconf.AtLaunch(key), key)
	}
	for key := range strings.FieldsSeq(`spark.sql.shuffle.partitions spark.sql.hive.metastorePartitionPruning spark.sql.catalog.lake
		spark.wap.branch hive.exec.dynamic.partition`) {
		assert.False(t, sparkconf.AtLaunch(key), key)
	}
}

func TestSensitive(t *testing.T) {
	for key := range strings.FieldsSeq(`spark.master spark.remote spark.submit.pyFiles spark.kerberos.keytab spark.files spark.jars.packages
		spark.archives spark.yarn.dist.jars spark.yarn.appMasterEnv.X spark.executorEnv.LD_PRELOAD spark.driver.extraJavaOptions
		spark.executor.defaultJavaOptions spark.driver.extraClassPath spark.executor.extraLibraryPath spark.executor.userClassPathFirst
		spark.plugins spark.extraListeners spark.sql.queryExecutionListeners spark.sql.extensions spark.serializer spark.kryo.registrator
		spark.sql.catalog.lake spark.sql.CATALOG.lake spark.sql.defaultCatalog spark.sql.parquet.output.committer.class
		spark.sql.sources.commitProtocolClass spark.sql.sources.outputCommitterClass spark.sql.sources.default spark.sql.cache.serializer
		spark.sql.hive.metastore.jars spark.sql.extendedExplainProviders spark.sql.adaptive.customCostEvaluatorClass
		spark.sql.maven.additionalRemoteRepositories spark.sql.execution.pyspark.python spark.sql.warehouse.dir
		spark.sql.variable.substitute spark.sql.runSQLOnFiles spark.sql.optimizer.excludedRules spark.sql.adaptive.optimizer.excludedRules
		spark.sql.analyzer.singlePassResolver.enabled spark.sql.artifact.isolation.enabled spark.sql.redaction.string.regex
		spark.sql.legacy.setCommandRejectsSparkCoreConfs spark.connect.grpc.binding.port spark.kubernetes.container.image
		spark.hadoop.fs.s3a.impl spark.hive.metastore.uris spark.kafka.clusters.a.auth.bootstrap.servers spark.ui.filters
		spark.eventLog.dir spark.redaction.regex spark.shuffle.manager spark.io.compression.codec spark.metrics.conf
		spark.executor.resource.gpu.discoveryScript spark.resources.discoveryPlugin spark.python.daemon.module
		spark.sql.udt.allowCreatingUDTFromString spark.sql.execution.udf.unified.execution.enabled spark.sql.codegen.compiler
		spark.sql.experimental.optimizer.pyTranspilers
		spark.delta.logStore.class spark.vendor.serverURL spark.vendor.JDBCDriverClass spark.datasource.jdbc.driver
		hive.metastore.uris fs.defaultFS parquet.read.support.class mapreduce.job.anything SPARK.sql.shuffle.partitions`) {
		assert.True(t, sparkconf.Sensitive(key), key)
	}
	for key := range strings.FieldsSeq(`spark.sql.shuffle.partitions spark.sql.session.timeZone spark.sql.files.maxPartitionBytes
		spark.sql.scripting.enabled spark.sql.parquet.compression.codec spark.sql.storeAssignmentPolicy spark.executor.memory
		spark.dynamicAllocation.maxExecutors spark.speculation spark.yarn.am.memory spark.myteam.flag hive.exec.dynamic.partition.mode`) {
		assert.False(t, sparkconf.Sensitive(key), key)
	}
}

// A pool may set these to restrict its users, so no pattern may let a client launch an engine without them.
func TestNewerSparksRestrictionsAreStaticAndSensitive(t *testing.T) {
	for key := range strings.FieldsSeq(`spark.sql.reflect.allowList spark.sql.restrictedMode.enabled spark.sql.kafka.disallowedOptions
		spark.sql.avro.schemaUrlAllowedSchemes spark.sql.artifact.copyFromLocalToFs.allowDestLocal
		spark.sql.hive.thriftServer.http.sniHostCheckEnabled spark.sql.legacy.hive.thriftServer.allowSettingSystemProperties`) {
		assert.True(t, sparkconf.AtLaunch(key), key)
		assert.True(t, sparkconf.Sensitive(key), key)
	}
}

func TestRangeReadsValuesAsSparkWould(t *testing.T) {
	for _, c := range []struct{ key, min, max, value, want, refusal string }{
		{key: "spark.sql.shuffle.partitions", min: "1", max: "2000", value: "2000", want: "2000"},
		{key: "spark.sql.shuffle.partitions", min: "1", max: "2000", value: "2001", refusal: "above the maximum of 2000"},
		{key: "spark.sql.shuffle.partitions", min: "1", value: "-1", refusal: "below the minimum of 1"},
		{key: "spark.sql.shuffle.partitions", max: "2000", value: "1k", refusal: "not a number"},
		{key: "spark.memory.fraction", min: "0.1", max: "0.8", value: "NaN", refusal: "not a number"},
		{key: "spark.memory.fraction", min: "0.1", max: "0.8", value: "0.75", want: "0.75"},
		{key: "spark.executor.memory", max: "16g", value: "16384", want: "16384"},
		{key: "spark.executor.memory", max: "16g", value: "17000", refusal: "above the maximum"},
		{key: "spark.executor.memory", max: "16384", value: "1.5GiB", want: "1536m"},
		{key: "spark.sql.autoBroadcastJoinThreshold", max: "104857600", value: "10MB", want: "10MB"},
		{key: "spark.sql.autoBroadcastJoinThreshold", max: "100m", value: "-1", want: "-1"},
		{key: "spark.sql.maxBroadcastTableSize", max: "100m", value: "1000", want: "1000"},
		{key: "spark.vendor.buffer", max: "100m", value: "1000", refusal: "needs a unit"},
		{key: "spark.sql.broadcastTimeout", max: "10m", value: "601", refusal: "above the maximum"},
		{key: "spark.sql.broadcastTimeout", max: "10m", value: "PT5M", want: "300000ms"},
		{key: "spark.locality.wait", max: "1m", value: "30s", want: "30s"},
		{key: "spark.locality.wait", max: "1m", value: "1k", refusal: "not a duration"},
		{key: "spark.vendor.pause", min: "1s", max: "1m", value: "2min", refusal: "above the maximum"},
	} {
		got, err := sparkconf.Range{Min: c.min, Max: c.max}.Admit(c.key, c.value)
		if c.refusal != "" {
			assert.ErrorContains(t, err, c.refusal, "%+v", c)
		} else if assert.NoError(t, err, "%+v", c) {
			assert.Equal(t, c.want, got, "%+v", c)
		}
	}
}
