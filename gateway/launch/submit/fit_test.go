package submit

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

func TestAJarThatDoesNotFitIsNamedWithBothVersions(t *testing.T) {
	runtime := spark.Runtime{SparkHome: t.TempDir(), Version: "4.1.2"}
	require.NoError(t, WriteFiles(filepath.Join(runtime.SparkHome, "jars"), map[string][]byte{"spark-core_2.13-4.1.2.jar": nil, "hadoop-client-api-3.4.2.jar": nil}))
	require.NoError(t, Fit([]string{
		"iceberg-spark-runtime-4.1_2.13-1.11.0.jar", "delta-spark_4.1_2.13-4.2.0.jar", "delta-spark_2.13-4.1.0.jar", "delta-storage-3.3.0.jar",
		"spark-sql-kafka-0-10_2.13-4.1.0.jar", "spark-excel_2.13-3.5.1_0.20.4.jar", "hadoop-aws-3.4.2.jar", "postgresql-42.7.13.jar", "/spark-3.5_2.12-x/a.jar",
	}, runtime))
	for jar, built := range map[string]string{
		"iceberg-spark-runtime-3.5_2.12-1.11.0.jar": "Spark 3.5 and Scala 2.12",
		"iceberg-spark-runtime-4.0_2.13-1.11.0.jar": "Spark 4.0",
		"hudi-spark3.5-bundle_2.13-1.0.2.jar":       "Spark 3.5",
		"delta-spark_4.0_2.13-4.1.0.jar":            "Spark 4.0",
		"delta-spark_2.13-4.0.1.jar":                "Spark 4.0",
		"delta-core_2.13-2.4.0.jar":                 "Spark 3",
		"spark-sql-kafka-0-10_2.13-3.5.1.jar":       "Spark 3.5",
		"plugin_2.12-1.0.jar":                       "Scala 2.12",
		"hadoop-aws-3.3.4.jar":                      "Hadoop 3.3.4",
	} {
		assert.EqualError(t, Fit([]string{jar}, runtime), jar+" is built for "+built+", and the engines run Spark 4.1.2 with Scala 2.13 and Hadoop 3.4.2")
	}
}

func TestAJarWhoseDownloadBrokeOffIsRefused(t *testing.T) {
	jar := filepath.Join(t.TempDir(), "a.jar")
	require.NoError(t, os.WriteFile(jar, append([]byte("PK\x03\x04"), make([]byte, 1<<17)...), 0o600))
	_, err := Jars([]string{jar}, nil)
	assert.ErrorContains(t, err, "not a whole zip file")
}
