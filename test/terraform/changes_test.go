package terraform_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func TestChangesOutsideTerraform(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		ctx, pools := t.Context(), api.For[api.EnginePool](g.API)
		w := newWorkspace(t, c, g).set(block("engine_pool", "p", `driver_memory = "2g"`))
		w.apply()

		require.NoError(t, g.Apply(ctx, api.EnginePool{Name: "p", DriverMemory: "2g", Labels: map[string]string{"by": "hand"}}))
		require.Equal(t, []string{"update kitsune_engine_pool.p"}, w.apply().changes, "drift is planned")
		require.Nil(t, stored[api.EnginePool](t, g, "p").Labels)

		proxy := httptest.NewServer(http.NotFoundHandler())
		defer proxy.Close()
		behindProxy := *w
		behindProxy.env = append(behindProxy.env, "KITSUNE_ENDPOINT="+proxy.URL)
		behindProxy.fails("not as a Kitsune admin API does", apply...)
		require.Contains(t, w.must("state", "list").text, "kitsune_engine_pool.p", "a proxy's 404 is not a deletion")

		require.NoError(t, pools.Delete(ctx, "p", ""))
		require.Equal(t, []string{"create kitsune_engine_pool.p"}, w.apply().changes)

		for _, planned := range []string{block("engine_pool", "p", `driver_memory = "3g"`), ""} {
			w.set(planned).plan("-out=saved")
			meanwhile := api.EnginePool{Name: "p", DriverMemory: fmt.Sprint(len(planned)+1, "g")}
			require.NoError(t, g.Apply(ctx, meanwhile))
			w.fails("has changed since it was read", "apply", "-json", "saved")
			require.Equal(t, meanwhile.DriverMemory, stored[api.EnginePool](t, g, "p").DriverMemory)
		}
		w.plan("-out=saved")
		require.NoError(t, pools.Delete(ctx, "p", ""))
		w.must("apply", "saved")
	})
}

func TestAWriteWhoseAnswerIsLostIsAppliedOnce(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		target, err := url.Parse(g.Endpoint)
		require.NoError(t, err)
		var seen sync.Map
		lossy := httputil.NewSingleHostReverseProxy(target)
		lossy.ModifyResponse = func(resp *http.Response) error {
			key := resp.Request.Header.Get("Idempotency-Key")
			if _, again := seen.LoadOrStore(key, true); key != "" && !again {
				return errors.New("the answer is lost")
			}
			return nil
		}
		proxy := httptest.NewServer(lossy)
		defer proxy.Close()

		w := newWorkspace(t, c, g)
		w.env = append(w.env, "KITSUNE_ENDPOINT="+proxy.URL)
		for _, config := range []string{block("engine_pool", "p"), block("engine_pool", "p", "max_engines = 2"), ""} {
			w.set(config).apply()
		}
		history, err := g.API.History(t.Context(), api.Ref{})
		require.NoError(t, err)
		require.Len(t, history, 3)
	})
}

func TestBlanksAndNullsConverge(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		w := newWorkspace(t, c, g).set(
			block("engine_pool", "p", `driver_memory = ""`, `executor_memory = ""`, `max_engines = null`, `spark_conf = { "spark.a" = null, "spark.b" = 1 }`),
			block("share_policy", "s", "pool = kitsune_engine_pool.p.name", `fallback_pool = ""`, `limits = { statement_timeout = "" }`))
		w.apply()
		w.settled()
		require.Equal(t, api.WithDefaults(api.EnginePool{Name: "p", SparkConf: map[string]string{"spark.b": "1"}}), stored[api.EnginePool](t, g, "p"))
	})
}

// The state is that of a release that had none of the attributes with defaults, nor ETags.
func TestAnOldStatePlansNothing(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		require.NoError(t, g.Apply(t.Context(), api.EnginePool{Name: "p"}))
		w := newWorkspace(t, c, g).set(block("engine_pool", "p"))
		w.write("terraform.tfstate", fmt.Sprintf(`{"version": 4, "terraform_version": "1.5.0", "serial": 1, "lineage": "old", "resources": [{
			"mode": "managed", "type": "kitsune_engine_pool", "name": "p", "provider": "provider[\"%s\"]",
			"instances": [{"schema_version": 0, "attributes": {"name": "p"}}]}]}`, stack.ProviderSource))
		w.settled()
	})
}

func TestTwoWorkspacesWriteAtOnce(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		var workspaces []*workspace
		for _, team := range []string{"a", "b"} {
			workspaces = append(workspaces, newWorkspace(t, c, g).set(strings.ReplaceAll(`resource "kitsune_queue_mapping" "m" {
				count = 25
				name  = "TEAM-${count.index}"
				match = { users = ["TEAM-${count.index}"] }
				queue = "TEAM"
			}`, "TEAM", team)))
		}
		var wg sync.WaitGroup
		for _, w := range workspaces {
			wg.Go(func() {
				o := w.run(apply...)
				assert.False(t, o.failed, o.text)
			})
		}
		wg.Wait()
		all, err := api.For[api.QueueMapping](g.API).List(t.Context(), "")
		require.NoError(t, err)
		require.Len(t, all, 50)
	})
}

func TestSwappingPrioritiesIsOneApplyInPlace(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		mapping := func(name string, priority int) string {
			return block("queue_mapping", name, fmt.Sprint("priority = ", priority), `queue = "q"`, `match = { groups = ["`+name+`"] }`)
		}
		w := newWorkspace(t, c, g)
		w.set(mapping("a", 1), mapping("b", 2)).apply()
		require.Equal(t, []string{"update kitsune_queue_mapping.a", "update kitsune_queue_mapping.b"}, w.set(mapping("a", 2), mapping("b", 1)).apply().changes)
		require.Equal(t, []int{2, 1}, []int{*stored[api.QueueMapping](t, g, "a").Priority, *stored[api.QueueMapping](t, g, "b").Priority})
	})
}

func TestReplacingAPoolInUse(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		config := func(name string, createFirst bool) string {
			return fmt.Sprintf(`resource "kitsune_engine_pool" "p" {
				name = %q
				lifecycle { create_before_destroy = %t }
			}
			`, name, createFirst) + block("share_policy", "analysts", "pool = kitsune_engine_pool.p.name")
		}
		w := newWorkspace(t, c, g)
		w.set(config("old", false)).apply()
		w.set(config("new", false)).fails(`engine pool "old" is in use by share policy "analysts"`, apply...)

		w.set(config("new", true)).apply()
		require.Equal(t, "new", stored[api.SharePolicy](t, g, "analysts").Pool)

		w.fails(`engine pool "new" already exists`, append(apply, "-replace=kitsune_engine_pool.p")...)
		w.settled()
		pools, err := api.For[api.EnginePool](g.API).List(t.Context(), "")
		require.NoError(t, err)
		require.Equal(t, []api.EnginePool{api.WithDefaults(api.EnginePool{Name: "new"})}, pools)
	})
}
