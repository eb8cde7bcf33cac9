package versions_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/versions"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

func TestAJavaTooNewForItsSparkStopsTheStart(t *testing.T) {
	_, err := stack.Launch(t.Context(), options(t, tools.OldestSpark, tools.NewestJava))
	require.ErrorContains(t, err, "holds Java 25.")
	require.ErrorContains(t, err, "Spark 4.1.0")
	require.ErrorContains(t, err, versions.Java)
}

func TestAnOldTerraformIsToldTheRange(t *testing.T) {
	config, err := stack.TerraformConfig(t.TempDir())
	require.NoError(t, err)
	g := stack.Start(t, stack.Options{NoSpark: true})
	for _, old := range []struct{ name, program, version string }{{"terraform", "terraform", "1.10.3"}, {"opentofu", "tofu", "1.9.1"}} {
		home := get(t, tools.Tool{Name: old.name, Sources: []tools.Source{tools.Conda(old.name + "=" + old.version)}})
		dir := quickstart(t)
		run := func(command string) (string, error) {
			cmd := exec.CommandContext(t.Context(), filepath.Join(home, "bin", old.program), command, "-no-color")
			cmd.Dir, cmd.Env = dir, append(os.Environ(), "TF_CLI_CONFIG_FILE="+config, "CHECKPOINT_DISABLE=1",
				"KITSUNE_ENDPOINT="+g.Endpoint, "KITSUNE_TOKEN="+g.Token)
			out, err := cmd.CombinedOutput()
			return string(out), err
		}
		out, err := run("init")
		require.NoError(t, err, out)
		out, err = run("plan")
		require.Error(t, err, out)
		assert.Contains(t, out, versions.Terraform)
		assert.Contains(t, out, old.version)
	}
}
