//go:build linux

package auth

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth/kerberos/kerberostest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// Everyone's password, in every server, is their name and "-pw".
func passwordOf(user string) string { return user + "-pw" }

// kdc serves HOME.TEST, where the gateway is, and PARTNER.TEST, which HOME.TEST trusts.
type kdc struct {
	*home
	config, keytab string
}

func startKDC(t *testing.T) *kdc {
	t.Helper()
	k := &kdc{home: newHome(t)}
	homeAddress, partnerAddress := stack.FreeAddress(t), stack.FreeAddress(t)
	realm := func(name, address string) string {
		return fmt.Sprintf(`
  %[1]s = {
    kdc = %[2]s
    kdc_listen = %[2]s
    kdc_tcp_listen = %[2]s
    database_name = %[3]s.db
    key_stash_file = %[3]s.stash
    supported_enctypes = aes256-cts aes128-cts aes256-sha2 aes128-sha2
  }`, name, address, k.path(name))
	}
	k.config = k.write(t, "krb5.conf", `[libdefaults]
  default_realm = HOME.TEST
  dns_lookup_kdc = false
  dns_lookup_realm = false
  dns_canonicalize_hostname = false
  qualify_shortname = ""
  rdns = false
[domain_realm]
  localhost = HOME.TEST
[logging]
  kdc = STDERR
[realms]%s%s
`, realm("HOME.TEST", homeAddress), realm("PARTNER.TEST", partnerAddress))
	k.keytab = k.path("gateway.keytab")
	k.env = []string{"KRB5_CONFIG=" + k.config, "KRB5_KDC_PROFILE=" + k.config}

	for name, users := range map[string][]string{"HOME.TEST": {"alice", "bob", "hue"}, "PARTNER.TEST": {"alice", "carol"}} {
		k.run(t, "", "kdb5_util", "-r", name, "-P", rand.Text(), "create", "-s")
		requests := []string{"addprinc -pw trust krbtgt/HOME.TEST@PARTNER.TEST"}
		for _, user := range users {
			requests = append(requests, "addprinc +requires_preauth -pw "+passwordOf(user)+" "+user)
		}
		k.admin(t, name, requests...)
	}
	// The gateway's keytab also holds a key for hdfs, which it is not configured to be.
	for _, service := range []string{"kitsune", "hive", "HTTP", "hdfs"} {
		k.admin(t, "HOME.TEST", "addprinc -randkey "+service+"/localhost", "ktadd -k "+k.keytab+" "+service+"/localhost")
	}
	k.serve(t, partnerAddress, "krb5kdc", "-n", "-r", "HOME.TEST", "-r", "PARTNER.TEST")
	return k
}

func (k *kdc) admin(t *testing.T, realm string, requests ...string) {
	t.Helper()
	for _, request := range requests {
		k.run(t, "", "kadmin.local", append([]string{"-r", realm, "-p", "admin"}, strings.Fields(request)...)...)
	}
}

// kinit returns the path of a new credential cache.
func (k *kdc) kinit(t *testing.T, principal string, options ...string) string {
	t.Helper()
	user, _, _ := strings.Cut(principal, "@")
	cache := k.path(rand.Text())
	k.run(t, passwordOf(user)+"\n", "kinit", append(options, "-c", cache, principal)...)
	return cache
}

// ticket gets a ticket from the KDC, for a test to use as no client library would.
func (k *kdc) ticket(t *testing.T, client, service string, options ...string) kerberostest.Ticket {
	t.Helper()
	path := k.kinit(t, client, options...)
	k.run(t, "", "kvno", "-c", path, service+"/localhost@HOME.TEST")
	cache, err := credentials.LoadCCache(path)
	require.NoError(t, err)
	entry, found := cache.GetEntry(types.PrincipalName{NameString: []string{service, "localhost"}})
	require.True(t, found)
	ticket := kerberostest.Ticket{Key: entry.Key, Client: client}
	require.NoError(t, ticket.Unmarshal(entry.Ticket))
	return ticket
}

