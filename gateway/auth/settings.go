package auth

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// Settings is the `authentication` section. Each part that is present turns a method on. With none,
// clients are whoever they say they are.
type Settings struct {
	Kerberos     *kerberos.Settings `yaml:"kerberos"`
	LDAP         *LDAPSettings      `yaml:"ldap"`
	OIDC         *OIDCSettings      `yaml:"oidc"`
	Saslauthd    *SaslauthdSettings `yaml:"saslauthd"`
	PasswordFile string             `yaml:"password_file"`

	// Certificate lets a verified client certificate log in as its subject's common name.
	Certificate bool `yaml:"certificate"`

	Throttle ThrottleSettings `yaml:"throttle"`
}

// Files lists the secret files that s names.
func (s Settings) Files() []string {
	files := []string{s.PasswordFile}
	if s.Kerberos != nil {
		files = append(files, s.Kerberos.Keytab)
	}
	if s.LDAP != nil {
		files = append(files, s.LDAP.BindPasswordFile)
	}
	return slices.DeleteFunc(files, func(path string) bool { return path == "" })
}

// Method is a way to log in, named after its part of [Settings].
type Method string

// The methods.
const (
	Kerberos     Method = "kerberos"
	LDAP         Method = "ldap"
	OIDC         Method = "oidc"
	Saslauthd    Method = "saslauthd"
	PasswordFile Method = "password_file"
	Certificate  Method = "certificate"
)

// UnmarshalText reads a method's name in either case.
func (m *Method) UnmarshalText(text []byte) error {
	*m = Method(strings.ToLower(string(text)))
	return nil
}

// GroupSettings is the `groups` section.
type GroupSettings struct {
	// Source is os, static or ldap. It defaults to static if Static is set, else to ldap if
	// authentication.ldap has a group_base_dn, else to os.
	Source   string              `yaml:"source"`
	Static   map[string][]string `yaml:"static"` // group to members
	CacheTTL units.Duration      `yaml:"cache_ttl"`
}

const defaultGroupTTL = time.Minute

// NewDirectory returns the directory that s chooses. It shares a's LDAP settings.
func NewDirectory(s GroupSettings, a *Authenticator) (Directory, error) {
	ldapHasGroups := a.ldap != nil && a.ldap.GroupBaseDN != ""
	source := strings.ToLower(s.Source)
	ttl := cmp.Or(time.Duration(s.CacheTTL), defaultGroupTTL)
	switch {
	case source == "static" || source == "" && s.Static != nil:
		return StaticGroups(s.Static), nil
	case s.Static != nil:
		return nil, fmt.Errorf("groups: static is set, but source is %q: remove one", s.Source)
	case ldapHasGroups && (source == "ldap" || source == ""):
		return cacheGroups(a.ldap, ttl), nil
	case source == "ldap":
		return nil, errors.New("groups: source ldap needs authentication.ldap with a group_base_dn")
	case source == "os" || source == "":
		return cacheGroups(osGroups{}, ttl), nil
	}
	return nil, fmt.Errorf("groups: source %q is not one of os, static, ldap", s.Source)
}
