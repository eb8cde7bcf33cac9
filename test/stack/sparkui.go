package stack

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
)

// SparkPage returns a page of an engine's Spark UI, such as "jobs/", which must exist.
func (g *Gateway) SparkPage(t testing.TB, engine, path string) string {
	t.Helper()
	ui, err := g.API.SparkUI(t.Context(), engine)
	require.NoError(t, err)
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, g.Endpoint+ui.Path+path, nil)
	require.NoError(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, "%s", page)
	return string(page)
}
