package auth

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/go-ldap/ldap/v3"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// LDAPSettings is the `authentication.ldap` section. In templates, {user} is a user's name and {dn}
// the name of their entry.
type LDAPSettings struct {
	URLs     []string       `yaml:"urls"` // tried in order
	StartTLS bool           `yaml:"start_tls"`
	CAFile   string         `yaml:"ca_file"`
	Timeout  units.Duration `yaml:"timeout"` // for all the work on one server

	// The account that searches. Without one, searches are anonymous.
	BindDN           string `yaml:"bind_dn"`
	BindPasswordFile string `yaml:"bind_password_file"`

	// A login binds as UserDN, or as user@Domain, or else as the entry found under UserBaseDN.
	UserDN         string `yaml:"user_dn"`
	Domain         string `yaml:"domain"`
	UserBaseDN     string `yaml:"user_base_dn"`
	UserFilter     string `yaml:"user_filter"`
	UserAttribute  string `yaml:"user_attribute"` // holds the user's name
	LowercaseNames bool   `yaml:"lowercase_names"`

	GroupBaseDN    string `yaml:"group_base_dn"`
	GroupFilter    string `yaml:"group_filter"`
	GroupAttribute string `yaml:"group_attribute"`
}

const defaultLDAPTimeout = 5 * time.Second

func (s LDAPSettings) withDefaults() LDAPSettings {
	if s.Domain != "" {
		s.UserAttribute = cmp.Or(s.UserAttribute, "sAMAccountName")
	}
	s.UserAttribute = cmp.Or(s.UserAttribute, "uid")
	s.UserFilter = cmp.Or(s.UserFilter, "("+s.UserAttribute+"={user})")
	s.GroupFilter = cmp.Or(s.GroupFilter, "(|(member={dn})(uniqueMember={dn})(memberUid={user}))")
	s.GroupAttribute = cmp.Or(s.GroupAttribute, "cn")
	s.Timeout = cmp.Or(s.Timeout, units.Duration(defaultLDAPTimeout))
	return s
}

func (s LDAPSettings) validate() error {
	switch {
	case len(s.URLs) == 0:
		return errors.New("set urls, such as [ldaps://ldap.example.com]")
	case (s.UserDN == "") == (s.UserBaseDN == ""):
		return errors.New("set one of user_dn, to bind directly, and user_base_dn, to search for the user")
	case s.Domain != "" && s.UserBaseDN == "":
		return errors.New("domain needs user_base_dn, under which the user's entry is found")
	case s.UserDN != "" && !strings.Contains(s.UserDN, "{user}"), !strings.Contains(s.UserFilter, "{user}"):
		return errors.New("user_dn and user_filter must contain {user}")
	case !strings.Contains(s.GroupFilter, "{user}") && !strings.Contains(s.GroupFilter, "{dn}"):
		return errors.New("group_filter must contain {user} or {dn}, or everyone would be in the same groups")
	case (s.BindDN == "") != (s.BindPasswordFile == ""):
		return errors.New("set both bind_dn and bind_password_file, or neither")
	}
	for _, filter := range []string{s.UserFilter, s.GroupFilter} {
		if _, err := ldap.CompileFilter(filter); err != nil {
			return fmt.Errorf("the filter %q: %w", filter, err)
		}
	}
	for _, dn := range []string{s.UserDN, s.UserBaseDN, s.GroupBaseDN} {
		if _, err := ldap.ParseDN(dn); err != nil {
			return fmt.Errorf("%q is not a DN: %w", dn, err)
		}
	}
	return nil
}

type ldapServer struct {
	host, address string
	ldaps         bool
}

func (s LDAPSettings) servers() ([]ldapServer, error) {
	ports := map[string]string{"ldap": ldap.DefaultLdapPort, "ldaps": ldap.DefaultLdapsPort}
	var servers []ldapServer
	for _, text := range s.URLs {
		u, err := url.Parse(text)
		if err != nil || ports[u.Scheme] == "" || u.Hostname() == "" {
			return nil, fmt.Errorf("%q is not a URL such as ldaps://ldap.example.com", text)
		}
		if u.Scheme == "ldap" && !s.StartTLS && !api.IsLoopback(u.Hostname()) {
			return nil, fmt.Errorf("%s would carry passwords in the clear: use ldaps:// or set start_tls", text)
		}
		servers = append(servers, ldapServer{u.Hostname(), net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), ports[u.Scheme])), u.Scheme == "ldaps"})
	}
	return servers, nil
}
