package sparkconf

import (
	"slices"
	"strings"
	"unicode"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
)

func folded(patterns string) glob.Set {
	return glob.NewSet(strings.Fields(strings.ToLower(patterns))...)
}

var reserved = folded(`spark.master spark.remote spark.api.mode spark.submit.deployMode spark.app.name spark.kitsune.*
	spark.authenticate* spark.ui.enabled spark.driver.host spark.driver.bindAddress spark.connect.*
	spark.sql.variable.substitute spark.scheduler.mode spark.scheduler.pool spark.local.dir`)

// Reserved reports whether the gateway sets a canonical key itself, so that nobody else may.
func Reserved(key string) bool { return reserved.Match(strings.ToLower(key)) }

var closedToClients = folded(`spark.sql.execution.arrow.* spark.sql.legacy.setCommandRejectsSparkCoreConfs
	spark.sql.filesourceTableRelationCacheSize spark.sql.hive.filesourcePartitionFileCacheSize kyuubi.* kitsune.*`)

// ClosedToClients reports whether no allowlist can grant a canonical key: results or identities
// would be wrong if a client changed it.
func ClosedToClients(key string) bool {
	return Reserved(key) || closedToClients.Match(strings.ToLower(key))
}

var (
	sensitiveNamespaces = wordSet(`acls admin app archives authenticate checkpoint connect datasource deploy driverenv eventlog
		executorenv files hadoop history hive io jars kafka kerberos kryo kubernetes local log master metrics modify
		pyspark python r redaction remote security sparkr ssl submit ui user worker yarn`)

	// Spark and its plugins name such settings consistently, so words also catch future ones.
	sensitiveWords = wordSet(`acls agent auth authorization authz catalog class classes classpath command committer credential credentials crypto dir
		directory encryption env extension extensions factory filters host id impl implementation ivy jar jars java
		kerberos keytab layout listener listeners location manager mapper maven metastore module password path plugin
		plugins policy port principal provider providers pyspark python ranger redaction registrator repositories sasl script secret
		serde serializer signal ssl token tokens uri uris url user`)

	sensitiveKeys = folded(`spark.sql.runSQLOnFiles spark.sql.*excludedRules spark.sql.sources.default spark.sql.variable.*
		spark.sql.*RejectsSparkCoreConfs spark.sql.artifact.* spark.sql.analyzer.*
		spark.sql.udt.* spark.sql.execution.udf.* spark.sql.codegen.compiler spark.sql.experimental.*
		spark.sql.reflect.* spark.sql.restrictedMode.* spark.sql.kafka.disallowedOptions spark.sql.*hive.thriftServer.*
		spark.sql.legacy.allowUntypedScalaUDF spark.sql.streaming.* spark.sql.thriftserver.* spark.sql.test.* spark.testing*
		spark.*.resourcesFile spark.*.log.* spark.*.logs.* spark.scheduler.allocation.file spark.shuffle.service.*
		spark.shuffle.*.codec spark.storage.replication.* spark.kryoserializer.buffer.mb`)

	harmless = folded(`spark.yarn.am.memory spark.yarn.am.memoryOverhead spark.yarn.am.cores spark.yarn.tags
		spark.sql.storeAssignmentPolicy spark.sql.mapKeyDedupPolicy spark.sql.legacy.timeParserPolicy
		spark.sql.hive.convertMetastore* spark.sql.hive.metastorePartitionPruning* spark.sql.parquet.fieldId.*
		hive.exec.dynamic.partition hive.exec.dynamic.partition.mode hive.exec.max.dynamic.partitions*`)
)

// Sensitive reports whether a canonical key can load code, name files or endpoints, or change
// identity. It errs towards yes. Keys outside spark.* count, because Spark copies them into Hadoop's
// configuration, where any of them may name a class.
func Sensitive(key string) bool {
	lower := strings.ToLower(key)
	if harmless.Match(lower) {
		return false
	}
	return !strings.HasPrefix(key, "spark.") || sensitiveNamespaces[namespace(lower)] || sensitiveKeys.Match(lower) ||
		hasWord(key, sensitiveWords)
}

// hasWord looks among the words of a key, which dots, other marks and camelCase separate.
func hasWord(key string, set map[string]bool) bool {
	var spaced strings.Builder
	runes := []rune(key)
	for i, r := range runes {
		endsAcronym := i+1 < len(runes) && unicode.IsLower(runes[i+1])
		if unicode.IsUpper(r) && i > 0 && (!unicode.IsUpper(runes[i-1]) || endsAcronym) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
	}
	words := strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(words, func(word string) bool { return set[word] })
}
