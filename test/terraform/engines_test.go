package terraform_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// One real engine serves all the CLIs.
func TestPlansAndARunningEngine(t *testing.T) {
	g := stack.Start(t, stack.Options{})
	engines := func() []api.Engine {
		engines, err := g.API.Engines(t.Context(), api.EngineFilter{Pool: "p", Owner: "alice"})
		require.NoError(t, err)
		return engines
	}
	config := func(memory, idle string, more ...string) string {
		return block("engine_pool", "p", append(more, "max_engines = 1", "spare_engines = 1", "driver_memory = "+memory, "engine_idle_timeout = "+idle)...)
	}
	// With room for one engine, the one that proves the pool stays as its spare and then serves alice.
	newWorkspace(t, newest, g).set(config(`"1g"`, `"90m"`, "wait_for_ready = true"), block("share_policy", "s", "pool = kitsune_engine_pool.p.name")).apply()
	require.Contains(t, g.Log(), `msg="engine registered"`, "the apply waited for an engine")
	for range 2 {
		stack.Query(t, g.Session(t, "alice", nil), "SELECT 1")
	}
	require.Len(t, engines(), 1)
	id := engines()[0].ID

	for _, c := range []cli{oldest, newest, tofu} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorkspace(t, c, g).set(config(`"1g"`, `"90m"`))
			w.must("import", "kitsune_engine_pool.p", "p")
			w.write("engines.tf", `data "kitsune_engines" "alice" { owner = "alice" }
				output "engines" { value = join(",", [for e in data.kitsune_engines.alice.engines : "${e.id} ${e.sessions} ${e.history[0].state}"]) }`)
			w.apply()

			respelled := w.set(config(`"1024m"`, `"1h30m"`)).apply()
			require.Equal(t, []string{"update kitsune_engine_pool.p"}, respelled.changes)
			require.Empty(t, respelled.diagnostics)
			pool := stored[api.EnginePool](t, g, "p")
			require.Equal(t, []string{"1024m", "1h30m"}, []string{pool.DriverMemory, pool.EngineIdleTimeout})
			require.Equal(t, id+" 2 requested", w.must("output", "-raw", "engines").text)

			require.Contains(t, w.set(config(`"2g"`, `"90m"`)).plan().warnings(), `This change replaces 1 running engine (2 open sessions) of engine pool "p"`)
			require.Contains(t, w.set(config("terraform_data.size.output", `"90m"`), `resource "terraform_data" "size" { input = "2g" }`).plan().warnings(), "may replace 1 running engine")
			require.Contains(t, w.set().plan().warnings(), "This change retires 1 running engine (2 open sessions)")

			require.Len(t, engines(), 1)
			require.Equal(t, []any{id, false}, []any{engines()[0].ID, engines()[0].Draining})
		})
	}

	w := newWorkspace(t, newest, g).set("action \"kitsune_recycle_pool\" \"p\" {\nconfig { pool = \"p\" }\n}")
	require.Contains(t, w.apply("-invoke=action.kitsune_recycle_pool.p").text, "Draining 1 engine")
	require.EventuallyWithT(t, func(t *assert.CollectT) {
		for _, e := range engines() {
			assert.True(t, e.ID != id || e.Draining)
		}
	}, time.Minute, 100*time.Millisecond)
}

func TestAPoolThatIsNotReadyFailsTheApply(t *testing.T) {
	g := stack.Start(t, stack.Options{})
	const wait, broken = "wait_for_ready = true", `spark_conf = { "spark.driver.extraJavaOptions" = "-Xss1k" }`
	for _, c := range []cli{oldest, newest, tofu} {
		t.Run(c.name, func(t *testing.T) {
			name := strings.ReplaceAll(c.name, ".", "_")
			address := "kitsune_engine_pool." + name
			w := newWorkspace(t, c, g)

			w.set(block("engine_pool", name, wait, `timeouts { create = "300ms" }`)).fails("no engine was ready before the timeout", apply...)
			require.Contains(t, w.read("terraform.tfstate"), `"tainted"`)
			require.Equal(t, []string{"replace " + address}, w.set(block("engine_pool", name)).apply().changes)

			w.set(block("engine_pool", name, wait, broken, "launch_retries = 0")).fails("stack size specified is too small", apply...)
			require.Equal(t, []string{"update " + address}, w.plan().changes, "the failure is not forgotten")
			w.apply("-destroy")
		})
	}
}
