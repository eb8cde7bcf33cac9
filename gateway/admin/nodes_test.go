package admin_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// others has a nil for a node that is down.
type others map[string]*gateway

func (o others) Others() []string { return slices.Collect(maps.Keys(o)) }

func (o others) Ask(_ context.Context, address string, request []byte) ([]byte, error) {
	if o[address] == nil {
		return nil, errors.New("connection refused")
	}
	return o[address].server.Answer(request), nil
}

func TestOneNodeListsAndStopsTheWorkOfAll(t *testing.T) {
	b := startNode(t, "b", nil, admin.Settings{})
	nodes := others{"b:1": b}
	ctx, a := t.Context(), startNode(t, "a", nodes, admin.Settings{})
	const count = 1200 // several pages
	for i := range count {
		f, id := a.fleet, fmt.Sprintf("%04d", i)
		if i%100 != 0 {
			f = b.fleet
		}
		f.sessions = append(f.sessions, api.Session{ID: id, Pool: "other"})
		f.statements = append(f.statements, api.Statement{ID: id, Origin: api.Origin{Pool: "other", User: "u" + id}})
	}
	b.fleet.sessions = append(b.fleet.sessions, a.fleet.sessions[0]) // on its way from one to the other
	sessions, err := a.Sessions(ctx)
	require.NoError(t, err)
	require.Len(t, sessions, count)
	assert.Equal(t, []string{"b", "a"}, []string{sessions[99].Node, sessions[100].Node})
	statements, err := a.Statements(ctx, api.StatementFilter{User: "u0007"})
	require.NoError(t, err)
	require.Len(t, statements, 1)
	assert.Equal(t, "b", statements[0].Node)

	team := a.with("operator", &api.Scope{NamePrefix: "team-"})
	assert.True(t, api.HasCode(team.CancelStatement(ctx, "0001"), api.CodeForbidden))
	assert.True(t, api.HasCode(team.StopSession(ctx, "0002"), api.CodeForbidden))
	require.NoError(t, errors.Join(a.CancelStatement(ctx, "0003"), a.StopSession(ctx, "0004")))
	assert.Equal(t, []string{"0003", "0004"}, b.fleet.ended)
	assert.Empty(t, a.fleet.ended)

	nodes["c:1"] = nil
	_, answer := a.curl("", "GET /v1/statements?user=u0007", "")
	assert.Regexp(t, `"operation":"0007".*"warning":"the list is incomplete: the node at c:1 did not answer \(connection refused\)"`, answer)
	status, answer := a.curl("", "DELETE /v1/statements/9999", "")
	assert.Equal(t, 503, status, answer)
}
