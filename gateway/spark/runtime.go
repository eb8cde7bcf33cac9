package spark

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/versions"
)

var (
	coreJar     = regexp.MustCompile(`^spark-core_[\d.]+-(.+)\.jar$`)
	javaVersion = regexp.MustCompile(`(?m)^JAVA_VERSION="(.+)"`)
)

// Runtime is a Spark installation on the gateway's host, and the Java that runs it.
type Runtime struct {
	SparkHome string `yaml:"spark_home"`
	JavaHome  string `yaml:"java_home"` // by default JAVA_HOME, or the java on PATH
	Version   string `yaml:"-"`
}

// Inspect checks the installation, and returns it with real paths and its version.
func (r Runtime) Inspect() (Runtime, error) {
	if r.SparkHome == "" {
		return r, fmt.Errorf("no Spark is set up: set SPARK_HOME to an installation of %s, or name one under runtimes in the "+
			"server's file; `pip install '%s'` gives one, as does `make -s env` in Kitsune's source", versions.Spark, versions.PySpark)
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
	if !versions.SupportsSpark(r.Version) {
		return r, fmt.Errorf("%s holds Spark %s, and this version of Kitsune runs %s", r.SparkHome, r.Version, versions.Spark)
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
		return r, fmt.Errorf("find Java for Spark; set JAVA_HOME to %s: %w", versions.Java, err)
	}
	r.JavaHome = filepath.Dir(filepath.Dir(java))
	// A version manager's shim has no such file, and is taken on trust.
	release, _ := os.ReadFile(filepath.Join(r.JavaHome, "release"))
	if m := javaVersion.FindSubmatch(release); m != nil && !versions.SupportsJava(string(m[1]), r.Version) {
		return r, fmt.Errorf("%s holds Java %s, which does not run Spark %s: set JAVA_HOME or the runtime's java_home to %s",
			r.JavaHome, m[1], r.Version, versions.Java)
	}
	return r, nil
}

func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}
