package admin

import (
	"errors"
	"fmt"
	"net"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles"
)

// DefaultAddress is where the admin API listens unless it is told otherwise.
const DefaultAddress = "127.0.0.1:10099"

// Settings is the `admin` section of the server's file.
type Settings struct {
	Listen string             `yaml:"listen"`
	TLS    *tlsfiles.Settings `yaml:"tls"`
	OIDC   *OIDCSettings      `yaml:"oidc"`
}

// OIDCSettings lets the holders of an identity provider's tokens in, by their groups.
type OIDCSettings struct {
	auth.OIDCSettings `yaml:",inline"`
	// Roles are tried in order, and the first whose group the user is in applies.
	Roles []GroupRole `yaml:"roles"`
}

// GroupRole says what the members of a group may do.
type GroupRole struct {
	Group string     `yaml:"group"`
	Role  string     `yaml:"role"`
	Scope *api.Scope `yaml:"scope"`
}

// Files lists the secret files that s names.
func (s Settings) Files() []string { return s.TLS.Files() }

func (s Settings) validate() error {
	host, _, err := net.SplitHostPort(s.Listen)
	switch {
	case err != nil:
		return fmt.Errorf("admin.listen: %q is not HOST:PORT", s.Listen)
	case s.TLS == nil && !api.IsLoopback(host):
		return fmt.Errorf("admin.listen: tokens would reach %s unencrypted; set admin.tls, or listen on 127.0.0.1", s.Listen)
	case s.OIDC == nil:
		return nil
	case len(s.OIDC.Roles) == 0:
		return errors.New("admin.oidc.roles: give at least one group a role, or nobody gets in")
	}
	for i, r := range s.OIDC.Roles {
		if r.Group == "" || api.ParseRole(r.Role) == "" {
			return fmt.Errorf("admin.oidc.roles[%d]: give a group and a role, which is admin, operator or read-only", i)
		}
		if problems := r.Scope.Validate(api.Ref{}).Errors(); len(problems) > 0 {
			return fmt.Errorf("admin.oidc.roles[%d].%s: %s", i, problems[0].Attribute(), problems[0].Message)
		}
	}
	return nil
}
