package policy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const (
	partitions = "spark.sql.shuffle.partitions"
	timeZone   = "spark.sql.session.timeZone"
)

var tuning = api.ConfigAllowlist{Name: "tuning", Settings: rules{
	partitions:                   {Min: "1", Max: "2000"},
	timeZone:                     {Fixed: new("UTC")},
	"spark.sql.ansi.enabled":     {Values: []string{"true"}},
	"spark.sql.caseSensitive":    {Values: []string{}},
	"spark.wap.branch":           {Regex: `dev|test-\d+`},
	"spark.driver.memory":        {Max: "4g"},
	"spark.sql.*":                {},
	"spark.sql.adaptive.*":       {Values: []string{"true", "false"}},
	"spark.files":                {},
	"spark.sql.catalog.lake":     {},
	"spark.sql.defaultCatalog":   {Values: []string{"lake"}},
	"spark.sql.broadcastTimeout": {Max: "10m"},
}}

// Each case goes in by both doors: when connecting, and by SET.
func TestAllowlistRules(t *testing.T) {
	g := configure(t, mainPool, everyone, tuning)
	session := g.places(alice, "")
	for _, c := range []struct{ key, value, want, refusal string }{
		{key: partitions, value: " 8 ", want: partitions + "=8"},
		{key: "hiveconf:sql.shuffle.partitions", value: "8", want: partitions + "=8"},
		{key: "mapreduce.job.reduces", value: "8", want: partitions + "=8"},
		{key: "spark.sql.ansi.enabled", value: "TRUE", want: "spark.sql.ansi.enabled=true"},
		{key: "spark.wap.branch", value: "test-1", want: "spark.wap.branch=test-1"},
		{key: "spark.sql.cbo.enabled", value: "true", want: "spark.sql.cbo.enabled=true"},
		{key: "spark.sql.broadcastTimeout", value: "PT2M", want: "spark.sql.broadcastTimeout=120000ms"},
		{key: "spark.sql.catalog.lake", value: "a.Class", want: "spark.sql.catalog.lake=a.Class"},
		{key: timeZone, value: "utc", want: timeZone + "=UTC"},

		{key: partitions, value: "2001", refusal: `not allowed for alice under config allowlist "tuning": 2001 is above the maximum of 2000`},
		{key: "mapred.reduce.tasks", value: "2001", refusal: "above the maximum"},
		{key: "HiveVar: spark:sql.shuffle.partitions", value: "2001", refusal: "above the maximum"},
		{key: timeZone, value: "Asia/Tokyo", refusal: `fixed at "UTC"`},
		{key: "spark.sql.ansi.enabled", value: "false", refusal: "the allowed values are true"},
		{key: "spark.sql.caseSensitive", value: "true", refusal: "the allowed values are none"},
		{key: "spark.sql.adaptive.enabled", value: "1", refusal: "the allowed values are true, false"},
		{key: "spark.wap.branch", value: "devious", refusal: "must match"},
		{key: "spark.executor.cores", value: "2", refusal: "no config allowlist admits it"},
		{key: "spark.sql.catalog.other", value: "a.Class", refusal: "no pattern admits it"},
		{key: "sql.extensions", value: "a.Class", refusal: "no pattern admits it"},
		{key: "spark.yarn.keytab", value: "/k", refusal: "spark.kerberos.keytab is not allowed"},
		{key: "spark.sql.execution.arrow.maxRecordsPerBatch", value: "1", refusal: "belongs to the gateway"},
		{key: "spark.sql.variable.substitute", value: "true", refusal: "belongs to the gateway"},
		{key: "kyuubi.session.user", value: "root", refusal: "no such session setting"},
		{key: "spark.sql.cbo.enabled", value: "${env:SECRET}", refusal: "${...}"},
		{key: "spark.sql.cbo.enabled", value: "true\nspark.jars=x", refusal: "line break"},
		{key: "spark.files", value: "/etc/kitsune/gateway.keytab", refusal: "outside the host directories"},
		{key: "system:user.name", value: "root", refusal: "only the prefixes"},
		{key: "env:PATH", value: "/tmp", refusal: "only the prefixes"},
		{key: "spark.sql.a b", value: "1", refusal: "not the name of a setting"},
	} {
		change, setErr := session.Set(c.key, c.value)
		var p *policy.Placement
		req, err := policy.ParseRequest(map[string]string{"set:" + c.key: c.value})
		if err == nil {
			p, err = g.Decide(alice, req)
		}
		if c.refusal != "" {
			assert.ErrorContains(t, err, c.refusal, c.key)
			assert.ErrorContains(t, setErr, c.refusal, c.key)
			continue
		}
		require.NoError(t, err)
		require.NoError(t, setErr)
		key, value, _ := strings.Cut(c.want, "=")
		assert.Equal(t, policy.Change{Kind: policy.Setting, Key: key, Value: value}, change)
		assert.Equal(t, value, p.Settings[key])
	}
}

