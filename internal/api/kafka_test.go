package api_test

import (
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
)

func TestValidateKafkaCluster(t *testing.T) {
	const (
		b        = `"brokers":["k"],`
		login    = b + `"username":"u","password_version":1,`
		kerberos = b + `"keytab_version":1,"kerberos":`
	)
	validates[api.KafkaCluster](t, map[string]string{
		`"brokers":["SSL://A:9093, b","[::1]:1"]`:                               "",
		login + `"sasl_mechanism":"scram_sha_512","password":" a\"\\${b} "`:     "",
		kerberos + `{"principal":"a/b.c@K","domains":["*.k.example",".x.com"]}`: "",

		`"brokers":[]`:                                        "brokers: list at least one",
		`"brokers":["a:b"]`:                                   `brokers: "a:b" is not host or host:port`,
		`"brokers":["a\nb = C"]`:                              `brokers: "a\nb = c:9092" is not`,
		`"brokers":["PLAINTEXT://a:1"]`:                       `brokers: "PLAINTEXT://a:1" is a listener for PLAINTEXT, but`,
		b + `"sql_name":"a.b"`:                                `sql_name: "a.b" cannot`,
		b + `"name":"spark-catalog"`:                          `sql_name: "spark_catalog" cannot`,
		b + `"ca_certificate":"/etc/ca.pem"`:                  "ca_certificate: holds no PEM certificate",
		b + `"client_key_version":1`:                          "client_certificate: set client_certificate",
		b + `"sasl_mechanism":"PLAIN"`:                        "sasl_mechanism: PLAIN needs username",
		b + `"sasl_mechanism":"GSSAPI"`:                       "kerberos: GSSAPI needs",
		b + `"keytab_version":1`:                              "kerberos: kerberos and keytab go together",
		b + `"properties":{"group.id":"x"}`:                   `properties["group.id"]: the Kafka cluster's other`,
		b + `"properties":{"kafka.client.id":"x"}`:            `properties["kafka.client.id"]: give the consumer's own`,
		b + `"properties":{"client.id":"${files:/etc:x}"}`:    `properties["client.id"]: the value`,
		login + `"tls":true`:                                  "sasl_mechanism: username and password need",
		login + `"sasl_mechanism":"OAUTHBEARER"`:              `sasl_mechanism: "OAUTHBEARER" is not one of`,
		login + `"sasl_mechanism":"PLAIN","tls":false`:        "warning tls",
		login + `"sasl_mechanism":"PLAIN","password":"pw\n"`:  "password: holds a control character",
		kerberos + `{"principal":"sql"}`:                      `kerberos.principal: "sql" is not one principal`,
		kerberos + `{"principal":"a@K","kdcs":["x }"]}`:       `kerberos.kdcs[0]:`,
		kerberos + `{"principal":"a@K"},"keytab":"/a.keytab"`: "keytab: is not a keytab in base64",
		// Its first string has a negative length.
		kerberos + `{"principal":"a@K"},"keytab":"BQIAAAAIAAH/8AAAAAA="`: "keytab: is not a keytab in base64",
	})
}

func TestValidateAuthorization(t *testing.T) {
	const plugin = `"authorization":{"extension":"a.B"`
	validates[api.EnginePool](t, map[string]string{
		plugin + `,"files":{"ranger-spark-security.xml":""}}`: "",

		`"authorization":{"extension":"a.B,c.D"}`:                     `authorization.extension: "a.B,c.D" is not`,
		plugin + `},"spark_conf":{"spark.sql.extensions":"c.D, a.B"}`: "authorization.extension: spark.sql.extensions would load it",
		plugin + `,"files":{"../x":""}}`:                              `authorization.files["../x"]: "../x" is not a name`,
		plugin + `,"files":{"core-site.xml":""}}`:                     `authorization.files["core-site.xml"]: an engine has its own`,
		plugin + `,"files":{"a":"` + strings.Repeat("x", 3e5) + `"}}`: "authorization.files: they hold",
	})
}

