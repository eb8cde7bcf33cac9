package tools

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// The tools that the makefile uses. Those whose output is committed or gates a commit must be the
// pinned version; for the rest any supported one will do.
var (
	Java = Tool{
		Name: "java", Want: "Java 17 or 21", HomeVariable: "JAVA_HOME",
		Find: findJava("java", `17|21`), Sources: []Source{openJDK},
	}
	JDK = Tool{
		Name: "java", Want: "JDK 17", HomeVariable: "JAVA_HOME",
		Find: findJava("javac", `17`), Sources: []Source{openJDK},
	}
	Spark = Tool{
		Name: "spark", Want: "Spark 4.1 and set SPARK_HOME", HomeVariable: "SPARK_HOME", Find: findSpark,
		Sources: []Source{
			Pip("--no-deps", "pyspark==4.1.2").In("pyspark"),
			Conda("--no-deps", "pyspark=4.1.2", "python=3.12").In("lib/python3.12/site-packages/pyspark"),
		},
	}
	Terraform = Tool{
		Name: "terraform", Want: "Terraform 1.11 or later",
		Find: OnPath(`Terraform v1\.(1[1-9]|[2-9]\d)\.`, "terraform", "version"), Sources: []Source{Conda("terraform=1.15.5")},
	}
	GolangciLint = Tool{
		Name: "golangci-lint", Want: "golangci-lint 2.12.2",
		Find:    OnPath(`version v?2\.12\.2\b`, "golangci-lint", "version"),
		Sources: []Source{Conda("golangci-lint=2.12.2"), Go("github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2")},
	}
	Thrift = Tool{
		Name: "thrift", Want: "the Thrift compiler 0.22.0",
		Find: OnPath(`version 0\.22\.0\b`, "thrift", "--version"), Sources: []Source{Conda("thrift-compiler=0.22.0")},
	}
	Ruff = Tool{
		Name: "ruff", Want: "ruff 0.16.9",
		Find: OnPath(`ruff 0\.16\.9\b`, "ruff", "--version"), Sources: []Source{Pip("ruff==0.16.9"), Conda("ruff=0.16.9")},
	}
	Gotestsum = Tool{
		Name: "gotestsum", Find: OnPath(`gotestsum`, "gotestsum", "--version"), Sources: []Source{Go("gotest.tools/gotestsum@v1.13.0")},
	}

	openJDK = Conda("openjdk=17.0.18").In("lib/jvm")
)

// OnPath finds a program on PATH whose output, given args, matches a pattern.
func OnPath(pattern, program string, args ...string) func(context.Context) string {
	return func(ctx context.Context) string {
		path, err := exec.LookPath(program)
		if err != nil {
			return ""
		}
		cmd := exec.CommandContext(ctx, path, args...)
		cmd.Env = append(os.Environ(), "CHECKPOINT_DISABLE=1")
		if out, _ := cmd.CombinedOutput(); !regexp.MustCompile(pattern).Match(out) {
			return ""
		}
		return filepath.Dir(filepath.Dir(path))
	}
}

// homeOf is the installation that a program on PATH really belongs to.
func homeOf(program string) string {
	path, err := exec.LookPath(program)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return ""
	}
	return filepath.Dir(filepath.Dir(path))
}

func findJava(program, versions string) func(context.Context) string {
	release := regexp.MustCompile(`(?m)^JAVA_VERSION="(` + versions + `)\b`)
	return func(context.Context) string {
		homes := []string{os.Getenv("JAVA_HOME"), homeOf(program)}
		for _, pattern := range []string{"/usr/lib/jvm/*", "/Library/Java/JavaVirtualMachines/*/Contents/Home"} {
			found, _ := filepath.Glob(pattern)
			homes = append(homes, found...)
		}
		for _, home := range homes {
			text, _ := os.ReadFile(filepath.Join(home, "release"))
			if _, err := exec.LookPath(filepath.Join(home, "bin", program)); err == nil && release.Match(text) {
				return home
			}
		}
		return ""
	}
}

func findSpark(ctx context.Context) string {
	supported := func(home string) bool {
		jars, _ := filepath.Glob(filepath.Join(home, "jars", "spark-core_*-4.1.*.jar"))
		return home != "" && len(jars) > 0
	}
	for _, home := range []string{os.Getenv("SPARK_HOME"), homeOf("spark-submit")} {
		if supported(home) {
			home, _ = filepath.Abs(home)
			return home
		}
	}
	out, _ := exec.CommandContext(ctx, "python3", "-c", "import importlib.util as u; print(u.find_spec('pyspark').submodule_search_locations[0])").Output()
	if home := strings.TrimSpace(string(out)); supported(home) {
		return home
	}
	return ""
}
