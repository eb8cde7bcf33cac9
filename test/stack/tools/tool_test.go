package tools

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// scripted is a source whose installer is a shell script that gets the directory as $1.
func scripted(script string) Source {
	return Source{installer: "sh", packages: []string{"thing=1"}, command: func(ctx context.Context, dir string) (*exec.Cmd, error) {
		return exec.CommandContext(ctx, "sh", "-ec", script, "sh", dir), nil
	}}
}

func TestConcurrentCallersInstallOnce(t *testing.T) {
	t.Setenv("KITSUNE_TOOLS", t.TempDir())
	tool := Tool{Name: "thing", Sources: []Source{scripted(`mkdir "$1"; echo run >> "$1.runs"; sleep 0.2; touch "$1/whole"`)}}
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			dir, err := tool.Get(t.Context())
			assert.NoError(t, err)
			assert.FileExists(t, filepath.Join(dir, "whole"))
			runs, _ := os.ReadFile(dir + ".runs")
			assert.Equal(t, "run\n", string(runs))
		})
	}
	wg.Wait()
}

func TestAnInterruptedInstallStartsAgainFromNothing(t *testing.T) {
	t.Setenv("KITSUNE_TOOLS", t.TempDir())
	_, err := Tool{Name: "thing", Sources: []Source{scripted(`mkdir "$1"; touch "$1/half"; kill -9 $$`)}}.Get(t.Context())
	require.ErrorContains(t, err, "install thing with sh")

	dir, err := Tool{Name: "thing", Sources: []Source{scripted(`mkdir "$1"; touch "$1/whole"`)}}.Get(t.Context())
	require.NoError(t, err)
	assert.FileExists(t, filepath.Join(dir, "whole"))
	assert.NoFileExists(t, filepath.Join(dir, "half"))
}

func TestWithoutAnInstallerTheErrorSaysWhatToInstall(t *testing.T) {
	t.Setenv("KITSUNE_TOOLS", t.TempDir())
	t.Setenv("PATH", t.TempDir())
	t.Setenv("SPARK_HOME", "")
	_, err := Spark.Get(t.Context())
	assert.EqualError(t, err, "spark is missing: install Spark 4.1 and set SPARK_HOME, or install pip or micromamba so that it can be fetched")
}

func TestTheMachinesSparkIsUsedOnlyIfSupported(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for version, usable := range map[string]bool{"4.1.0": true, "4.10.0": false, "3.5.1": false} {
		home := t.TempDir()
		require.NoError(t, os.Mkdir(filepath.Join(home, "jars"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, "jars", "spark-core_2.13-"+version+".jar"), nil, 0o600))
		t.Setenv("SPARK_HOME", home)
		assert.Equal(t, usable, Spark.Find(t.Context()) == home, version)
	}
}
