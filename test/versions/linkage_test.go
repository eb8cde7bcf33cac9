// Package versions_test runs the ends of the ranges that internal/versions states, and what lies
// just outside them. test/terraform runs the supported Terraforms.
package versions_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark/agent"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

func get(t *testing.T, tool tools.Tool) string {
	dir, err := tool.Get(t.Context())
	require.NoError(t, err)
	return dir
}

// The agent is compiled against one Spark's internals, and the JVM finds a member missing from
// another only when that line runs. A method that no longer overrides is never found at all.
func TestTheAgentLinksAgainstEachSpark(t *testing.T) {
	jar, err := agent.Install(t.TempDir())
	require.NoError(t, err)
	link := func(spark tools.Tool) []string {
		cmd := exec.CommandContext(t.Context(), filepath.Join(get(t, tools.JDK), "bin", "java"), "-XX:TieredStopAtLevel=1",
			"-cp", jar+string(os.PathListSeparator)+filepath.Join(get(t, spark), "jars", "*"), "testdata/Linkage.java", jar)
		cmd.Stderr = t.Output()
		out, err := cmd.Output()
		require.NoError(t, err)
		return strings.Split(strings.TrimSpace(string(out)), "\n")
	}
	compiled := link(tools.Spark)
	for _, line := range compiled {
		require.Regexp(t, "^overrides ", line)
	}
	for end, spark := range map[string]tools.Tool{"the oldest Spark": tools.OldestSpark, "the newest Spark": tools.NewestSpark} {
		linked := link(spark)
		for _, line := range linked {
			assert.Regexp(t, "^overrides ", line, "%s: bridge the call in Compat.java", end)
		}
		for _, line := range compiled {
			assert.True(t, slices.Contains(linked, line), "%s: no longer %s", end, line)
		}
	}
}
