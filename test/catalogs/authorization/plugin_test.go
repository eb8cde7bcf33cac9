package authorization

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const denial = "bob may not read salaries [layer: sql authorization]"

func TestAPluginDecidesForEachUserOfAServerEngine(t *testing.T) {
	jar := stack.BuildJar(t, "testdata/Gate.java")
	g := stack.Start(t, stack.Options{Config: fmt.Sprintf("clusters: {local: {readable_paths: [%q]}}", filepath.Dir(jar))})
	pool := func(name, extension string) api.EnginePool {
		return api.EnginePool{
			Name: name, LaunchTimeout: "5m", LaunchRetries: new(0), SparkConf: map[string]string{"spark.sql.catalogImplementation": "in-memory"},
			Authorization: &api.Authorization{Extension: extension, Jars: []string{jar}, Files: map[string]string{"gate.properties": "salaries=alice\nmenu=alice,bob"}},
		}
	}
	require.NoError(t, g.Apply(t.Context(),
		pool("main", "example.Gate"), pool("misspelt", "example.Gait"),
		api.SharePolicy{Name: "all", Pool: "main", ShareLevel: api.LevelServer, Priority: new(200)},
		api.SharePolicy{Name: "carol", Pool: "misspelt", Match: &api.Match{Users: []string{"carol"}}},
		api.ImpersonationRule{Name: "hue", AuthenticatedUsers: []string{"hue"}, Users: []string{"alice", "bob"}},
		api.ConfigAllowlist{Name: "generous", AllowCode: new(true), Settings: map[string]api.SettingRule{"spark.*": {}, "spark.sql.optimizer.excludedRules": {}}},
	))
	alice, bob := g.Session(t, "alice", nil), g.Session(t, "bob", nil)
	engines, err := g.API.Engines(t.Context(), api.EngineFilter{})
	require.NoError(t, err)
	require.Len(t, engines, 1)
	stack.Query(t, alice, "CREATE TABLE salaries USING parquet AS SELECT 100 AS amount")
	stack.Query(t, alice, "CREATE TABLE menu USING parquet AS SELECT 'soup' AS dish")
	const read = "SELECT amount FROM salaries"
	refused := func(t *testing.T, sql, want string) {
		t.Helper()
		_, err := bob.Query(t.Context(), sql)
		assert.ErrorContains(t, err, want, sql)
	}

	t.Run("one of two users is denied, even at the same time", func(t *testing.T) {
		assert.Equal(t, [][]any{{"soup"}}, stack.Query(t, bob, "SELECT * FROM menu"))
		var both sync.WaitGroup
		both.Go(func() {
			for range 10 {
				refused(t, read, denial)
			}
		})
		defer both.Wait()
		for range 10 {
			assert.Equal(t, [][]any{{int64(100)}}, stack.Query(t, alice, read))
		}
	})
	t.Run("the plugin sees the effective user", func(t *testing.T) {
		assert.Len(t, stack.Query(t, g.Session(t, "hue", map[string]string{"hive.server2.proxy.user": "alice"}), read), 1)
		_, err := g.Session(t, "hue", map[string]string{"hive.server2.proxy.user": "bob"}).Query(t.Context(), read)
		assert.ErrorContains(t, err, denial)
	})
	t.Run("however the table is reached", func(t *testing.T) {
		stack.Query(t, alice, "CREATE GLOBAL TEMPORARY VIEW pay AS "+read)
		for _, sql := range []string{
			"SELECT * FROM global_temp.pay", "SELECT (" + read + ")", "EXECUTE IMMEDIATE '" + read + "'", "BEGIN " + read + "; END",
			"CREATE TABLE copy USING parquet AS " + read,
		} {
			refused(t, sql, denial)
		}
	})
	t.Run("cached rows are no way round", func(t *testing.T) {
		for _, sql := range []string{"CACHE TABLE salaries", "CACHE LAZY TABLE pay AS " + read, "EXECUTE IMMEDIATE 'CACHE TABLE salaries'"} {
			_, err := alice.Query(t.Context(), sql)
			assert.ErrorContains(t, err, "nothing can be cached", sql)
		}
		refused(t, read, denial)
	})
	t.Run("no setting switches it off or changes the user", func(t *testing.T) {
		for key, value := range map[string]string{
			"kyuubi.session.user": "alice", "spark.sql.optimizer.excludedRules": "example.Gate$Check", "spark.kitsune.authorization": "", "spark.sql.extensions": "",
		} {
			refused(t, fmt.Sprintf("SET %s=%s", key, value), "is not allowed")
			s, err := g.Open(t.Context(), "bob", map[string]string{"set:hiveconf:" + key: value})
			if err == nil { // Kyuubi's driver sends its user, so that one is ignored
				_, err = s.Query(t.Context(), read)
				assert.ErrorContains(t, err, denial, key)
				assert.NoError(t, s.Close(t.Context()))
			}
			assert.Error(t, err, key)
		}
		refused(t, "SELECT reflect('java.lang.Math', 'abs', 1)", "loads or runs code")
		refused(t, read, denial)
	})
	t.Run("an engine cannot rewrite the plugin's files", func(t *testing.T) {
		files := filepath.Join(g.DataDir, "files", engines[0].ID)
		require.FileExists(t, filepath.Join(files, "gate.properties"))
		_, err := bob.Query(t.Context(), "INSERT OVERWRITE DIRECTORY '"+files+"' USING text SELECT 'salaries=bob'")
		assert.Error(t, err)
		assert.FileExists(t, filepath.Join(files, "gate.properties"))
	})
	t.Run("an engine without its plugin does not serve", func(t *testing.T) {
		s, err := g.Open(t.Context(), "carol", nil)
		if err == nil {
			_, err = s.Query(t.Context(), "SELECT 1")
		}
		assert.ErrorContains(t, err, "cannot load the pool's authorization plugin example.Gait")
	})
}
