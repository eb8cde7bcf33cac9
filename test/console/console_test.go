package console_test

import (
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const markup = `<img src=x onerror=document.title=0>`

func testConsole(t *testing.T, g *stack.Gateway) {
	ctx, b := t.Context(), newBrowser(t, g.Endpoint)
	run(b, chromedp.EmulateViewport(1280, 720))
	run(b, chromedp.Navigate(g.Endpoint))
	b.fill("#token", "mistyped")
	b.click("#sign-in button")
	b.await("#problem", "the token is not valid here")
	b.await("#page", "^$")
	b.shoot("sign-in")
	reader, err := g.API.IssueToken(ctx, api.TokenRequest{Name: "reader", Role: "read-only"})
	require.NoError(t, err)
	b.fill("#token", reader.Secret)
	b.click("#sign-in button")
	run(b, chromedp.Evaluate[bool]("window.confirm = () => true, true"))

	s := g.Session(t, "alice", nil)
	for _, sql := range []string{"SELECT note, count(*) FROM orders WHERE id > 10 GROUP BY note", "SELECT * FROM big LIMIT 20", "SHOW TABLES"} {
		stack.Query(t, s, sql)
	}
	_, err = s.Query(ctx, "SELECT sum(amount) FROM refunds")
	require.Error(t, err)
	slow, err := s.Start(ctx, slowQuery)
	require.NoError(t, err)
	b.await("#running", `running.*of 30 done`)
	queued, err := g.Session(t, "alice", nil).Start(ctx, "SELECT max(id) FROM orders")
	require.NoError(t, err)
	b.await("#running", `(?s)running.*\b([4-9]|\d\d) of 30 done.*queued.*share policy "everyone"`)
	b.await("#sessions", "alice")
	b.await("#ended", "catalog: TABLE_OR_VIEW_NOT_FOUND")
	for _, phase := range []string{"connect", "cold_start", "warm_start", "execution", "fetch"} {
		b.await("#latency-"+phase+":has(circle)", "median")
	}
	b.shoot("activity")

	b.click("#running button[id^=stop]")
	b.await("#dialog", "needs operator")
	b.click("#sign-out")
	b.await("#page", "^$")
	b.fill("#token", g.Token)
	b.click("#sign-in button")
	b.click("#running button[id^=stop]")
	assert.ErrorContains(t, slow.Wait(ctx), "an administrator")
	require.NoError(t, queued.Wait(ctx))
	b.await("#ended", "canceled")

	stack.Query(t, s, "SELECT 1 AS `"+markup+"`")
	_, err = g.API.Block(ctx, api.BlockRequest{Kind: api.BlockUser, Name: "<b>mallory", For: "1h", Reason: markup})
	require.NoError(t, err)
	asText := regexp.QuoteMeta(markup)
	b.await(".notice", "<b>mallory.*"+asText)
	b.fill("#filter", "onerror")
	b.await("#ended tbody tr:only-child", asText)
	b.click("#ended button")
	b.await("#dialog", "(?s)application_id.*"+asText)
	b.shoot("statement")
	assert.Zero(t, run(b, chromedp.Evaluate[int](`document.querySelectorAll("main img, main b, dialog img").length`)))
	b.click("#close")
	run(b, chromedp.Evaluate[string](find("#filter")+`.value = ""`))

	b.click(`a[href="#engines"]`)
	b.await("#pools", `(?s)etl.*interactive.*1 of 4`)
	b.await("#engines:has(.span.starting):has(.span.active)", `(?s)alice.*active.*local-\d+`)
	b.await("#stopped", "NoSuchPlugin")
	b.shoot("engines")
	b.click("#stopped button[id^=log]")
	b.await("#dialog", "ClassNotFoundException")
	b.click("#close")

	b.click(`a[href="#route"]`)
	b.fill("input[name=user]", "<b>mallory")
	b.click("#ask")
	b.await("#answer", `(?s)refused for now.*allowed.*<b>mallory.*interactive.*jobs.*skipped`)
	b.shoot("route")

	b.click(`a[href="#config"]`)
	b.await("#share-policies", "airflow")
	b.shoot("config")
	assert.Equal(t, "Kitsune", run(b, chromedp.Title()))
}
