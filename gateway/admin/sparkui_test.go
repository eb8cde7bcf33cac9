package admin_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func (f *fleet) Page(_ context.Context, id string, target *url.URL) (*http.Response, error) {
	return http.ReadResponse(bufio.NewReader(strings.NewReader(f.page+id+" "+target.String())), nil)
}

func TestASparkUIOpensOnlyWhileItsTokenCould(t *testing.T) {
	ctx, g := t.Context(), start(t, admin.Settings{})
	g.fleet.live = []api.Engine{{ID: "0a", Pool: "team-a", ApplicationID: "app"}, {ID: "0b", Pool: "other", ApplicationID: "app"}, {ID: "0c", State: "starting"}}
	g.fleet.page = "HTTP/1.0 200 OK\r\nContent-Type: text/html\r\nSet-Cookie: a=b\r\nContent-Security-Policy: default-src *\r\nRefresh: 0\r\n\r\n"
	issued, err := g.IssueToken(ctx, api.TokenRequest{Name: "team", Role: "operator", Scope: &api.Scope{NamePrefix: "team-"}})
	require.NoError(t, err)
	team := g.as(issued.Secret)
	_, err = team.SparkUI(ctx, "0b")
	assert.True(t, api.HasCode(err, api.CodeForbidden), err)
	_, err = g.with("read-only", nil).SparkUI(ctx, "0a")
	assert.True(t, api.HasCode(err, api.CodeForbidden), err)
	_, err = g.SparkUI(ctx, "0c")
	assert.ErrorContains(t, err, "still starting")

	ui, err := team.SparkUI(ctx, "0a")
	require.NoError(t, err)
	send := func(method, path, destination string) (int, http.Header, string) {
		request, err := http.NewRequestWithContext(ctx, method, g.url+path, nil)
		require.NoError(t, err)
		request.Close, request.Header = true, http.Header{"Sec-Fetch-Dest": {destination}}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return response.StatusCode, response.Header, string(text)
	}
	_, header, text := send("GET", ui.Path+"jobs/job/?id=1", "iframe")
	assert.Equal(t, "0a /jobs/job/?id=1", text)
	assert.Regexp(t, "^sandbox ", header.Values("Content-Security-Policy")[0])
	assert.NotContains(t, header.Get("Content-Security-Policy"), "allow-same-origin")
	assert.Empty(t, header.Get("Set-Cookie")+header.Get("Refresh"))

	status := func(method, path, destination string) int {
		code, _, _ := send(method, path, destination)
		return code
	}
	assert.Equal(t, 403, status("GET", ui.Path, "document"))
	assert.Equal(t, 405, status("POST", ui.Path, "iframe"))
	assert.Equal(t, 401, status("GET", "/spark/0a/", "iframe"))
	code, _ := g.curl(strings.Split(ui.Path, "/")[2], "GET /v1/engines", "")
	assert.Equal(t, 401, code, "a pass is no token")

	for _, hostile := range []string{"HTTP/1.0 101 Switching\r\n\r\n", "HTTP/1.0 000 None\r\n\r\n"} {
		g.fleet.page = hostile
		assert.Equal(t, 200, status("GET", ui.Path, "iframe"))
	}
	require.NoError(t, g.RevokeToken(ctx, "team"))
	assert.Equal(t, 401, status("GET", ui.Path, "iframe"))
}
