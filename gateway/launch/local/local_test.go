package local

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
)

func TestAReadableDirectoryNeverGrantsTheSecretsInIt(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	at := func(path string) string { return filepath.Join(root, path) }
	for _, dir := range []string{"srv/data/engines/a", "srv/tables", "srv/etc", "elsewhere"} {
		require.NoError(t, os.MkdirAll(at(dir), 0o700))
	}
	for _, file := range []string{"srv/etc/keytab", "srv/etc/site.xml"} {
		require.NoError(t, os.WriteFile(at(file), nil, 0o600))
	}
	require.NoError(t, os.Symlink(at("elsewhere"), at("srv/planted")))
	require.NoError(t, os.Symlink(at("srv/etc/keytab"), at("keytab-link")))

	got := withoutSecrets([]string{at("srv"), at("srv/data/engines"), at("missing")}, []string{at("srv/data"), at("keytab-link")}, at("srv/data/engines/a"))
	assert.ElementsMatch(t, []string{at("srv/data/engines/a"), at("srv/tables"), at("srv/etc/site.xml")}, got)
}

func TestAProcessIsKnownByItsLockAndNotItsID(t *testing.T) {
	dir := t.TempDir()
	p, exited := process(filepath.Join(dir, "run")), make(chan struct{})
	require.NoError(t, p.start(exec.CommandContext(t.Context(), "sleep", "60"), filepath.Join(dir, "log"), func() { close(exited) }))
	alive, err := p.alive()
	require.NoError(t, err)
	require.True(t, alive)
	require.NoError(t, p.kill(t.Context()))
	<-exited

	// The file still holds the id, which another process may have by now.
	alive, err = p.alive()
	require.NoError(t, err)
	require.False(t, alive)
}

func TestAPoolsCollectorIsTheOnlyOne(t *testing.T) {
	l := &Launcher{}
	for options, ours := range map[string]bool{
		"": true, "-Xss4m -XX:+UseGCOverheadLimit": true, "-Xss4m -XX:+UseG1GC": false, "-XX:+UseZGC": false, "-XX:G1HeapRegionSize=32m": false,
	} {
		var spec engine.Spec
		spec.Conf = map[string]string{"spark.driver.extraJavaOptions": options, "spark.sql.catalogImplementation": "in-memory"}
		assert.Equal(t, ours, strings.Contains(l.settings(spec, t.TempDir())["spark.driver.extraJavaOptions"], "UseParallelGC"), options)
	}
}
