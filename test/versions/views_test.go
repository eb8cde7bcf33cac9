package versions_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// A view is read under the settings in its properties, and newer Sparks have new commands to write those.
func TestAViewInAPluginTakesNoSettings(t *testing.T) {
	classes := t.TempDir()
	out, err := exec.CommandContext(t.Context(), filepath.Join(get(t, tools.JDK), "bin", "javac"), "-proc:none",
		"-cp", filepath.Join(get(t, tools.NewestSpark), "jars", "*"), "-d", classes, "testdata/Views.java").CombinedOutput()
	require.NoError(t, err, "%s", out)
	o := options(t, tools.NewestSpark, tools.JDK)
	o.Config += fmt.Sprintf("\nclusters: {local: {readable_paths: [%q]}}", classes)
	g := stack.Start(t, o)
	require.NoError(t, g.Apply(t.Context(), api.EnginePool{Name: "pool", SparkConf: map[string]string{
		"spark.sql.catalog.views": "Views", "spark.driver.extraClassPath": classes, "spark.sql.catalogImplementation": "in-memory",
	}}, api.SharePolicy{Name: "everyone", Pool: "pool"}))

	s := g.Session(t, "alice", nil)
	const setting = "TBLPROPERTIES ('view.sqlConfig.spark.sql.caseSensitive' = 'true')"
	stack.Query(t, s, "CREATE VIEW views.db.one TBLPROPERTIES ('team' = 'red') AS SELECT N FROM VALUES (1) AS t (n)")
	metrics := " WITH METRICS LANGUAGE YAML " + setting + " AS " + metricView("n")
	refused(t, s, "holds a setting",
		"ALTER VIEW views.db.one SET "+setting, "CREATE OR REPLACE VIEW views.db.two "+setting+" AS SELECT 1 AS n",
		"CREATE OR REPLACE VIEW views.db.three"+metrics, "CREATE OR REPLACE VIEW four"+metrics)
	assert.Equal(t, "[[1]]", text(t, s, "SELECT * FROM views.db.one"))
}

func metricView(dimension string) string {
	return "$$\nversion: 0.1\nsource: SELECT 1 AS n\ndimensions:\n  - name: d\n    expr: " + dimension + "\nmeasures:\n  - name: m\n    expr: sum(n)\n$$"
}
