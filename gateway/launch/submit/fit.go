package submit

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// What a jar was built for shows in the name that Maven gives it.
var (
	scalaSuffix = regexp.MustCompile(`_(2\.1\d)-`)
	// Iceberg, Delta since 4.1 and Hudi, and then Spark's own modules.
	sparkLine = regexp.MustCompile(`spark[a-z-]*[-_]?(\d\.\d+)(?:-bundle)?_2\.1\d-|` +
		`^spark-(?:sql-kafka-0-10|token-provider-kafka-0-10|avro|protobuf|hadoop-cloud)_2\.1\d-(\d\.\d+)\.`)
	earlyDelta = regexp.MustCompile(`^delta-(?:spark|core)_2\.1\d-([0-3]|4\.0)\.`)
	hadoopJar  = regexp.MustCompile(`^hadoop-(?:client-api|aws|azure)-(\d+\.\d+\.\d+)`)
)

// Fit reports the jars that were built for another Spark, Scala or Hadoop than the runtime's. They
// would fail at some later query, with a missing method.
func Fit(jars []string, r spark.Runtime) error {
	var scala, hadoop string
	own, _ := os.ReadDir(filepath.Join(r.SparkHome, "jars"))
	for _, jar := range own {
		if strings.HasPrefix(jar.Name(), "spark-core_") {
			scala = group(scalaSuffix, jar.Name())
		}
		hadoop = cmp.Or(hadoop, group(hadoopJar, jar.Name()))
	}
	var misfits []error
	for _, jar := range jars {
		name := filepath.Base(jar)
		var built []string
		if line := cmp.Or(group(sparkLine, name), group(earlyDelta, name)); line != "" && !strings.HasPrefix(r.Version, line+".") {
			if len(line) == 1 {
				line = "3" // as is every Delta before 4
			}
			built = append(built, "Spark "+line)
		}
		if version := group(scalaSuffix, name); version != "" && version != scala {
			built = append(built, "Scala "+version)
		}
		if version := group(hadoopJar, name); version != "" && hadoop != "" && version != hadoop {
			built = append(built, "Hadoop "+version)
		}
		if built != nil {
			misfits = append(misfits, fmt.Errorf("%s is built for %s, and the engines run Spark %s with Scala %s and Hadoop %s",
				jar, strings.Join(built, " and "), r.Version, scala, cmp.Or(hadoop, "from the cluster")))
		}
	}
	return errors.Join(misfits...)
}

// group returns what the one group that matched has caught.
func group(pattern *regexp.Regexp, name string) string {
	if m := pattern.FindStringSubmatch(name); m != nil {
		return cmp.Or(m[1:]...)
	}
	return ""
}
