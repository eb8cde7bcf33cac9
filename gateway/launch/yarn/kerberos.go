package yarn

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/spnego"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos"
)

// kerberos returns a client that has yet to log in. It reads the files each time, so a rotated
// keytab needs no restart.
func (s Settings) kerberos() (*client.Client, error) {
	file, err := os.ReadFile(s.Keytab)
	if err != nil {
		return nil, err
	}
	keys := keytab.New()
	if keys.Unmarshal(file) != nil {
		return nil, fmt.Errorf("%s is not a whole keytab", s.Keytab) // gokrb5's error quotes the keys
	}
	held := false
	for _, entry := range keys.Entries {
		held = held || entry.Principal.String() == s.Principal
	}
	if !held {
		return nil, fmt.Errorf("%s has no key for %s; `klist -k` shows those that it has", s.Keytab, s.Principal)
	}
	conf, err := kerberos.LoadConfig(s.Krb5Conf)
	if err != nil {
		return nil, fmt.Errorf("krb5_conf: %w", err)
	}
	name, realm, _ := strings.Cut(s.Principal, "@")
	return client.NewWithKeytab(name, realm, keys, conf, client.DisablePAFXFAST(true)), nil
}

// negotiate gives a request a SPNEGO token from a new login. That is rare, since Hadoop answers with
// a cookie that lasts for hours, and it leaves no ticket to grow stale.
func (s Settings) negotiate(request *http.Request) error {
	login, err := s.kerberos()
	if err != nil {
		return err
	}
	defer login.Destroy()
	if err := spnego.SetSPNEGOHeader(login, request, "HTTP/"+strings.ToLower(request.URL.Hostname())); err != nil {
		return fmt.Errorf("log in as %s: %w", s.Principal, err)
	}
	return nil
}
