package spark

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// supported is the Spark release line that the agent is compiled against.
const supported = "4.1"

var coreJar = regexp.MustCompile(`^spark-core_[\d.]+-(.+)\.jar$`)

// Runtime is a Spark installation on the gateway's host, and the Java that runs it.
type Runtime struct {
	SparkHome string `yaml:"spark_home"`
	JavaHome  string `yaml:"java_home"` // by default JAVA_HOME, or the java on PATH
	Version   string `yaml:"-"`
}

// Inspect checks the installation, and returns it with real paths and its version.
func (r Runtime) Inspect() (Runtime, error) {
	if r.SparkHome == "" {
		return r, fmt.Errorf("no Spark is set up: set SPARK_HOME to a Spark %s installation, or name one under runtimes in the "+
			"server's file; `pip install 'pyspark==%[1]s.*'` gives one, as does `make -s env` in Kitsune's source", supported)
	}
	home, err := realPath(r.SparkHome)
	if err != nil {
		return r, fmt.Errorf("find Spark: %w", err)
	}
	jars, _ := os.ReadDir(filepath.Join(home, "jars"))
	for _, jar := range jars {
		if m := coreJar.FindStringSubmatch(jar.Name()); m != nil {
			r.Version = m[1]
		}
	}
	if r.Version == "" {
		return r, fmt.Errorf("%s is not a Spark installation: it has no jars/spark-core_*.jar", r.SparkHome)
	}
	if !strings.HasPrefix(r.Version, supported+".") {
		return r, fmt.Errorf("%s holds Spark %s, and this version of Kitsune runs Spark %s.x", r.SparkHome, r.Version, supported)
	}
	r.SparkHome = home

	java := "java"
	if r.JavaHome != "" {
		java = filepath.Join(r.JavaHome, "bin", "java")
	}
	if java, err = exec.LookPath(java); err == nil {
		java, err = realPath(java)
	}
	if err != nil {
		return r, fmt.Errorf("find Java 17 or 21 for Spark; set JAVA_HOME: %w", err)
	}
	r.JavaHome = filepath.Dir(filepath.Dir(java))
	return r, nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
