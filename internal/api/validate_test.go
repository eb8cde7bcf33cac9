package api_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// named decodes the attributes of a resource called "x".
func named[R api.Resource](t *testing.T, attributes string) R {
	t.Helper()
	var r R
	d := json.NewDecoder(strings.NewReader(strings.Replace(`{"name":"x",`+attributes+`}`, `,}`, `}`, 1)))
	d.DisallowUnknownFields()
	require.NoError(t, d.Decode(&r), attributes)
	return r
}

// validates takes attributes to the start of the one problem that they have, or to "" for none.
func validates[R api.Resource](t *testing.T, cases map[string]string) {
	t.Helper()
	for attributes, want := range cases {
		problems := named[R](t, attributes).Validate()
		if want == "" {
			assert.Empty(t, problems, attributes)
		} else if assert.Len(t, problems, 1, attributes) {
			got := problems[0].Attribute() + ": " + problems[0].Message
			if problems[0].Warning {
				got = "warning " + got
			}
			assert.True(t, strings.HasPrefix(got, want), "%s\n got: %s\nwant: %s", attributes, got, want)
		}
	}
}

func TestValidateEnginePool(t *testing.T) {
	validates[api.EnginePool](t, map[string]string{
		``: "",
		`"driver_memory":"2GiB","engine_idle_timeout":"PT30M","engine_max_lifetime":"0","launch_retries":0`: "",

		`"name":"../x"`:                     `name: "../x" is not a name`,
		`"max_replicas":0`:                  "max_replicas: must be at least 1",
		`"max_engines":1,"spare_engines":2`: "spare_engines: 2 spares do not fit",
		`"max_engines":1,"max_replicas":2`:  "warning max_replicas",
		`"driver_memory":"2048"`:            `driver_memory: "2048" is too small`,
		`"driver_memory":"lots"`:            `driver_memory: "lots" is not a size`,
		`"engine_idle_timeout":"30"`:        `engine_idle_timeout: "30" is not a duration`,
		`"launch_timeout":"0s"`:             "launch_timeout: must be longer than 0",
		`"init_sql":["SELECT 1"," "]`:       "init_sql[1]: must not be blank",

		`"spark_conf":{"spark.driver.memory":"2g"}`:                            `spark_conf["spark.driver.memory"]: set spark.driver.memory with the driver_memory`,
		`"spark_conf":{"executor.cores":"2"}`:                                  `spark_conf["executor.cores"]: set spark.executor.cores with`,
		`"spark_conf":{"spark.yarn.queue":"q"}`:                                `spark_conf["spark.yarn.queue"]: set spark.yarn.queue with a queue mapping`,
		`"spark_conf":{"spark.master":"local"}`:                                `spark_conf["spark.master"]: the gateway sets`,
		`"spark_conf":{"spark.authenticate":"false"}`:                          `spark_conf["spark.authenticate"]: the gateway sets`,
		`"spark_conf":{"fs.s3a.endpoint":"e"}`:                                 `spark_conf["fs.s3a.endpoint"]: Spark ignores keys outside spark.*`,
		`"spark_conf":{"spark.a\nspark.master":"x"}`:                           `spark_conf["spark.a\nspark.master"]: "spark.a\nspark.master" is not the name`,
		`"spark_conf":{"spark.a.b":"1"},"secret_spark_conf":{"spark.a.b":"2"}`: `secret_spark_conf["spark.a.b"]: spark_conf["spark.a.b"] sets the same`,
	})
}

func TestValidateSharePolicy(t *testing.T) {
	validates[api.SharePolicy](t, map[string]string{
		`"pool":"p","share_level":"user","allowed_share_levels":["Connection"],"allowed_subdomains":["etl-*"]`: "",
		`"effect":"DENY","message":"no"`: "",

		``:                                        "pool: name the engine pool",
		`"effect":"deny","pool":"p"`:              "effect: a policy that denies takes no pool",
		`"pool":"p","fallback_pool":"p"`:          "fallback_pool: must differ",
		`"pool":"p","share_level":"TEAM"`:         `share_level: "TEAM" is not one of CONNECTION, USER, GROUP, SERVER`,
		`"pool":"p","share_level":"SERVER"`:       "warning share_level: at level SERVER",
		`"pool":"p","allowed_subdomains":["a/b"]`: "allowed_subdomains[0]:",

		`"pool":"p","match":{"users":[]}`:                     "warning match: users and groups name nobody",
		`"pool":"p","match":{"profiles":[]}`:                  "warning match.profiles: an empty list matches nobody",
		`"pool":"p","match":{"users":["alice "]}`:             "match.users[0]:",
		`"pool":"p","match":{"client_cidrs":["10.0.0.0/33"]}`: "match.client_cidrs[0]:",
		`"pool":"p","match":{"requested_clusters":["a*"]}`:    "match.requested_clusters[0]:",
		`"pool":"p","match":{"percent":101}`:                  "match.percent:",
		`"pool":"p","match":{"pools":["p"]}`:                  "match.pools:",
		`"pool":"p","limits":{"max_sessions":-1}`:             "limits.max_sessions:",
		`"pool":"p","limits":{"max_result_bytes":"big"}`:      "limits.max_result_bytes:",

		`"pool":"p","prewarm":{"recent":"7d"},"match":{"profiles":["big"]}`:     "prewarm: there is no connection",
		`"pool":"p","prewarm":{"users":["ann","bob"]},"match":{"users":["a*"]}`: `warning prewarm.users[1]: "bob" is not in match.users`,

		`"pool":"p","prewarm":{}`:                                         "prewarm: say whose engines",
		`"pool":"p","prewarm":{"recent":"7d","days":["mo"]}`:              "prewarm.days[0]:",
		`"pool":"p","prewarm":{"recent":"7d","start":"25:00"}`:            "prewarm.start:",
		`"pool":"p","prewarm":{"recent":"7d","time_zone":"Mars/Base"}`:    "prewarm.time_zone:",
		`"pool":"p","prewarm":{"recent":"7d"},"share_level":"CONNECTION"`: "prewarm: an engine at share level CONNECTION",
	})
}

