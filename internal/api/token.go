package api

import (
	"slices"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// KindToken names API tokens in messages and in the history. A token is not a Resource.
const KindToken Kind = "token"

// Role says what the holder of a token may do.
type Role string

// The roles, each of which includes the one before.
const (
	RoleReadOnly Role = "read-only" // reads configuration and status
	RoleOperator Role = "operator"  // stops and starts work, and writes no configuration
	RoleAdmin    Role = "admin"
)

var roles = []Role{RoleReadOnly, RoleOperator, RoleAdmin}

// ParseRole reads a role in either case and with either dash. It is empty if s names none.
func ParseRole(s string) Role {
	role := Role(strings.ReplaceAll(strings.ToLower(s), "_", "-"))
	if !slices.Contains(roles, role) {
		return ""
	}
	return role
}

// Includes reports whether r may do all that other may.
func (r Role) Includes(other Role) bool { return slices.Index(roles, r) >= slices.Index(roles, other) }

// Lifetimes of temporary tokens.
const (
	DefaultTemporaryTTL = time.Hour
	MaxTemporaryTTL     = 12 * time.Hour
)

// TokenRequest asks for an API token.
type TokenRequest struct {
	Name  string `json:"name,omitzero" doc:"Name of the token. Omitted: a temporary token, which ends with the one that asked for it."`
	Role  string `json:"role,omitzero" doc:"admin, operator or read-only, and no more than the caller's. Omitted: read-only."`
	Scope *Scope `json:"scope,omitzero" doc:"Limits on what the token may change. Omitted: the caller's."`
	TTL   string `json:"ttl,omitzero" doc:"How long the token works, such as 15m. A temporary token lasts 1h unless this is set, and at most 12h."`
}

// Validate reports what is wrong with the request, whoever makes it.
func (r TokenRequest) Validate() Problems {
	c := checker{found: new(Problems), resource: Ref{KindToken, r.Name}}
	if r.Name != "" {
		c.at("name").name(r.Name)
	}
	if r.Role != "" && ParseRole(r.Role) == "" {
		c.at("role").errorf("%q is not one of admin, operator, read-only", r.Role)
	}
	c.at("ttl").positiveDuration(r.TTL)
	if ttl, err := units.ParseDuration(r.TTL); err == nil && r.Name == "" && ttl > MaxTemporaryTTL {
		c.at("ttl").errorf("a temporary token lasts at most %.0fh", MaxTemporaryTTL.Hours())
	}
	c.at("scope").scope(r.Scope)
	return c.done()
}

// Token describes an API token.
type Token struct {
	Name      string    `json:"name" doc:"Name of the token."`
	Role      Role      `json:"role" doc:"admin, operator or read-only."`
	Scope     *Scope    `json:"scope,omitzero" doc:"Limits on what it may change."`
	Temporary bool      `json:"temporary,omitzero" doc:"Whether it ends with the token that asked for it."`
	CreatedBy string    `json:"created_by" doc:"Token or OIDC user that asked for it."`
	CreatedAt time.Time `json:"created_at" doc:"When it was issued."`
	ExpiresAt time.Time `json:"expires_at,omitzero" doc:"When it stops working."`
	Secret    string    `json:"secret,omitzero" doc:"The bearer token. It is shown once, when the token is issued."`
}
