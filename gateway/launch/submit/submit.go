// Package submit is what launchers share in running spark-submit: its properties file, its
// environment, the jars and files that go with an engine, and reading the cause of a failure from
// Java's output. It knows no cluster.
package submit

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// Program is the runtime's spark-submit.
func Program(r spark.Runtime) string { return filepath.Join(r.SparkHome, "bin", "spark-submit") }

// Environment is all that spark-submit inherits, so that none of the gateway's own reaches an
// engine. The confDir should be empty: a pool's settings are the only ones.
func Environment(r spark.Runtime, home, confDir string) []string {
	env := []string{
		"SPARK_HOME=" + r.SparkHome,
		"JAVA_HOME=" + r.JavaHome,
		"SPARK_CONF_DIR=" + confDir,
		"SPARK_SCALA_VERSION=2.13",
		"HOME=" + home,
		"PATH=/usr/local/bin:/usr/bin:/bin",
		"LANG=C.UTF-8",
	}
	if zone, ok := os.LookupEnv("TZ"); ok {
		env = append(env, "TZ="+zone)
	}
	return env
}

// LogSettings is a log4j2.properties that writes warnings in the form that Cause expects.
const LogSettings = `rootLogger.level = warn
rootLogger.appenderRef.err.ref = err
appender.err.type = Console
appender.err.name = err
appender.err.target = SYSTEM_ERR
appender.err.layout.type = PatternLayout
appender.err.layout.pattern = %d{yyyy-MM-dd HH:mm:ss} %p %c{1}: %m%n%ex
logger.functions.name = org.apache.spark.sql.catalyst.analysis.SimpleFunctionRegistry
logger.functions.level = error
logger.pools.name = org.apache.spark.scheduler.FairSchedulableBuilder
logger.pools.level = error
`

// Properties writes settings as a Java properties file. Passing them this way keeps them out of argv.
func Properties(conf map[string]string) []byte {
	var out bytes.Buffer
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		fmt.Fprintf(&out, "%s=%s\n", escape(key), escape(conf[key]))
	}
	return out.Bytes()
}

func escape(s string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(s)) {
		if unit > ' ' && unit <= '~' && !strings.ContainsRune(`\=:#!`, rune(unit)) {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}

// JavaOptions joins JVM arguments as Spark splits them again.
func JavaOptions(args ...string) string {
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(arg) + `"`
	}
	return strings.Join(quoted, " ")
}
