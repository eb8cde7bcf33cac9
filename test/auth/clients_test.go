//go:build linux

package auth

import (
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

var (
	pythonClients = tools.Tool{Name: "python-clients", Want: "Python 3 with pip, a C compiler and libkrb5-dev", Sources: []tools.Source{
		tools.Pip("pyhive==0.7.0", "impyla==0.24.0", "thrift==0.25.0", "thrift-sasl==0.4.3", "pure-sasl==0.6.2", "kerberos==1.3.1"),
	}}
	oldThrift = tools.Tool{Name: "python-thrift", Sources: []tools.Source{tools.Pip("thrift==0.16.0")}}
)

const (
	principal = ";principal=kitsune/localhost@HOME.TEST"
	overHTTP  = ";transportMode=http;httpPath=cliservice"
)

func jdbc(address, rest string) string {
	return "jdbc:hive2://" + strings.Replace(address, "127.0.0.1", "localhost", 1) + "/default" + rest
}

// beeline runs a script in one JVM that holds the tickets in cache, and returns the values that begin with ">".
func (s *site) beeline(t *testing.T, cache, javaOptions string, script ...string) ([]string, error) {
	t.Helper()
	t.Setenv("KRB5CCNAME", cache)
	t.Setenv("JAVA_TOOL_OPTIONS", "-Djava.security.krb5.conf="+s.kdc.config+" "+javaOptions)
	// As on any client of a secure cluster. Without it, Hadoop ignores the ticket cache.
	h := newHome(t)
	h.write(t, "core-site.xml", `<configuration>
  <property><name>hadoop.security.authentication</name><value>kerberos</value></property>
  <property><name>hadoop.security.auth_to_local</name><value>RULE:[1:$1]</value></property>
</configuration>`)
	t.Setenv("HADOOP_CONF_DIR", h.dir)
	file := h.write(t, "script.sql", "%s\n", strings.Join(script, "\n"))
	out, err := s.RunBeeline(t.Context(), "--silent=true", "--showHeader=false", "--outputformat=tsv2", "-f", file)
	return regexp.MustCompile(`>\S+`).FindAllString(out, -1), err
}

// connect is the script that logs in and prints who the user is.
func connect(url, user, password string) string {
	return fmt.Sprintf("!connect %s %s %s\nSELECT '>' || current_user();", url, user, password)
}

func withTicket(url string) string { return connect(url, "unused", "unused") }

func (s *site) testBeeline(t *testing.T) {
	keytool, err := tools.Java.Program(t.Context(), "keytool")
	require.NoError(t, err)
	store := newHome(t).path("trust.jks")
	out, err := exec.Command(keytool, "-importcert", "-noprompt", "-file", s.ca.CertFile, "-keystore", store, "-storetype", "JKS", "-storepass", "public").CombinedOutput()
	require.NoError(t, err, "%s", out)
	trust, alice := "-Djavax.net.ssl.trustStore="+store, s.kdc.kinit(t, "alice@HOME.TEST")

	t.Run("TLS, Kerberos, a cluster and a queue in one URL", func(t *testing.T) {
		rows, err := s.beeline(t, alice, trust, withTicket(jdbc(s.SQL, ";ssl=true"+principal+"?kyuubi.session.cluster=research#spark.yarn.queue=urgent")))
		require.NoError(t, err)
		assert.Equal(t, []string{">alice"}, rows)
		engines, err := s.API.Engines(t.Context(), api.EngineFilter{})
		require.NoError(t, err)
		assert.True(t, slices.ContainsFunc(engines, func(e api.Engine) bool { return e.Queue == "urgent" }), "%+v", engines)
		assert.Contains(t, s.Log(), "policy=research")
	})
	t.Run("each quality of protection, with messages past the SASL buffer", func(t *testing.T) {
		var script, want []string
		for _, qop := range []string{"auth", "auth-int", "auth-conf"} {
			script = append(script, withTicket(jdbc(s.protected, principal+";saslQop="+qop)),
				"SELECT '>' || length('"+strings.Repeat("x", 70_000)+"');", "SELECT '>' || repeat('ab', 700000);")
			want = append(want, ">alice", ">70000", ">"+strings.Repeat("ab", 700_000))
		}
		rows, err := s.beeline(t, alice, "", script...)
		require.NoError(t, err)
		assert.True(t, slices.Equal(want, rows), "%.30q", rows)
	})
	t.Run("each AES key type, from the trusted realm and through the old principal", func(t *testing.T) {
		for keyType, id := range map[string]int32{"aes128-cts": 17, "aes128-sha2": 19, "aes256-sha2": 20} {
			s.kdc.admin(t, "HOME.TEST", "setstr hive/localhost session_enctypes "+keyType)
			require.Equal(t, id, s.kdc.ticket(t, "carol@PARTNER.TEST", "hive").Key.KeyType)
			url := jdbc(s.protected, ";principal=hive/_HOST@HOME.TEST;saslQop=")
			rows, err := s.beeline(t, s.kdc.kinit(t, "carol@PARTNER.TEST"), "", withTicket(url+"auth-int"), withTicket(url+"auth-conf"))
			require.NoError(t, err, keyType)
			assert.Equal(t, []string{">carol.partner", ">carol.partner"}, rows)
		}
	})
	t.Run("each method on each transport", func(t *testing.T) {
		var script []string
		for _, url := range []string{jdbc(s.SQL, ";ssl=true"), jdbc(s.http, ";ssl=true"+overHTTP)} {
			script = append(script, withTicket(url+principal), withTicket(url+principal+";hive.server2.proxy.user=alice"),
				connect(url, "bob", "bob-pw"), connect(url, "dave", "dave-pw"), connect(url, "token", s.issuer.Token(t, "alice", nil)))
		}
		rows, err := s.beeline(t, s.kdc.kinit(t, "hue@HOME.TEST"), trust, script...)
		require.NoError(t, err)
		assert.Equal(t, slices.Repeat([]string{">hue", ">alice", ">bob", ">dave", ">alice"}, 2), rows)
	})
	t.Run("logs in again when its cookie expires", func(t *testing.T) {
		rows, err := s.beeline(t, alice, "", withTicket(jdbc(s.plainHTTP, principal+overHTTP)), "!sh sleep 3", "SELECT '>again';")
		require.NoError(t, err)
		assert.Equal(t, []string{">alice", ">again"}, rows)
	})
	t.Run("refusals", func(t *testing.T) {
		for _, tt := range [][2]string{
			{connect(jdbc(s.plain, ""), "bob", "guess"), "Kitsune: authentication failed"},
			{withTicket(jdbc(s.plain, ";principal=hdfs/localhost@HOME.TEST")), "Kitsune: authentication failed"},
			{withTicket(jdbc(s.plain, principal+";saslQop=auth-conf")), "No common protection layer"},
			{withTicket(jdbc(s.SQL, principal)), "add ssl=true"},
			{connect(jdbc(s.protected, ""), "bob", "bob-pw"), "accepts only Kerberos"},
			{connect(jdbc(s.plain, ";auth=noSasl"), "bob", "bob-pw"), "remove auth=noSasl"},
		} {
			_, err := s.beeline(t, alice, "", tt[0])
			assert.ErrorContains(t, err, tt[1])
		}
	})
}

// python runs a script that holds the tickets in cache. The libraries in first replace the usual ones.
func (k *kdc) python(t *testing.T, cache string, first []tools.Tool, args ...string) string {
	t.Helper()
	var path []string
	for _, library := range append(first, pythonClients) {
		dir, err := library.Get(t.Context())
		require.NoError(t, err)
		path = append(path, dir)
	}
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "python3", args...)
	cmd.Env = append(os.Environ(), "PYTHONPATH="+strings.Join(path, ":"), "KRB5_CONFIG="+k.config, "KRB5CCNAME="+cache, "no_proxy=localhost")
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return strings.TrimSpace(string(out))
}