func TestLaunchSettingsGiveAnotherEngineAndOnlyAtConnect(t *testing.T) {
	g := configure(t, mainPool, everyone, tuning)
	plain, big := g.places(alice, ""), g.places(alice, "#spark.driver.memory=2048")
	assert.Equal(t, "2g", big.Engine.Launch.Conf["spark.driver.memory"])
	assert.NotContains(t, big.Settings, "spark.driver.memory")
	assert.NotEqual(t, plain.Engine.Launch.Fingerprint(), big.Engine.Launch.Fingerprint())
	assert.NotEmpty(t, big.Engine.Overrides)
	assert.Equal(t, big.Engine, g.places(alice, "?driver.memory=2G").Engine)
	assert.Equal(t, plain.Engine, g.places(alice, "#spark.driver.memory=1024m;"+partitions+"=3").Engine)

	for key, value := range map[string]string{"spark.driver.memory": "2g", "spark.yarn.queue": "other", "hive.server2.proxy.user": "bob"} {
		_, err := plain.Set(key, value)
		assert.ErrorContains(t, err, "only when a session opens", key)
		_, err = plain.Reset(key)
		assert.ErrorContains(t, err, "only when a session opens", key)
	}
	change, err := big.Set("spark.driver.memory", "2g")
	require.NoError(t, err)
	assert.Equal(t, policy.Ignored, change.Kind, "it holds already")
}

func TestResetLeavesAFixedValueStanding(t *testing.T) {
	p := configure(t, mainPool, everyone, tuning).places(alice, "")
	assert.Equal(t, map[string]string{timeZone: "UTC"}, p.Fixed)
	assert.Equal(t, p.Fixed, p.Settings)

	change, err := p.Reset("sql.session.timeZone")
	require.NoError(t, err)
	assert.Equal(t, policy.Ignored, change.Kind)
	assert.Contains(t, change.Note, `stays "UTC"`)
	change, err = p.Reset("mapred.reduce.tasks")
	require.NoError(t, err)
	assert.Equal(t, policy.Change{Kind: policy.Setting, Key: partitions}, change)
	_, err = p.Reset("spark.sql.runSQLOnFiles")
	assert.ErrorContains(t, err, "is not allowed")
}

func TestTheFirstAllowlistThatNamesAKeyDecides(t *testing.T) {
	g := configure(t, mainPool, everyone, tuning,
		api.ConfigAllowlist{Name: "etl", Priority: new(1), Match: &api.Match{Users: []string{"etl"}}, Presets: []string{"SQL-Tuning"}})
	p := g.places(user("etl"), "#"+partitions+"=5000;"+timeZone+"=Asia/Tokyo;spark.wap.branch=dev;hive.exec.dynamic.partition.mode=nonstrict")
	assert.Len(t, p.Settings, 4)
	assert.Empty(t, p.Fixed)
	g.refuses(alice, "#"+partitions+"=5000", policy.SettingRefused, "above the maximum")
}

func TestIgnoreDropsTheSettingAndSaysSo(t *testing.T) {
	lenient := tuning
	lenient.OnViolation = "IGNORE"
	p := configure(t, mainPool, everyone, lenient).places(alice, "#"+partitions+"=0;spark.jars=x;"+timeZone+"=Asia/Tokyo")
	assert.Equal(t, map[string]string{timeZone: "UTC"}, p.Settings)
	assert.Empty(t, p.Engine.Overrides)
	require.Len(t, p.Notes, 3)
	assert.Contains(t, p.Notes[0], "setting spark.jars is ignored for alice")

	change, err := p.Set(partitions, "0")
	require.NoError(t, err)
	assert.Equal(t, policy.Ignored, change.Kind)
	assert.Contains(t, change.Note, "below the minimum")
}

