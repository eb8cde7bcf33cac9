package stack

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// BuildJar compiles a Java source file against Spark, into a jar that has a directory to itself.
func BuildJar(t testing.TB, source string) string {
	t.Helper()
	spark, err := tools.Spark.Get(t.Context())
	require.NoError(t, err)
	classes, jar := t.TempDir(), filepath.Join(t.TempDir(), "plugin.jar")
	for _, command := range [][]string{
		{"javac", "-proc:none", "-cp", filepath.Join(spark, "jars", "*"), "-d", classes, source},
		{"jar", "--create", "--file", jar, "-C", classes, "."},
	} {
		program, err := tools.JDK.Program(t.Context(), command[0])
		require.NoError(t, err)
		out, err := exec.CommandContext(t.Context(), program, command[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	return jar
}
