package local

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func TestRefusalsAndChangesAreAudited(t *testing.T) {
	type fields = map[string]any
	ctx, passwords := t.Context(), filepath.Join(t.TempDir(), "passwords")
	hash, err := bcrypt.GenerateFromPassword([]byte("right"), bcrypt.MinCost)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(passwords, append([]byte("superset:"), hash...), 0o600))
	g := stack.Start(t, stack.Options{NoSpark: true, Config: "authentication: {password_file: " + passwords + "}\naudit: {required: true}"})
	require.NoError(t, g.Apply(ctx, api.EnginePool{Name: "pool"}, api.SharePolicy{Name: "everyone", Pool: "pool"}))
	open := func(password string, config map[string]string) error {
		s, err := hs2client.Open(ctx, g.SQL, hs2client.Options{User: "superset", Password: password, Config: config})
		if err == nil {
			_ = s.Close(ctx)
		}
		return err
	}

	t.Run("a proxy user without a rule", func(t *testing.T) {
		assert.ErrorContains(t, open("right", map[string]string{"hive.server2.proxy.user": "bob"}), "superset may not act as bob")
		assert.Subset(t, g.Audited(t, "session_refused", "may not act as bob"),
			fields{"user": "bob", "authenticated_user": "superset", "client_address": "127.0.0.1", "layer": "policy"})
	})
	t.Run("a wrong password", func(t *testing.T) {
		assert.Error(t, open("hunter2", nil))
		assert.Subset(t, g.Audited(t, "login_refused", ""), fields{"user": "superset", "client_address": "127.0.0.1"})
		assert.NotContains(t, string(g.AuditLog()), "hunter2")
	})
	t.Run("a wrong admin token", func(t *testing.T) {
		stranger, err := api.NewClient(api.Connection{Endpoints: []string{g.Endpoint}, Token: "mistyped"})
		require.NoError(t, err)
		assert.Error(t, stranger.StopEngine(ctx, "0"))
		assert.Equal(t, "stop-engine", g.Audited(t, "admin_refused", "")["call"])
	})
	t.Run("a change", func(t *testing.T) {
		require.NoError(t, g.Apply(ctx, api.EnginePool{Name: "pool", DriverMemory: "2g"}))
		change := g.Audited(t, "config_change", `"update"`)
		assert.Equal(t, []any{"driver_memory"}, change["changed"])
		assert.NotEmpty(t, change["actor"])
	})
	t.Run("a block outlasts an apply and a restart", func(t *testing.T) {
		_, err := g.API.Block(ctx, api.BlockRequest{Kind: api.BlockUser, Name: "superset", For: "1h", Reason: "runaway"})
		require.NoError(t, err)
		require.NoError(t, g.Apply(ctx, api.SharePolicy{Name: "everyone", Pool: "pool", Priority: new(1)}))
		require.NoError(t, g.Restart(ctx))
		assert.ErrorContains(t, open("right", nil), "runaway [layer: gateway]")
		assert.Equal(t, "superset", g.Audited(t, "admin_action", "blocking")["user"])
		g.Audited(t, "config_change", `"priority"\]`)
		require.NoError(t, g.API.Unblock(ctx, api.BlockUser, "superset"))
	})
	t.Run("a log that is required and cannot be written", func(t *testing.T) {
		path := filepath.Join(g.DataDir, "logs", "audit", "audit.jsonl")
		g.Audited(t, "admin_action", "unblocking")
		require.NoError(t, os.Remove(path))
		require.NoError(t, os.Mkdir(path, 0o700))
		require.EventuallyWithT(t, func(t *assert.CollectT) {
			assert.ErrorContains(t, open("right", nil), "cannot write its audit log")
		}, 10*time.Second, 100*time.Millisecond)
		assert.Contains(t, g.Log(), `level=ERROR msg="cannot write the audit log`)
		require.NoError(t, os.Remove(path))
		g.Audited(t, "session_refused", "cannot write its audit log")
	})
}
