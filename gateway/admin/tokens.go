package admin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/safefile"
)

// TokenFile is the file in the data directory that holds the bootstrap token.
const TokenFile = "admin.token"

// bootstrapSecret reads the token file, which an operator may have supplied, or makes it.
func bootstrapSecret(dataDir string, log *slog.Logger) (string, error) {
	const shortest = 24
	path := filepath.Join(dataDir, TokenFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		content = []byte(token.NewSecret(token.Bootstrap) + "\n")
		if err = safefile.Write(path, content); err == nil {
			log.Info("wrote the first admin token", "file", path)
		}
	}
	if err != nil {
		return "", fmt.Errorf("the admin token: %w", err)
	}
	secret := strings.TrimSpace(string(content))
	if len(secret) < shortest || strings.ContainsFunc(secret, unicode.IsSpace) {
		return "", fmt.Errorf("%s must hold one token of at least %d characters; delete it to get a new one", path, shortest)
	}
	return secret, nil
}

func (s *Server) serveTokens() {
	serve(s, operation{
		route: "POST /v1/tokens", id: "issue-token", role: api.RoleReadOnly, status: http.StatusCreated,
		summary: "Issue a token. Only an admin without a scope issues named ones",
	},
		func(ctx context.Context, caller token.Caller, in *body[api.TokenRequest]) (*body[api.Token], error) {
			issued, err := s.tokens.Issue(ctx, caller, in.Body)
			return &body[api.Token]{issued}, err
		})
	serve(s, operation{route: "GET /v1/tokens", id: "list-tokens", role: api.RoleAdmin, summary: "List tokens"},
		func(ctx context.Context, caller token.Caller, in *Paging) (*body[api.Page[api.Token]], error) {
			tokens, err := s.tokens.List(ctx, caller)
			return page(tokens, *in, func(t api.Token) string { return t.Name }), err
		})
	serve(s, operation{
		route: "DELETE /v1/tokens/{name}", id: "revoke-token", role: api.RoleReadOnly,
		summary: "Revoke a token. Only an admin without a scope revokes named ones",
	},
		func(ctx context.Context, caller token.Caller, in *Named) (*struct{}, error) {
			return nil, s.tokens.Revoke(ctx, caller, in.Name)
		})
}