func TestSharedEnginesTakeNoCode(t *testing.T) {
	g := configure(t, mainPool, tuning,
		api.SharePolicy{Name: "all", Pool: "main", AllowedShareLevels: []string{"CONNECTION", "GROUP", "SERVER"}},
		api.ConfigAllowlist{Name: "code", Match: &api.Match{Groups: []string{"staff"}}, AllowCode: new(true)},
		api.ConfigAllowlist{Name: "interns", Priority: new(1), Match: &api.Match{Groups: []string{"interns"}}, AllowCode: new(false)})
	for level, want := range map[string]bool{"CONNECTION": true, "USER": true, "GROUP": false, "SERVER": false} {
		url := "#spark.sql.defaultCatalog=lake;kyuubi.engine.share.level=" + level
		assert.Equal(t, want, g.places(alice, url).AllowCode, level)
		_, err := g.decide(alice, url+";spark.sql.catalog.lake=a.Class")
		assert.Equal(t, want, err == nil, level)
	}
	assert.False(t, g.places(user("bob"), "").AllowCode)
	assert.False(t, g.places(user("ivy", "staff", "interns"), "").AllowCode)
}

func TestWhatDriversSendPassesWithoutAnAllowlist(t *testing.T) {
	req, err := policy.ParseRequest(map[string]string{
		"use:database": "lake/sales", "set:hivevar:wmapp": "report", "set:hivevar:master": " 2026-01-01", "jars": "x.jar",
		"set:hiveconf:hive.server2.thrift.resultset.default.fetch.size": "1000",
		"kyuubi.client.version": "1.10.0", "kyuubi.client.ipAddress": "192.0.2.1",
		"set:hiveconf:kyuubi.operation.result.format": "ARROW", "set:hivevar:kyuubi.operation.incremental.collect": "true",
	})
	require.NoError(t, err)
	p, err := configure(t, mainPool, everyone).Decide(alice, req)
	require.NoError(t, err)
	assert.Equal(t, []string{"lake", "sales", "report"}, []string{p.Catalog, p.Database, p.Name})
	assert.Equal(t, map[string]string{"wmapp": "report", "master": " 2026-01-01", "jars": "x.jar"}, p.Variables)
	assert.Equal(t, "arrow", p.Options["kyuubi.operation.result.format"])
	assert.Empty(t, p.Settings)
	assert.Empty(t, p.Engine.Overrides)

	change, err := p.Set("hivevar:day", "monday")
	require.NoError(t, err)
	assert.Equal(t, policy.Change{Kind: policy.Variable, Key: "day", Value: "monday"}, change)
}

func TestParseURL(t *testing.T) {
	req, err := policy.ParseURL("jdbc:hive2://[::1]:10010,b:10010/sales;ssl=true;principal=k/h@R;password=p;spark.jars=unsent;hive.server2.proxy.user=bob" +
		"?kyuubi.session.cluster=analytics-prod;spark.a.b=x%20y#spark.yarn.queue=analytics-high-memory;day=1;\r\n")
	require.NoError(t, err)
	assert.Equal(t, policy.Request{
		ProxyUser: "bob", Cluster: "analytics-prod", Queue: "analytics-high-memory", Database: "sales",
		Settings: map[string]string{"spark.a.b": "x y"}, Variables: map[string]string{"day": "1"}, Options: map[string]string{},
	}, req)

	for url, want := range map[string]string{
		"jdbc:mysql://h/;password=marker":                           "starts with jdbc:hive2://",
		"jdbc:hive2://h/;password=marker%":                          "two hex digits",
		"jdbc:hive2://h?mapred.reduce.tasks=1#" + partitions + "=2": "given twice with different values",
		"jdbc:hive2://h#kyuubi.engine.type=FLINK_SQL":               "use SPARK_SQL",
	} {
		_, err := policy.ParseURL(url)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "marker")
	}
}

func TestARequestIsBounded(t *testing.T) {
	many := map[string]string{}
	for i := range 1001 {
		many[fmt.Sprint("v", i)] = ""
	}
	for _, config := range []map[string]string{many, {strings.Repeat("k", 1<<20): ""}, {"v": strings.Repeat("x", 1<<20)}} {
		_, err := policy.ParseRequest(config)
		require.Error(t, err)
		assert.Less(t, len(err.Error()), 200)
	}
}