func (s *site) testPython(t *testing.T) {
	type args = map[string]any
	cache, token := s.kdc.kinit(t, "alice@HOME.TEST"), s.issuer.Token(t, "dave", nil)
	secure := args{"use_ssl": true, "ca_cert": s.ca.CertFile}
	web := args{"use_ssl": true, "ca_cert": s.ca.CertFile, "use_http_transport": true, "http_path": "cliservice"}

	for _, tt := range []struct {
		name, address string
		base, login   args
		want          string
	}{
		{"pyhive Kerberos", s.plain, nil, args{"auth": "KERBEROS", "kerberos_service_name": "kitsune"}, "alice"},
		{"pyhive LDAP", s.plain, nil, args{"auth": "LDAP", "username": "bob", "password": "bob-pw"}, "bob"},
		{"pyhive token", s.plain, nil, args{"auth": "CUSTOM", "password": token}, "dave"},
		{"pyhive Kerberos over HTTPS", s.http, args{"scheme": "https"}, args{"auth": "KERBEROS", "kerberos_service_name": "HTTP"}, "alice"},
		{"pyhive LDAP over HTTPS", s.http, args{"scheme": "https"}, args{"username": "bob", "password": "bob-pw"}, "bob"},
		{"pyhive LDAP over HTTP on thrift 0.16", s.plainHTTP, args{"scheme": "http"}, args{"username": "bob", "password": "bob-pw"}, "bob"},
		{"impyla Kerberos over TLS", s.SQL, secure, args{"auth_mechanism": "GSSAPI", "kerberos_service_name": "kitsune"}, "alice"},
		{"impyla LDAP over TLS", s.SQL, secure, args{"auth_mechanism": "LDAP", "user": "bob", "password": "bob-pw"}, "bob"},
		{"impyla Kerberos over HTTPS", s.http, web, args{"auth_mechanism": "GSSAPI", "kerberos_service_name": "HTTP"}, "alice"},
		{"impyla LDAP over HTTPS", s.http, web, args{"auth_mechanism": "LDAP", "user": "bob", "password": "bob-pw"}, "bob"},
		{"impyla token over HTTPS", s.http, web, args{"auth_mechanism": "JWT", "jwt": token}, "dave"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			_, portText, _ := net.SplitHostPort(tt.address)
			port, _ := strconv.Atoi(portText)
			all := args{"host": "localhost", "port": port}
			maps.Copy(all, tt.base)
			maps.Copy(all, tt.login)
			arguments, err := json.Marshal(all)
			require.NoError(t, err)
			var first []tools.Tool
			if strings.HasSuffix(tt.name, "0.16") {
				first = append(first, oldThrift)
			}
			assert.Equal(t, tt.want, s.kdc.python(t, cache, first, "testdata/query.py", strings.Fields(tt.name)[0], string(arguments)))
		})
	}
}
