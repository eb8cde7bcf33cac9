package admin_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func (f *fleet) Statements() []api.Statement             { return slices.Clone(f.statements) }
func (*fleet) EndedStatements() []api.Statement          { return nil }
func (*fleet) Latency() []api.Phase                      { return []api.Phase{} }
func (f *fleet) CancelStatement(id, _ string)            { f.ended = append(f.ended, id) }
func (f *fleet) StopSession(id, _ string)                { f.ended = append(f.ended, id) }
func (*fleet) RefreshLog(context.Context, string) string { return "" }

func TestOperatorsKeepToTheirRoleAndScope(t *testing.T) {
	g := start(t, admin.Settings{}, api.EnginePool{Name: "team-a"}, api.EnginePool{Name: "other"})
	ctx, logs := t.Context(), filepath.Join(g.backend.DataDir, "logs", "engines")
	require.NoError(t, os.MkdirAll(logs, 0o700))
	for id, pool := range map[string]string{"0a": "team-a", "0b": "other"} {
		g.fleet.stopped = append(g.fleet.stopped, api.Engine{ID: id, Pool: pool})
		g.fleet.sessions = append(g.fleet.sessions, api.Session{ID: id, Pool: pool})
		g.fleet.statements = append(g.fleet.statements, api.Statement{ID: id, Origin: api.Origin{Pool: pool}})
		require.NoError(t, os.WriteFile(filepath.Join(logs, id+".log"), []byte(strings.Repeat("early\n", 1<<19)+"last\n"), 0o600))
	}
	as := func(r api.TokenRequest) *api.Client {
		issued, err := g.IssueToken(ctx, r)
		require.NoError(t, err)
		return g.as(issued.Secret)
	}
	reader := as(api.TokenRequest{Name: "reader", Role: "read-only"})
	team := as(api.TokenRequest{Name: "team", Role: "operator", Scope: &api.Scope{NamePrefix: "team-"}})
	try := func(c *api.Client, id, pool string) []error {
		_, logErr := c.EngineLog(ctx, id, 1)
		_, blockErr := c.Block(ctx, api.BlockRequest{Kind: api.BlockPool, Name: pool, For: "1h"})
		return []error{logErr, c.CancelStatement(ctx, id), c.StopSession(ctx, id), blockErr, c.Unblock(ctx, api.BlockPool, pool)}
	}
	for _, err := range try(team, "0a", "team-a") {
		assert.NoError(t, err)
	}
	_, blockUser := team.Block(ctx, api.BlockRequest{Kind: api.BlockUser, Name: "alice", For: "1h"})
	_, unlisted := team.EngineLog(ctx, "0c", 1)
	for i, err := range slices.Concat(try(team, "0b", "other"), try(reader, "0a", "team-a"), []error{blockUser, unlisted}) {
		assert.True(t, api.HasCode(err, api.CodeForbidden), "%d: %v", i, err)
	}
	for i, err := range try(g.Client, "0c", "none") {
		assert.True(t, api.HasCode(err, api.CodeNotFound), "%d: %v", i, err)
	}

	log, err := g.EngineLog(ctx, "0a", 2)
	require.NoError(t, err)
	assert.Equal(t, api.EngineLog{Text: "early\nlast\n", Omitted: 6<<19 - 6}, log)
	_, err = g.EngineLog(ctx, "../engines/0a", 2)
	assert.ErrorContains(t, err, "an engine's id")
}