// settings is the gateway's authentication.kerberos. Of the partner's users it admits only carol.
func (k *kdc) settings() string {
	return fmt.Sprintf(`{keytab: %s, hostname: localhost,
    principals: [kitsune/_HOST@HOME.TEST, hive/localhost@HOME.TEST, HTTP/_HOST@HOME.TEST],
    auth_to_local: 'RULE:[1:$1@$0](carol@PARTNER.TEST)s/@.*/.partner/ DEFAULT'}`, k.keytab)
}

// directory is OpenLDAP, loaded with testdata/directory.ldif. It takes passwords only under TLS,
// lets only users read, and treats a bind with an empty password as anonymous, as Active Directory does.
type directory struct {
	*home
	ldap, ldaps string // URLs
	stop        func()
}

func startDirectory(t *testing.T, ca *tlstest.Certificate) *directory {
	t.Helper()
	plain, secure, own := stack.FreeAddress(t), stack.FreeAddress(t), ca.Issue(t, "directory")
	d := &directory{home: newHome(t), ldap: "ldap://" + plain, ldaps: "ldaps://" + secure}
	config := d.write(t, "slapd.conf", `include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
modulepath /usr/lib/ldap
moduleload back_mdb
TLSCertificateFile %s
TLSCertificateKeyFile %s
allow bind_anon_dn
security simple_bind=128
database mdb
suffix dc=test
directory %s
access to attrs=userPassword by * auth
access to dn.subtree="ou=groups,dc=test" by dn.exact="cn=gateway,dc=test" write
access to * by users read
`, d.adopt(t, "cert.pem", own.CertFile), d.adopt(t, "key.pem", own.KeyFile), d.dir)
	d.run(t, "", "slapadd", "-f", config, "-l", d.adopt(t, "data.ldif", "testdata/directory.ldif"))
	d.write(t, "password", "%s\n", passwordOf("gateway"))
	d.stop = d.serve(t, secure, "slapd", "-d", "none", "-f", config, "-h", d.ldap+" "+d.ldaps)
	return d
}

// searching is the part of authentication.ldap that searches for users and groups.
func (d *directory) searching() string {
	return "bind_dn: 'cn=gateway,dc=test', bind_password_file: " + d.path("password") +
		", user_base_dn: 'ou=people,dc=test', group_base_dn: 'ou=groups,dc=test'"
}

func (d *directory) settings(ca *tlstest.Certificate) string {
	return fmt.Sprintf("{urls: ['%s'], ca_file: %q, %s}", d.ldaps, ca.CertFile, d.searching())
}

// startSaslauthd runs PAM over a private stack, through pam_wrapper. The service kitsune admits
// dave; erin has a password, and an account only for another service.
func startSaslauthd(t *testing.T) (socket string, stop func()) {
	t.Helper()
	modules, _ := filepath.Glob("/usr/lib/*/pam_wrapper/pam_matrix.so")
	require.NotEmpty(t, modules, "pam_wrapper is missing; on Debian, run: %s", install)
	h := newHome(t)
	users := h.write(t, "users", "dave:dave-pw:kitsune\nerin:erin-pw:sshd\n")
	h.write(t, "pam.d/kitsune", "auth required %[1]s passdb=%[2]s\naccount required %[1]s passdb=%[2]s\n", modules[0], users)
	h.env = []string{"LD_PRELOAD=libpam_wrapper.so", "PAM_WRAPPER=1", "PAM_WRAPPER_SERVICE_DIR=" + h.path("pam.d")}
	// pam_wrapper copies the stack into /tmp, and leaves it there when its process is signalled.
	t.Cleanup(func() {
		copies, _ := filepath.Glob("/tmp/pam.*/kitsune")
		for _, path := range copies {
			if text, _ := os.ReadFile(path); strings.Contains(string(text), users) {
				_ = os.RemoveAll(filepath.Dir(path))
			}
		}
	})
	return h.path("mux"), h.serve(t, h.path("mux"), "saslauthd", "-d", "-a", "pam", "-n", "1", "-m", h.dir)
}
