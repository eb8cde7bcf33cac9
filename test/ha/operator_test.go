package ha

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// operator works through one node on what another has.
func (r *trial) operator(t *testing.T) {
	ctx, owner, other := t.Context(), r.nodes[0], r.nodes[1]
	s := owner.Session(t, "alice", nil)
	op, err := s.Start(ctx, "SELECT id AS unread FROM range(0, 100000000, 1, 1) LIMIT 50000000")
	require.NoError(t, err)
	session, statement := fmt.Sprintf("%x", s.Handle.SessionId.GUID), fmt.Sprintf("%x", op.Handle.OperationId.GUID)

	statements, err := other.API.Statements(ctx, api.StatementFilter{User: "alice"})
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(statements, func(st api.Statement) bool { return st.ID == statement && st.Node != "" }), "%+v", statements)
	require.NoError(t, kitsune(t, adminToken, "statements", "stop", statement, "--endpoint", other.Endpoint))
	_, err = op.Collect(ctx)
	assert.ErrorContains(t, err, "an administrator")

	require.NoError(t, kitsune(t, adminToken, "sessions", "stop", session, "--endpoint", other.Endpoint))
	_, err = s.Query(ctx, "SELECT 1")
	assert.ErrorContains(t, err, "stopped the session")
}

func TestAListSaysWhichNodeItLacks(t *testing.T) {
	f := fleetWithoutSpark(t).start(t, 2)
	var warning string
	client, err := api.NewClient(api.Connection{Endpoints: []string{f.nodes[1].Endpoint}, Token: adminToken, Warn: func(w string) { warning = w }})
	require.NoError(t, err)
	defer client.Close()
	_, err = client.Sessions(t.Context())
	require.NoError(t, err)
	assert.Empty(t, warning)

	f.nodes[0].Kill()
	_, err = client.Sessions(t.Context())
	require.NoError(t, err)
	assert.Regexp(t, `incomplete: the node at 127.0.0.1:\d+ did not answer`, warning)
}
