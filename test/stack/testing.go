package stack

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
)

// Start launches a gateway that lives as long as the test, and shows its logs if the test fails.
// An engine takes seconds to start, so let subtests share a gateway.
func Start(t testing.TB, o Options) *Gateway {
	t.Helper()
	g, err := Launch(t.Context(), o)
	require.NoError(t, err)
	t.Cleanup(func() {
		if t.Failed() {
			g.showLogs(t)
		}
		assert.NoError(t, g.Close())
	})
	return g
}

func (g *Gateway) showLogs(t testing.TB) {
	t.Helper()
	const lastLines = 60
	_ = filepath.WalkDir(g.Dir, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Ext(path) == ".log" && filepath.Base(path) != "derby.log" {
			text, _ := os.ReadFile(path)
			lines := slices.Collect(strings.Lines(string(text)))
			t.Logf("end of %s:\n%s", strings.TrimPrefix(path, g.Dir+"/"), strings.Join(lines[max(0, len(lines)-lastLines):], ""))
		}
		return nil
	})
}

// Apply creates each resource, or replaces the one that has its name.
func (g *Gateway) Apply(ctx context.Context, resources ...api.Resource) error {
	for _, r := range resources {
		collection := g.API.In(api.CollectionOf(r.Ref().Kind))
		_, etag, err := collection.Get(ctx, r.Ref().Name)
		if err == nil {
			_, _, err = collection.Update(ctx, r, etag)
		} else {
			_, _, err = collection.Create(ctx, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Session opens a session that is closed when the test ends, if it is still open.
func (g *Gateway) Session(t testing.TB, user string, config map[string]string) *hs2client.Session {
	t.Helper()
	s, err := g.Open(t.Context(), user, config)
	require.NoError(t, err)
	t.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		_ = s.Close(ctx) // The test may have ended the session or the gateway on purpose.
	})
	return s
}

// Query runs a statement that must succeed and returns its rows.
func Query(t testing.TB, s *hs2client.Session, sql string) [][]any {
	t.Helper()
	rows, err := s.Query(t.Context(), sql)
	require.NoError(t, err, sql)
	return rows
}