func TestValidateQueueMapping(t *testing.T) {
	validates[api.QueueMapping](t, map[string]string{
		`"queue":"root.{group}.{user}","allowed_queues":["adhoc-*"]`: "",

		``:                                     "queue:",
		`"queue":"adhoc-*"`:                    "queue:",
		`"queue":"{team}"`:                     "queue:",
		`"queue":"a","allowed_queues":["a b"]`: "allowed_queues[0]:",
	})
}

func TestValidateConfigAllowlist(t *testing.T) {
	validates[api.ConfigAllowlist](t, map[string]string{
		`"presets":["sql-tuning"],"on_violation":"Ignore","settings":{"spark.sql.*":{},"spark.executor.memory":{"min":"512m","max":"16G"}}`: "",

		`"presets":["all"]`: `presets[0]: there is no preset "all", only sql-tuning`,
		`"allow_code":true`: "warning allow_code:",

		`"settings":{"spark.jars":{}}`:                                            `warning settings["spark.jars"]: spark.jars may let a client load code`,
		`"settings":{"yarn.principal":{}}`:                                        `warning settings["yarn.principal"]: spark.kerberos.principal may`,
		`"settings":{"spark.scheduler.pool":{}}`:                                  `settings["spark.scheduler.pool"]: spark.scheduler.pool belongs to the gateway`,
		`"settings":{"spark.yarn.queue":{}}`:                                      `settings["spark.yarn.queue"]: queues are granted by allowed_queues`,
		`"settings":{"day":{}}`:                                                   `settings.day: "day" has no dot`,
		`"settings":{"spark.sql.*":{"fixed":"1"}}`:                                `settings["spark.sql.*"].fixed: needs one key`,
		`"settings":{"spark.a.b":{"regex":"a)|(b"}}`:                              `settings["spark.a.b"].regex: error parsing regexp`,
		`"settings":{"spark.a.b":{"min":"2g","max":"1024m"}}`:                     `settings["spark.a.b"]: min 2g is above max 1024m`,
		`"settings":{"spark.a.b":{"min":"1s","max":"2g"}}`:                        `settings["spark.a.b"]: "2g" is not a duration`,
		`"settings":{"spark.a.b":{"values":["1"],"max":"2"}}`:                     `settings["spark.a.b"]: give only one of`,
		`"settings":{"spark.a.b":{"fixed":"${env:HOME}"}}`:                        `settings["spark.a.b"].fixed: the value holds a ${...}`,
		`"settings":{"mapred.reduce.tasks":{},"spark.sql.shuffle.partitions":{}}`: `settings["spark.sql.shuffle.partitions"]: mapred.reduce.tasks is another name`,
	})
}

func TestValidateImpersonationRule(t *testing.T) {
	validates[api.ImpersonationRule](t, map[string]string{
		`"authenticated_users":["hue"],"groups":["analysts"],"client_cidrs":["10.1.2.3"]`: "",

		`"users":["*"]`:                             "authenticated_users: say who",
		`"authenticated_users":["hue"]`:             "users: say whom",
		`"authenticated_users":["*"],"users":["a"]`: "warning authenticated_users[0]: lets everyone",
	})
}

func TestThePresetHoldsOnlyHarmlessKeys(t *testing.T) {
	assert.Empty(t, api.ConfigAllowlist{Name: "x", Settings: api.Presets["sql-tuning"]}.Validate())
}

func TestOmittedAndEmptyListsSurviveJSON(t *testing.T) {
	text, err := json.Marshal(named[api.SharePolicy](t, `"match":{"users":[]}`))
	require.NoError(t, err)
	assert.JSONEq(t, `{"name":"x","match":{"users":[]}}`, string(text))
}

func TestScheduleFollowsTheWallClock(t *testing.T) {
	office := api.Prewarm{Days: []string{"Mon-friday"}, Start: "8:00", End: "18:00", TimeZone: "Europe/Berlin"}.Schedule()
	night := api.Prewarm{Days: []string{"sat-sun"}, Start: "22:00", End: "02:00"}.Schedule()
	for _, c := range []struct {
		schedule api.Schedule
		at       string
		open     bool
	}{
		{office, "2026-03-27T06:59:59Z", false}, // a Friday in winter time
		{office, "2026-03-27T07:00:00Z", true},
		{office, "2026-03-27T17:00:00Z", false},
		{office, "2026-03-28T12:00:00Z", false},
		{office, "2026-03-30T06:00:00Z", true}, // the Monday after, in summer time
		{night, "2026-03-28T01:00:00Z", false},
		{night, "2026-03-28T22:00:00Z", true},
		{night, "2026-03-30T01:59:00Z", true},
		{night, "2026-03-30T22:00:00Z", false},
		{api.Prewarm{}.Schedule(), "2026-03-25T23:59:59Z", true},
	} {
		at, err := time.Parse(time.RFC3339, c.at)
		require.NoError(t, err)
		assert.Equal(t, c.open, c.schedule.Open(at), c.at)
	}
}