// keytabOf takes principals and their passwords in turn. The salt is fixed, as it is for the names of one account.
func keytabOf(t *testing.T, pairs ...string) []byte {
	t.Helper()
	keys := keytab.New()
	for i := 0; i < len(pairs); i += 2 {
		name, realm, _ := strings.Cut(pairs[i], "@")
		require.NoError(t, keys.AddEntry(name, realm, pairs[i+1], time.Unix(0, 0), 1, etypeID.RC4_HMAC))
	}
	file, err := keys.Marshal()
	require.NoError(t, err)
	return file
}

func kerberized(name, broker, principal string, keys []byte) api.KafkaCluster {
	return api.KafkaCluster{
		Name: name, Brokers: []string{broker}, Kerberos: &api.KafkaKerberos{Principal: principal},
		Keytab: base64.StdEncoding.EncodeToString(keys), KeytabVersion: new(1),
	}
}

func TestEnginesGetOnlyTheKeysOfKafkasPrincipal(t *testing.T) {
	keys := keytabOf(t, "kitsune/gw@HADOOP", "one", "sql@KAFKA", "two")
	own, err := kerberized("k", "b", "sql@KAFKA", keys).OwnKeytab()
	require.NoError(t, err)
	assert.Equal(t, keytabOf(t, "sql@KAFKA", "two"), own)

	_, err = kerberized("k", "b", "SQL@KAFKA", keys).OwnKeytab()
	assert.EqualError(t, err, `has no key for SQL@KAFKA, only for ["kitsune/gw@HADOOP" "sql@KAFKA"]`)
}

func TestWhatAPoolMayAttachOfKafka(t *testing.T) {
	host := api.Host{Clusters: map[string]api.Cluster{"local": {}}, KeytabMarks: api.KeytabMarks(keytabOf(t, "kitsune/gw@HADOOP", "own"))}
	as := func(name, broker, principal, password string) api.KafkaCluster {
		return kerberized(name, broker, principal, keytabOf(t, principal, password))
	}
	for want, clusters := range map[string][]api.KafkaCluster{
		"":                                   {as("a", "a.example.com", "sql@A", "x"), as("b", "b.example.com", "sql@B", "x")},
		"a principal or a key of the":        {as("a", "a", "kitsune/gw@HADOOP", "rotated")},
		"key of the gateway's own":           {as("a", "a", "alias@HADOOP", "own")},
		"put a in different realms":          {as("a", "a:1", "sql@A", "x"), as("b", "a:2", "sql@B", "x")},
		"are both a_b in SQL":                {{Name: "a-b", Brokers: []string{"a"}}, {Name: "A.b", Brokers: []string{"b"}}},
		"is outside the host directories":    {{Name: "a", Brokers: []string{"a"}, Jars: []string{"/etc/*.jar"}}},
		"the pool's settings have a catalog": {{Name: "lake", Brokers: []string{"a"}}},
	} {
		pool := api.EnginePool{Name: "p", SparkConf: map[string]string{"spark.sql.catalog.lake": "a.B"}}
		for _, k := range clusters {
			pool.KafkaClusters = append(pool.KafkaClusters, k.Name)
		}
		if err := (api.Config{KafkaClusters: clusters}).CheckAttached(pool, host).Err(); want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestAClientKeyReachesKafkaAsPKCS8(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	client := ca.Issue(t, "sql")
	read := func(path string) string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		return string(text)
	}
	sec1, err := x509.MarshalECPrivateKey(client.PrivateKey.(*ecdsa.PrivateKey))
	require.NoError(t, err)
	k := api.KafkaCluster{
		Name: "k", Brokers: []string{"b"}, ClientCertificate: read(client.CertFile), ClientKeyVersion: new(1),
		ClientKey: string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: sec1})),
	}
	key, err := k.ClientKeyPKCS8()
	require.NoError(t, err)
	assert.Equal(t, read(client.KeyFile), string(key))

	k.ClientKey = read(ca.KeyFile)
	assert.ErrorContains(t, k.Validate().Err(), "client_key: is not the unencrypted PEM key of client_certificate")
	k.ClientCertificate += k.ClientKey
	assert.ErrorContains(t, k.Validate().Err(), "a key belongs in client_key")
}
