package terraform_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func TestErrorsPointAtTheirAttribute(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		w := newWorkspace(t, c, g)
		bad := []string{`driver_memory = "lots"`, `"spark.master" = "yarn"`, `match = { client_cidrs = ["10.0.0.0/8", "10.0.0.0/33"] }`, `allowed_queues = ["a", null]`, "secret_spark_conf_version = null"}
		o := w.set(
			block("engine_pool", "p", bad[0], "spark_conf = {", `"spark.fine" = "1"`, bad[1], "}"),
			block("share_policy", "s", `pool = "p"`, bad[2]),
			block("queue_mapping", "q", `queue = "q"`, bad[3]),
			block("engine_pool", "secret", `secret_spark_conf = { "spark.a" = "b" }`, bad[4]),
		).fails("Invalid match.client_cidrs[1]", "plan", "-json")
		require.ElementsMatch(t, bad, o.blamed())

		// Only the gateway knows these.
		bad = []string{`cluster = "yarn"`, fmt.Sprintf(`spark_conf = { "spark.files" = %q }`, filepath.Join(g.DataDir, "admin.token"))}
		o = w.set(block("engine_pool", "a", bad[0]), block("engine_pool", "b", bad[1])).fails("the gateway's own secrets", "plan", "-json")
		require.ElementsMatch(t, bad, o.blamed())

		o = w.set(block("share_policy", "s", `pool = "typo"`)).fails(`engine pool "typo" does not exist`, apply...)
		require.Equal(t, []string{`pool = "typo"`}, o.blamed())
	})
}

func TestAMisspeltNestedAttributeIsAnError(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		w := newWorkspace(t, c, g)
		for want, config := range map[string]string{
			`no attribute "group", only`:     block("share_policy", "s", `pool = "p"`, `match = { group = ["admins"] }`),
			`no attribute "client_cidr"`:     block("queue_mapping", "q", `queue = "q"`, `match = { users = ["carol"], client_cidr = ["10.0.0.0/8"] }`),
			`no attribute "timeout"`:         block("share_policy", "s", `pool = "p"`, `limits = { timeout = "1m" }`),
			`no attribute "maximum"`:         block("config_allowlist", "a", `settings = { "spark.executor.memory" = { maximum = "2g" } }`),
			"must be of type List of String": block("share_policy", "s", `pool = "p"`, `match = { groups = "admins" }`),
			`no attribute "group"`:           `ephemeral "kitsune_token" "t" {` + "\n" + `role = "admin"` + "\n" + `scope = { group = ["fin"] }` + "\n}",
		} {
			w.set(config).fails(want, "plan", "-json")
		}

		// The usual conversions still hold, and spelling alone plans no change.
		spelt := func(users, limit string) *workspace {
			return w.set(block("config_allowlist", "a", "match = { users = "+users+" }", `settings = { "spark.sql.shuffle.partitions" = { max = `+limit+" } }"))
		}
		spelt(`["a"]`, "200").apply()
		spelt(`toset(["a"]), groups = null`, `"200"`).settled()
	})
}

func TestUnknownValuesPassUntilTheyAreKnown(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		w := newWorkspace(t, c, g)
		w.write("later.tf", `
			variable "memory" { type = string }
			resource "terraform_data" "later" {
				input = { name = "later", n = 50, effect = "deny", groups = ["g"], match = { users = ["u"] }, conf = { "spark.a" = "b" }, memory = var.memory }
			}
			locals { later = terraform_data.later.output }`)
		w.set(
			block("engine_pool", "p", "max_engines = local.later.n", "max_replicas = 30", "spark_conf = local.later.conf", "driver_memory = local.later.memory"),
			block("share_policy", "deny", "effect = local.later.effect", "match = local.later.match", "priority = local.later.n"),
			block("share_policy", "group", "pool = kitsune_engine_pool.p.name", `share_level = "GROUP"`, "match = { groups = local.later.groups }"),
			block("impersonation_rule", "i", "authenticated_groups = local.later.groups", `users = ["a", local.later.name]`),
			`resource "kitsune_queue_mapping" "q" {
				name  = local.later.name
				queue = local.later.name
			}`)
		w.must("validate")
		require.Empty(t, w.plan("-var=memory=lots").diagnostics)
		w.fails(`"lots"`, append(apply, "-var=memory=lots")...)
		w.apply("-var=memory=2g")
		require.Equal(t, "2g", stored[api.EnginePool](t, g, "p").DriverMemory)
	})
}

func TestAPlanNeedsNoGateway(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		w := newWorkspace(t, c, g).set(block("engine_pool", "p"), fmt.Sprintf(`
			resource "terraform_data" "endpoint" { input = %q }
			provider "kitsune" { endpoint = terraform_data.endpoint.output }`, g.Endpoint))
		require.Empty(t, w.apply().diagnostics, "the provider's settings are unknown at plan")
		stored[api.EnginePool](t, g, "p")

		require.NoError(t, g.Terminate())
		o := newWorkspace(t, c, g).set(block("engine_pool", "a"), block("engine_pool", "b")).plan()
		require.Len(t, o.diagnostics, 1)
		require.Contains(t, o.warnings(), "not checked against the gateway")
	})
}

func TestPlansWarnOnceOfWhatAChangeMeans(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		require.NoError(t, g.Apply(t.Context(),
			api.EnginePool{Name: "vault", SecretSparkConf: map[string]string{"spark.a": "b"}, SecretSparkConfVersion: new(1)},
			api.SharePolicy{Name: "elsewhere", Priority: new(1), Pool: "vault", Match: &api.Match{Users: []string{"etl-*"}}}))
		w := newWorkspace(t, c, g).set(
			block("engine_pool", "plain", `spark_conf = { "spark.hadoop.fs.s3a.secret.key" = "x" }`),
			block("engine_pool", "sealed", `secret_spark_conf = { "spark.a" = "b" }`, "secret_spark_conf_version = 1"),
			block("share_policy", "shadowed", `pool = "vault"`, `match = { users = ["etl-1"] }`),
			block("share_policy", "server", "pool = kitsune_engine_pool.plain.name", `share_level = "SERVER"`, `match = { groups = ["bi"] }`),
			block("queue_mapping", "a", `queue = "a"`, `match = { groups = ["x", "y"] }`),
			block("queue_mapping", "b", `queue = "b"`, `match = { groups = ["y", "z"] }`),
			block("config_allowlist", "code", "allow_code = true", `settings = { "spark.jars" = {} }`))
		warnings := w.plan("-out=saved").warnings()
		for _, want := range []string{
			`share policy "shadowed" (priority 100) can never match: share policy "elsewhere" (priority 1) comes first`,
			`queue mapping "a" and queue mapping "b" overlap at priority 100`,
			`spark_conf["spark.hadoop.fs.s3a.secret.key"] of engine pool "plain": this looks like a secret`,
			`engine pool "sealed": whoever runs SQL in this pool can use these secrets`,
			`engine pool "vault" holds secrets`,
			`Check share_level of share policy "server"`,
			`Check allow_code of config allowlist "code"`,
			`Check settings["spark.jars"] of config allowlist "code"`,
		} {
			require.Contains(t, warnings, want)
		}
		w.must("apply", "saved")
		require.Empty(t, w.plan().diagnostics)
	})
}
