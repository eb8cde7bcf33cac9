// Package agent embeds the jar that runs inside every engine, and says which Spark settings switch
// it on. The Java source is under src.
package agent

import (
	"crypto/sha256"
	_ "embed" // the jar
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/safefile"
)

//go:generate go run build.go

//go:embed agent.jar
var jar []byte

// The jar's entry points.
const (
	EngineMain    = "kitsune.agent.Agent"
	ErrandMain    = "kitsune.agent.Errand"
	MetastoreMain = "kitsune.agent.Metastore"
)

// Jar returns the jar, which the caller must not change.
func Jar() []byte { return jar }

// Install writes the jar into dir and returns its path. The name holds a hash of the content, so
// an upgrade never changes the file under a running engine.
func Install(dir string) (string, error) {
	path := filepath.Join(dir, fmt.Sprintf("kitsune-agent-%.6x.jar", sha256.Sum256(jar)))
	if _, err := os.Stat(path); err == nil {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return path, safefile.Write(path, jar)
}

// defaults are the settings that a pool may change.
var defaults = map[string]string{
	// With these caches a session that has read a table misses what others then write to it.
	"spark.sql.filesourceTableRelationCacheSize":      "0",
	"spark.sql.hive.filesourcePartitionFileCacheSize": "0",

	// As in Thrift Server. With java.sql's types, a date that the agent prints loses its sign and era.
	"spark.sql.datetime.java8API.enabled": "true",

	"spark.sql.sources.commitProtocolClass": "kitsune.agent.CommitProtocol",
	// A class loader for each session would compile every query's generated code anew.
	"spark.sql.artifact.isolation.enabled": "false",
	// The cipher stays Spark's default, CTR: with GCM, executors of 4.1.2 never hear from their driver.
	"spark.network.crypto.enabled":           "true",
	"spark.network.crypto.saslFallback":      "false",
	"spark.network.crypto.authEngineVersion": "2",

	// The UI's history costs driver memory and time for each statement, and is seldom read.
	"spark.sql.ui.explainMode":        "simple",
	"spark.sql.ui.retainedExecutions": "50",
	"spark.ui.retainedJobs":           "50",
	"spark.ui.retainedStages":         "50",
	"spark.ui.retainedTasks":          "1000",
	"spark.ui.showConsoleProgress":    "false",
}

// fixed are the settings that isolation rests on.
var fixed = map[string]string{
	"spark.authenticate":            "true",
	"spark.ui.enabled":              "false",
	"spark.ui.killEnabled":          "false", // the UI that the agent serves only shows
	"spark.ui.heapHistogramEnabled": "false",
	"spark.scheduler.mode":          "FAIR",
	"spark.sql.variable.substitute": "false", // ${env:...} would read the engine's environment
}

// joined are lists in which ours come first and a pool's follow.
var joined = []struct{ key, ours, separator string }{
	{"spark.plugins", "kitsune.agent.StreamPlugin", ","},
	{"spark.sql.extensions", "kitsune.agent.Extensions", ","},
	{"spark.driver.extraJavaOptions", "-XX:+ExitOnOutOfMemoryError -Darrow.enable_null_check_for_get=false", " "},
}

// Settings returns the Spark settings of an engine whose pool asks for conf.
func Settings(conf map[string]string) map[string]string {
	all := maps.Clone(defaults)
	maps.Copy(all, conf)
	maps.Copy(all, fixed)
	for _, list := range joined {
		Prepend(all, list.key, list.ours, list.separator)
	}
	return all
}

// Prepend puts a value first in a setting that is a list.
func Prepend(conf map[string]string, key, value, separator string) {
	conf[key] = strings.TrimSuffix(value+separator+conf[key], separator)
}
