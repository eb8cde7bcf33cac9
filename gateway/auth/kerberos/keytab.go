package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

// services holds the keys of the configured principals, and no other key of the keytab.
type services map[string][]serviceKey

type serviceKey struct {
	types.EncryptionKey
	version uint32
}

func readKeytab(file []byte, s Settings) (_ services, err error) {
	defer contain(&err)
	var table keytab.Keytab
	if table.Unmarshal(file) != nil {
		return nil, errors.New("this is not a whole keytab") // gokrb5's error quotes the keys
	}
	all := services{}
	for _, e := range table.Entries {
		all[e.Principal.String()] = append(all[e.Principal.String()], serviceKey{e.Key, e.KVNO})
	}
	own, _ := os.Hostname() // without one, _HOST matches nothing and the error below says so
	host := strings.ToLower(cmp.Or(s.Hostname, own))
	chosen := services{}
	for _, pattern := range s.Principals {
		found := false
		for name, keys := range all {
			if namesService(pattern, host, name) {
				chosen[name], found = keys, true
			}
		}
		if !found {
			return nil, fmt.Errorf("the keytab has no key for %s; it holds %s", strings.Replace(pattern, "_HOST", host, 1), all)
		}
	}
	return chosen, nil
}

// namesService reports whether a configured principal names a keytab's. A host name without a
// domain takes its domain from the keytab, so that nothing depends on DNS.
func namesService(pattern, host, name string) bool {
	service, realm, templated := strings.Cut(pattern, "/_HOST@")
	if !templated {
		return pattern == name
	}
	domain, sameHost := strings.CutPrefix(name, service+"/"+host)
	domain, sameRealm := strings.CutSuffix(domain, "@"+realm)
	return sameHost && sameRealm && (domain == "" || domain[0] == '.' && !strings.Contains(host, "."))
}

func (s services) String() string {
	return cmp.Or(strings.Join(slices.Sorted(maps.Keys(s)), ", "), "nothing")
}

// decrypt opens a ticket for one of the services. It tries every version of the key, because
// keytabs made from a password often carry another version number than the KDC's.
func (s services) decrypt(t *messages.Ticket) error {
	name := principalName(t.SName, t.Realm)
	keys, served := s[name]
	if !served {
		return fmt.Errorf("the ticket is for the service %.200q, and this gateway is %s", name, s)
	}
	var versions []uint32
	for _, key := range keys {
		if key.KeyType != t.EncPart.EType {
			continue
		}
		if t.Decrypt(key.EncryptionKey) == nil {
			return nil
		}
		versions = append(versions, key.version)
	}
	return fmt.Errorf("no key for %s opens the ticket, which names version %d of encryption type %d; the keytab has versions %v of that type",
		name, t.EncPart.KVNO, t.EncPart.EType, versions)
}
