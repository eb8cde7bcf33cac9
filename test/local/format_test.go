package local

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// testdata/format1/data is a data directory that a gateway wrote in format 1. Every later version
// must open it, so it is never regenerated: a new format gets a directory beside it.
func TestDataInFormat1Opens(t *testing.T) {
	const fixture = "testdata/format1"
	ctx := t.Context()
	read := func(name string) []byte {
		content, err := os.ReadFile(filepath.Join(fixture, name))
		require.NoError(t, err)
		return content
	}
	g := stack.Start(t, stack.Options{NoSpark: true, Prepare: func(dir string) error { return os.CopyFS(dir, os.DirFS(fixture+"/data")) }})

	var written map[string]api.Attributes
	require.NoError(t, json.Unmarshal(read("resources.json"), &written))
	for _, c := range api.Collections {
		if want, inFixture := written[c.Path]; inFixture {
			all, err := g.API.In(c).List(ctx, "")
			require.NoError(t, err)
			require.Len(t, all, 1)
			got := api.AttributesOf(all[0])
			for name, value := range want {
				require.JSONEq(t, string(value), string(got[name]), "%s %s", c.Kind, name)
			}
			delete(written, c.Path)
		}
	}
	require.Empty(t, written)

	route, err := g.API.Route(ctx, api.RouteRequest{User: "alice", Groups: []string{"analysts"}})
	require.NoError(t, err)
	require.Equal(t, "root.analysts", route.Queue)
	require.Contains(t, route.EngineConf, "spark.custom.password", "the sealed secrets open")

	team, err := api.NewClient(api.Connection{Endpoints: []string{g.Endpoint}, Token: string(read("team.token"))})
	require.NoError(t, err)
	defer team.Close()
	_, _, err = api.For[api.EnginePool](team).Create(ctx, api.EnginePool{Name: "other"})
	require.True(t, api.HasCode(err, api.CodeForbidden), "the token keeps its scope: %v", err)
	_, _, err = api.For[api.EnginePool](team).Create(ctx, api.EnginePool{Name: "team-pool"})
	require.NoError(t, err)

	history, err := g.API.History(ctx, api.Ref{})
	require.NoError(t, err)
	require.Len(t, history, 7, "five resources, the token, and the write above")
}
