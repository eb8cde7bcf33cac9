package local

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func TestRestarts(t *testing.T) {
	g := startOwnEngines(t, stack.Options{Config: "engines: {lease: 12s}"}, api.EnginePool{Name: "pool"})
	requireSales := func(t *testing.T, user string) {
		t.Helper()
		require.Equal(t, [][]any{{"north", int64(7)}}, stack.Query(t, g.Session(t, user, map[string]string{"use:database": "shop"}), "SELECT * FROM sales"))
	}
	alice := g.Session(t, "alice", nil)
	stack.Query(t, alice, "CREATE DATABASE shop")
	stack.Query(t, alice, "CREATE TABLE shop.sales AS SELECT 'north' AS region, 7 AS amount")
	requireSales(t, "bob")
	require.NotEqual(t, g.engineOf(t, "alice").ID, g.engineOf(t, "bob").ID)
	require.NoError(t, g.API.StopEngine(t.Context(), g.engineOf(t, "alice").ID))

	t.Run("the metastore comes back after a crash", func(t *testing.T) {
		require.NoError(t, syscall.Kill(g.pid(t, "metastore"), syscall.SIGKILL))
		requireSales(t, "bob")
	})

	t.Run("after kill -9 a running engine is adopted and a starting one reaped", func(t *testing.T) {
		running := g.engineOf(t, "bob")
		g.Session(t, "carol", nil)
		starting := g.engineOf(t, "carol")
		require.Eventually(t, func() bool { return g.pid(t, starting.ID) != 0 }, patience, 50*time.Millisecond)
		g.Kill()
		require.NoError(t, g.Restart(t.Context()))
		requireSales(t, "bob")
		assert.Equal(t, running.ID, g.engineOf(t, "bob").ID)
		g.requireStopped(t, starting.ID, "went away")
	})

	t.Run("SIGTERM lets a query complete", func(t *testing.T) {
		var seq sequence
		op := start(t, g.Session(t, "bob", nil), "SELECT id FROM range(5000000)")
		seq.begin(t, op)
		require.NoError(t, g.Signal(syscall.SIGTERM))
		require.NoError(t, op.Each(t.Context(), seq.visit))
		assert.Equal(t, sequence{next: 5000000}, seq)
		require.NoError(t, g.Wait())
		left, err := g.Processes()
		require.NoError(t, err)
		assert.Empty(t, left)
	})

	t.Run("tables outlive the gateway and all engines", func(t *testing.T) {
		require.NoError(t, g.Restart(t.Context()))
		requireSales(t, "dave")
	})

	t.Run("later engines start from an archive of classes", func(t *testing.T) {
		require.Eventually(t, func() bool {
			archives, _ := filepath.Glob(filepath.Join(g.DataDir, "lib", "*.jsa"))
			return len(archives) == 1
		}, 2*patience, 200*time.Millisecond)
		require.NoError(t, g.API.StopEngine(t.Context(), g.engineOf(t, "dave").ID))
		// With this option a JVM exits rather than ignore an archive that does not fit.
		strict := api.EnginePool{Name: "pool", SparkConf: map[string]string{"spark.driver.extraJavaOptions": "-Xshare:on"}}
		require.NoError(t, g.Apply(t.Context(), strict))
		requireSales(t, "dave")
	})

	t.Run("with no gateway an engine stops at the end of its lease", func(t *testing.T) {
		e := g.engineOf(t, "dave")
		g.Kill()
		g.requireGone(t, e.ID)
		g.requireGone(t, "metastore")
		require.NoError(t, g.Restart(t.Context()))
		g.requireStopped(t, e.ID, "no gateway renewed the lease")
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.NoDirExists(c, filepath.Join(g.DataDir, "engines", e.ID))
		}, patience, 100*time.Millisecond)
	})
}
