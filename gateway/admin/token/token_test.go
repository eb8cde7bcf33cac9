package token_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/history"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/bolt"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

type fixture struct {
	*token.Tokens
	t    *testing.T
	path string
	root token.Caller
}

func newFixture(t *testing.T) *fixture {
	f := &fixture{t: t, path: filepath.Join(t.TempDir(), "store.db")}
	s, err := bolt.Open(f.path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	f.Tokens = token.New(s, history.New(s), "chosen by an operator")
	f.root, _, err = f.Authenticate(t.Context(), "chosen by an operator")
	require.NoError(t, err)
	return f
}

func (f *fixture) issue(by token.Caller, req api.TokenRequest) (api.Token, token.Caller) {
	f.t.Helper()
	issued, err := f.Issue(f.t.Context(), by, req)
	require.NoError(f.t, err)
	caller, ok, err := f.Authenticate(f.t.Context(), issued.Secret)
	require.NoError(f.t, err)
	require.True(f.t, ok)
	return issued, caller
}

func (f *fixture) works(secret string) bool {
	_, ok, _ := f.Authenticate(f.t.Context(), secret)
	return ok
}

func TestOnlyTheExactSecretWorksAndItIsNotStored(t *testing.T) {
	f := newFixture(t)
	issued, caller := f.issue(f.root, api.TokenRequest{Name: "ci.prod", Role: "READ_ONLY"})
	require.Equal(t, api.RoleReadOnly, caller.Role)
	for _, wrong := range []string{"", "kitsune_", "kitsune_ci.prod.", "kitsune_bootstrap.x", "kitsune_../x.y", issued.Secret + "x"} {
		require.False(t, f.works(wrong), wrong)
	}
	file, err := os.ReadFile(f.path)
	require.NoError(t, err)
	require.NotContains(t, string(file), strings.TrimPrefix(issued.Secret, "kitsune_ci.prod."))
}

func TestRevokingATokenEndsItsTemporaryOnes(t *testing.T) {
	f := newFixture(t)
	parent, caller := f.issue(f.root, api.TokenRequest{Name: "ci"})
	child, _ := f.issue(caller, api.TokenRequest{})
	require.NoError(t, f.Revoke(t.Context(), f.root, "ci"))
	f.issue(f.root, api.TokenRequest{Name: "ci"})
	require.False(t, f.works(parent.Secret))
	require.False(t, f.works(child.Secret))
}

func TestNoTokenOutgrowsItsIssuer(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	scope := &api.Scope{NamePrefix: "a-"}
	_, team := f.issue(f.root, api.TokenRequest{Name: "team", Role: "admin", Scope: scope})
	_, reader := f.issue(f.root, api.TokenRequest{Name: "reader"})
	_, temporary := f.issue(f.root, api.TokenRequest{Role: "admin"})
	for _, c := range []struct {
		by   token.Caller
		req  api.TokenRequest
		want string
	}{
		{reader, api.TokenRequest{Role: "operator"}, "cannot issue a token with the role operator"},
		{reader, api.TokenRequest{Name: "x"}, "only an admin without a scope"},
		{team, api.TokenRequest{Name: "x"}, "only an admin without a scope"},
		{team, api.TokenRequest{Scope: &api.Scope{}}, "inherit"},
		{temporary, api.TokenRequest{}, "a temporary token cannot issue"},
		{f.root, api.TokenRequest{TTL: "13h"}, "at most 12h"},
		{f.root, api.TokenRequest{Name: "team"}, "already exists"},
		{f.root, api.TokenRequest{Name: "bootstrap"}, "already exists"},
		{f.root, api.TokenRequest{Scope: &api.Scope{Kinds: []string{"pools"}}}, "not one of engine_pool"},
	} {
		_, err := f.Issue(ctx, c.by, c.req)
		require.ErrorContains(t, err, c.want)
	}
	own, inherited := f.issue(team, api.TokenRequest{Role: "admin"})
	require.Equal(t, scope, inherited.Scope)
	require.ErrorContains(t, f.Revoke(ctx, reader, own.Name), "only an admin")
	require.ErrorContains(t, f.Revoke(ctx, team, "reader"), "only an admin")
	require.ErrorContains(t, f.Revoke(ctx, temporary, "reader"), "only an admin")
	require.NoError(t, f.Revoke(ctx, team, own.Name))
}

func TestTokensExpireWithTheirIssuer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		_, brief := f.issue(f.root, api.TokenRequest{Name: "brief", Role: "admin", TTL: "PT30M"})
		lasting, _ := f.issue(brief, api.TokenRequest{Name: "lasting"})
		temporary, _ := f.issue(f.root, api.TokenRequest{})

		time.Sleep(30 * time.Minute)
		_, _, err := f.Authenticate(t.Context(), lasting.Secret)
		require.ErrorContains(t, err, "expired at")
		require.True(t, f.works(temporary.Secret))

		time.Sleep(30 * time.Minute)
		require.False(t, f.works(temporary.Secret))
		f.issue(f.root, api.TokenRequest{Name: "brief"})
		left, err := f.List(t.Context(), f.root)
		require.NoError(t, err)
		require.Len(t, left, 1)
		require.True(t, api.HasCode(f.Revoke(t.Context(), f.root, "lasting"), api.CodeNotFound), "expired tokens are swept")
	})
}
