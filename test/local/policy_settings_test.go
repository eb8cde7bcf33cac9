package local

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func sqlString(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

// nestings returns a statement as itself and inside each construct that can run it.
func nestings(sql string) []string {
	immediate := "EXECUTE IMMEDIATE " + sqlString(sql)
	return []string{
		sql,
		"/* a /* nested */ comment */\r\n-- another\n" + sql,
		immediate,
		"BEGIN " + immediate + "; END",
		"BEGIN DECLARE q STRING DEFAULT " + sqlString(sql) + "; IF true THEN EXECUTE IMMEDIATE q; END IF; END",
	}
}

func (g policyStack) forbiddenAtConnect(t *testing.T) {
	for _, c := range [][3]string{
		{"set:hiveconf:spark.jars", "/tmp/x.jar", "spark.jars is not allowed"},
		{"set:hivevar:driver.extraJavaOptions", "-Dx=y", "spark.driver.extraJavaOptions is not allowed"},
		{"yarn.principal", "root", "spark.kerberos.principal is not allowed"},
		{"mapreduce.job.reduces", "101", "above the maximum of 100"},
		{"spark.sql.adaptive.customCostEvaluatorClass", "a.Class", "no pattern admits it"},
		{"spark.sql.adaptive.enabled", "${env:PATH}", "${...}"},
	} {
		_, err := g.Open(t.Context(), "alice", map[string]string{c[0]: c[1]})
		assert.ErrorContains(t, err, c[2])
	}
}

func (g policyStack) nestedSet(t *testing.T) {
	s := g.Session(t, "alice", map[string]string{"key": "spark.sql.runSQLOnFiles"})
	stack.Query(t, s, "SET spark.sql.adaptive.enabled=true")
	before := stack.Query(t, s, "SET")
	for sql, reason := range map[string]string{
		"SET " + partitionsKey + "=101":          "above the maximum of 100",
		"sEt\t`" + partitionsKey + "` = `101`":   "above the maximum of 100",
		"SET mapred.reduce.tasks=101":            "above the maximum of 100",
		"SET mapreduce.job.reduces=101":          "above the maximum of 100",
		"SET hiveconf:" + partitionsKey + "=101": "above the maximum of 100",
		"SET hivevar:" + partitionsKey + "=101":  "above the maximum of 100",
		"SET sql.shuffle.partitions=101":         "above the maximum of 100",
		"SET TIME ZONE 'UTC'":                    "fixed at",
		"SET TIME ZONE INTERVAL 2 HOURS":         "fixed at",
		"SET ${key}=false":                       "spark.sql.runSQLOnFiles is not allowed",
		"SET spark.scheduler.pool=other":         "belongs to the gateway",
		"SET fs.file.impl=a.Class":               "no pattern admits it",
		"SET spark.sql.adaptive.enabled=${a.b}":  "${...}",
		"RESET spark.sql.variable.substitute":    "belongs to the gateway",
		"RESET `spark.sql.caseSensitive`":        "no config allowlist admits it",
	} {
		for _, nested := range nestings(sql) {
			assertRefused(t, s, nested, reason)
		}
	}
	_, err := s.Execute(t.Context(), tcli.ExecuteReq{Statement: "SELECT 1", ConfOverlay: map[string]string{"mapred.reduce.tasks": "101"}})
	assert.ErrorContains(t, err, "above the maximum of 100")
	assert.Equal(t, before, stack.Query(t, s, "SET"))
}

func (g policyStack) admittedSet(t *testing.T) {
	s, neighbour := g.Session(t, "alice", nil), g.Session(t, "bob", nil)
	initial := settingOf(t, neighbour, partitionsKey)
	stack.Query(t, s, "SET spark.sql.adaptive.enabled=false")
	for i := range nestings("") {
		stack.Query(t, s, nestings(fmt.Sprintf("SET sql.shuffle.partitions = %d", 11+i))[i])
		plan := stack.Query(t, s, "EXPLAIN SELECT id % 3, count(*) FROM range(0, 10, 1, 2) GROUP BY 1")
		assert.Regexp(t, fmt.Sprintf(`hashpartitioning\(.*, %d\)`, 11+i), plan[0][0])
	}
	assert.Equal(t, initial, settingOf(t, neighbour, partitionsKey))
	stack.Query(t, s, "RESET mapred.reduce.tasks")
	assert.Equal(t, initial, settingOf(t, s, partitionsKey))
}

func (g policyStack) fixedValue(t *testing.T) {
	s := g.Session(t, "alice", nil)
	assert.Equal(t, "true", settingOf(t, s, "spark.sql.cbo.enabled"), "session_init_sql needs no allowlist")
	for _, reset := range []string{"RESET", "RESET " + timeZoneKey, "reset `sql.session.timeZone`"} {
		for _, nested := range nestings(reset) {
			stack.Query(t, s, nested)
			assert.Equal(t, [][]any{{"Asia/Tokyo"}}, stack.Query(t, s, "SELECT current_timezone()"), nested)
		}
		script := "BEGIN EXECUTE IMMEDIATE " + sqlString(reset) + "; SELECT current_timezone(); END"
		assert.Equal(t, [][]any{{"Asia/Tokyo"}}, stack.Query(t, s, script), "within the statement that resets")
	}
	// Spark's own defaults for these would undo the guards of the pool and the gateway.
	assert.Equal(t, "false", settingOf(t, s, "spark.sql.runSQLOnFiles"))
	assert.Equal(t, "false", settingOf(t, s, "spark.sql.variable.substitute"))
	assert.Equal(t, [][]any{{"alice"}}, stack.Query(t, s, "SELECT current_user()"))
}

// Spark reads a view under the settings that are stored in its properties.
func (g policyStack) viewSettings(t *testing.T) {
	s := g.Session(t, "alice", nil)
	const property = "('view.sqlConfig.spark.sql.variable.substitute' = 'true', 'view.sqlConfig." + timeZoneKey + "' = 'UTC')"
	const query = "SELECT '${system:java.version}' AS a, string(timestamp_seconds(0)) AS b"
	stack.Query(t, s, "CREATE VIEW altered AS "+query)
	stack.Query(t, s, "CREATE VIEW created TBLPROPERTIES "+property+" AS "+query) // Spark drops them here.
	stack.Query(t, s, "ALTER VIEW altered SET TBLPROPERTIES ('view.owner' = 'alice')")
	for _, edit := range []string{"SET TBLPROPERTIES " + property, "UNSET TBLPROPERTIES (view.sqlConfig.spark.sql.variable.substitute)"} {
		for _, nested := range nestings("ALTER VIEW altered " + edit) {
			assertRefused(t, s, nested, "only SET may change")
		}
	}
	for _, view := range []string{"altered", "created"} {
		assert.Equal(t, stack.Query(t, s, query), stack.Query(t, s, "SELECT * FROM "+view), view)
	}
}

func (g policyStack) ignoredSetting(t *testing.T) {
	require.NoError(t, g.Apply(t.Context(), api.ConfigAllowlist{Name: "lenient", Match: forUsers("legacy"), OnViolation: api.OnViolationIgnore}))
	s := g.Session(t, "legacy", map[string]string{"hive.execution.engine": "tez"})
	op, err := s.Start(t.Context(), "SET spark.sql.caseSensitive=true")
	require.NoError(t, err)
	require.NoError(t, op.Wait(t.Context()))
	log, err := op.Logs(t.Context())
	require.NoError(t, err)
	assert.Contains(t, strings.Join(log, "\n"), "setting hive.execution.engine is ignored")
	assert.Contains(t, strings.Join(log, "\n"), "setting spark.sql.caseSensitive is ignored")
	assert.Equal(t, "false", settingOf(t, s, "spark.sql.caseSensitive"))
}

func (g policyStack) variables(t *testing.T) {
	s := g.Session(t, "alice", map[string]string{"set:hivevar:region": "marker-east"})
	stack.Query(t, s, "SET day=marker-monday")
	assert.Equal(t, [][]any{{"marker-east", "marker-monday", "${env:PATH}", "${system:user.dir}"}},
		stack.Query(t, s, "SELECT '${region}', '${hivevar:day}', '${env:PATH}', '${system:user.dir}'"))
	assert.NotContains(t, fmt.Sprint(stack.Query(t, s, "SET")), "marker-")
}

// keyTables fails when a Spark upgrade renames a preset's key, or adds a setting that the tables in
// internal/sparkconf take for one that a session can change.
func (g policyStack) keyTables(t *testing.T) {
	require.NoError(t, g.Apply(t.Context(), api.ConfigAllowlist{Name: "all", Match: forUsers("tuner"), Settings: map[string]api.SettingRule{"*": {}}}))
	s := g.Session(t, "tuner", nil)
	documented := stack.Query(t, s, "SET -v")
	require.Greater(t, len(documented), 200)
	for _, row := range documented {
		key := row[0].(string)
		if key != sparkconf.Canonical(key) || sparkconf.Sensitive(key) || sparkconf.ClosedToClients(key) || sparkconf.AtLaunch(key) {
			continue
		}
		stack.Query(t, s, "RESET "+key) // Spark refuses this for a static setting.
	}
	for key := range api.Presets["sql-tuning"] {
		if strings.HasPrefix(key, "spark.") && !strings.Contains(key, "*") {
			// Spark checks the values of the keys that it knows, and accepts anything for others.
			assertRefused(t, s, "SET "+key+"=nonsense", "INVALID_CONF_VALUE")
		}
	}
}
