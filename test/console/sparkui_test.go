package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// poolSecret is under a name that Spark would not take for a secret's.
const poolSecret = "correct-horse-battery"

func signedIn(t *testing.T, g *stack.Gateway, expected ...string) browser {
	b := newBrowser(t, g.Endpoint, expected...)
	run(b, chromedp.EmulateViewport(1280, 900))
	run(b, chromedp.Navigate(g.Endpoint+"/console/#engines"))
	b.fill("#token", g.Token)
	b.click("#sign-in button")
	return b
}

func testSparkUI(t *testing.T, g *stack.Gateway) {
	const title = "document.title = 0"
	s := g.Session(t, "alice", nil)
	built := func() bool {
		return stack.Query(t, s, "SELECT java_method('java.lang.System', 'getProperty', 'spark.ui.proxyBase', 'unset')")[0][0] != "unset"
	}
	assert.False(t, built(), "before anyone opens it")
	stack.Query(t, s, "SELECT id % 3, count(*), '<script>"+title+"</script>' FROM range(100) GROUP BY 1")
	var elsewhere atomic.Int32
	outside := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { elsewhere.Add(1) }))
	defer outside.Close()
	b := signedIn(t, g, outside.URL)
	b.click("#engines button[id^=spark]")
	ui := b.inFrame()

	ui.await("#completedJob-table", regexp.QuoteMeta("<script>"+title))
	b.shoot("spark-jobs")
	ui.click("#completedJob-table a.name-link")
	ui.await("body", "Details for Job")
	ui.click("#job-dag-viz")
	ui.await("#dag-viz-graph:has(svg .cluster)", "")
	ui.click("#completedStage-table a.name-link")
	ui.await("#active-tasks-table tbody", "SUCCESS") // filled from Spark's REST API
	ui.await("body:not(:has(.blockUI)) #summary-metrics-table", "Duration")
	b.shoot("spark-stage")
	ui.click(`.nav-link[href$="/executors/"]`)
	ui.await("#active-executors-table tbody", "driver")
	ui.click(`.nav-link[href$="/SQL/"]`)
	ui.click(`table a[href*="execution/?id="]`)
	ui.await("#plan-viz-graph:has(svg .node)", "HashAggregate")
	b.shoot("spark-sql")
	ui.click(`.nav-link[href$="/environment/"]`)
	ui.await("body", `spark\.example\.motto\s+\*+\(redacted\)`)
	b.shoot("spark-environment")
	ui.click(".navbar-brand a") // which redirects
	ui.await("body", "Spark Jobs")
	assert.True(t, built())

	engines, err := g.API.Engines(t.Context(), api.EngineFilter{Owner: "alice"})
	require.NoError(t, err)
	for _, path := range []string{"environment/", "api/v1/applications/" + engines[0].ApplicationID + "/environment"} {
		page := g.SparkPage(t, engines[0].ID, path)
		assert.Contains(t, page, "spark.example.motto")
		assert.NotContains(t, page, poolSecret)
	}

	// What a script would find if it did get into a page.
	for _, reach := range []string{"parent.sessionStorage.token", "parent.document.body", "sessionStorage.token", "top.location = '/'"} {
		assert.Equal(t, "SecurityError", evaluate[string](ui, "try { "+reach+"; 'allowed' } catch (e) { e.name }"), reach)
	}
	assert.Equal(t, "refused", evaluate[string](ui, fmt.Sprintf("fetch(%q, {mode: 'no-cors'}).then(() => 'sent', () => 'refused')", outside.URL)))
	evaluate[bool](ui, fmt.Sprintf("location = %q, true", outside.URL))
	eventually(t, func(c *assert.CollectT) {
		address, _ := ui.evaluate("location.href")
		assert.Contains(c, address, "chrome-error:")
	})
	assert.Zero(t, elsewhere.Load())
}

// testButtons ends what the other parts have shared, but for the gateway.
func testButtons(t *testing.T, g *stack.Gateway) {
	ended, stranded := g.Session(t, "alice", nil), g.Session(t, "alice", nil)
	stack.Query(t, stranded, "SELECT 1")
	stack.Query(t, ended, "SELECT 1")
	b := signedIn(t, g)
	run(b, chromedp.Evaluate[bool]("window.confirm = () => true, true"))
	b.click(`a[href="#activity"]`)
	b.click(fmt.Sprintf("#stop-%x", ended.Handle.SessionId.GUID))
	b.await("#sessions tbody tr:only-child", "alice")
	_, err := ended.Query(t.Context(), "SELECT 1")
	assert.ErrorContains(t, err, "an administrator (token:bootstrap) stopped the session")
	stack.Query(t, stranded, "SELECT 1")

	b.click(`a[href="#engines"]`)
	b.click("#engines button[id^=stop]")
	b.await("#engines", "None")
	_, err = stranded.Query(t.Context(), "SELECT 1")
	assert.ErrorContains(t, err, "an administrator stopped it")
}
