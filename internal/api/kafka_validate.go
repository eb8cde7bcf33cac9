package api

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

var (
	hostName        = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`)
	clientPrincipal = regexp.MustCompile(`^[\w.$+-]+(/[\w.-]+)?@[\w.-]+$`)
	kafkaProperty   = regexp.MustCompile(`^[a-z]+(\.[a-z0-9]+)+$`)
	// The attributes set these, or Spark refuses them, or concurrent queries would disturb each other.
	typedProperty = regexp.MustCompile(`^(bootstrap\.servers|security\.protocol|sasl\.(mechanism|jaas\.config|kerberos\.service\.name)|` +
		`ssl\.(key|keystore|truststore)\..*|config\.providers.*|group\.id|auto\.offset\.reset|enable\.auto\.commit|interceptor\.classes|.*\.deserializer)$`)
)

// Validate reports what is wrong with the Kafka cluster, whichever pool attaches it. It goes by the
// versions of secrets where it can, since a plan has no secrets.
func (k KafkaCluster) Validate() Problems {
	c := newChecker(k.Ref())
	if name := k.NameInSQL(); k.SQLName != "" && !sqlName.MatchString(name) || name == SessionCatalog {
		c.at("sql_name").errorf("%q cannot name the topics' catalog: use letters, digits and '_', and not %s", name, SessionCatalog)
	}
	c.at("brokers").brokers(k)
	c.at("jars").each(k.Jars, checker.jar)
	c.kafkaTLS(k)
	c.kafkaLogin(k)
	if k.Kerberos != nil {
		c.at("kerberos").kafkaKerberos(*k.Kerberos)
		if k.Keytab != "" {
			_, err := k.OwnKeytab()
			c.at("keytab").check(err)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(k.Properties)) {
		switch c := c.at("properties", key); {
		case !kafkaProperty.MatchString(key) || strings.HasPrefix(key, "kafka."):
			c.errorf("give the consumer's own name for the setting, such as max.poll.records, without Spark's prefix")
		case typedProperty.MatchString(key):
			c.errorf("the Kafka cluster's other attributes, or Spark itself, set this")
		case strings.Contains(k.Properties[key], "${") || sparkconf.CheckValue(k.Properties[key]) != nil:
			c.errorf("the value is too long, or holds a control character or a ${...} reference")
		}
	}
	return c.done()
}

func (c checker) brokers(k KafkaCluster) {
	if len(k.Brokers) == 0 {
		c.errorf("list at least one broker, such as kafka-1.example.com:9093")
		return
	}
	for _, address := range k.Addresses() {
		c.address(address)
	}
	for typed := range strings.SplitSeq(strings.Join(k.Brokers, ","), ",") {
		listener, _, named := strings.Cut(strings.ToUpper(strings.TrimSpace(typed)), "://")
		if named && listener != k.Protocol() && slices.Contains([]string{"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"}, listener) {
			c.errorf("%q is a listener for %s, but tls and sasl_mechanism make the protocol %s", typed, listener, k.Protocol())
		}
	}
}

func (c checker) address(address string) {
	host, port, _ := net.SplitHostPort(address)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || !hostName.MatchString(host) && net.ParseIP(host) == nil {
		c.errorf("%q is not host or host:port", address)
	}
}

func (c checker) kafkaTLS(k KafkaCluster) {
	c.at("ca_certificate").certificates(k.CACertificate)
	c.at("client_certificate").certificates(k.ClientCertificate)
	switch {
	case !k.Encrypted() && k.CACertificate+k.ClientCertificate != "":
		c.at("tls").errorf("certificates have no use without TLS")
	case (k.ClientCertificate != "") != (k.ClientKey != "" || k.ClientKeyVersion != nil):
		c.at("client_certificate").errorf("set client_certificate, client_key and client_key_version together")
	case k.ClientKey != "":
		_, err := k.ClientKeyPKCS8()
		c.at("client_key").check(err)
	}
}

// certificates never quotes the text, where someone may have pasted a key.
func (c checker) certificates(text string) {
	rest, found := []byte(text), false
	for {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			break
		}
		if _, err := x509.ParseCertificate(block.Bytes); err != nil {
			c.errorf("holds a PEM block that is not a certificate; a key belongs in client_key, which plans and the state do not show")
			return
		}
		found = true
	}
	if text != "" && !found {
		c.errorf("holds no PEM certificate: give the content, as file() does, and not a path")
	}
}

// ClientKeyPKCS8 returns the client's key in the one PEM form that Kafka reads.
func (k KafkaCluster) ClientKeyPKCS8() ([]byte, error) {
	pair, err := tls.X509KeyPair([]byte(k.ClientCertificate), []byte(k.ClientKey))
	if err != nil {
		return nil, errors.New("is not the unencrypted PEM key of client_certificate")
	}
	der, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

func (c checker) kafkaLogin(k KafkaCluster) {
	mechanism := k.Mechanism()
	hasPassword, hasKeytab := k.Password != "" || k.PasswordVersion != nil, k.Keytab != "" || k.KeytabVersion != nil
	byPassword, byKerberos := mechanism != "" && mechanism != SASLKerberos, mechanism == SASLKerberos
	if mechanism != "" {
		c.at("sasl_mechanism").oneOf(mechanism, SASLPlain, SASLScram256, SASLScram512, SASLKerberos)
	}
	switch {
	case !byPassword && (k.Username != "" || hasPassword):
		c.at("sasl_mechanism").errorf("username and password need one of %s, %s, %s", SASLPlain, SASLScram256, SASLScram512)
	case !byKerberos && (k.Kerberos != nil || hasKeytab):
		c.at("kerberos").errorf("kerberos and keytab go together, and only with the mechanism %s", SASLKerberos)
	case byPassword && (k.Username == "" || !hasPassword):
		c.at("sasl_mechanism").errorf("%s needs username, password and password_version", mechanism)
	case byKerberos && (k.Kerberos == nil || !hasKeytab):
		c.at("kerberos").errorf("%s needs kerberos, keytab and keytab_version", mechanism)
	case mechanism == SASLPlain && !k.Encrypted():
		c.at("tls").warnf("with PLAIN the password crosses the network unencrypted; use TLS")
	}
	c.at("username").optionalWord(k.Username)
	if strings.ContainsFunc(k.Password, unicode.IsControl) {
		c.at("password").errorf("holds a control character; trimspace() removes the newline of a file")
	}
}

func (c checker) kafkaKerberos(k KafkaKerberos) {
	if !clientPrincipal.MatchString(k.Principal) || strings.Contains(k.Principal, "/_HOST@") {
		c.at("principal").errorf("%q is not one principal with its realm, such as sql@KAFKA.EXAMPLE.COM", k.Principal)
	}
	c.at("kdcs").each(k.KDCs, func(c checker, kdc string) { c.address(withPort(kdc, "88")) })
	if !hostName.MatchString(k.Service()) {
		c.at("service_name").errorf("%q is not the first part of a principal, such as kafka in kafka/host@REALM", k.ServiceName)
	}
	c.at("domains").each(k.Domains, func(c checker, domain string) {
		if !hostName.MatchString(strings.TrimLeft(domain, "*.")) {
			c.errorf("%q is not a DNS domain, such as kafka.example.com", domain)
		}
	})
}

// kafkaClusters checks what a pool attaches against the pool, its catalogs, the host and each other.
func (c checker) kafkaClusters(cfg Config, p EnginePool, host Host) {
	inSQL := map[string]Ref{}
	for _, cat := range cfg.CatalogsOf(p) {
		inSQL[cat.NameInSQL()] = cat.Ref()
	}
	conf, clusters := p.Conf(), cfg.KafkaClustersOf(p)
	for i, k := range clusters {
		c := c.at("kafka_clusters", strconv.Itoa(slices.Index(p.KafkaClusters, k.Name)))
		if err := k.Validate().Err(); err != nil {
			c.check(err)
			return
		}
		if other, taken := inSQL[k.NameInSQL()]; taken {
			c.errorf("%s and %s are both %s in SQL: give one another sql_name", other, k.Ref(), k.NameInSQL())
		} else if _, taken := conf["spark.sql.catalog."+k.NameInSQL()]; taken {
			c.errorf("the pool's settings have a catalog %s too: give %s another sql_name", k.NameInSQL(), k.Ref())
		}
		inSQL[k.NameInSQL()] = k.Ref()
		if err := host.Clusters[WithDefaults(p).Cluster].checkJars(k.Jars); err != nil {
			c.errorf("%s: %v", k.Ref(), err)
		}
		if k.Kerberos == nil {
			continue
		}
		if k.hasKeyOf(host) {
			c.errorf("%s logs in with a principal or a key of the gateway's own, which no engine may have: give it a principal of its own", k.Ref())
		}
		if strings.Contains(conf["spark.driver.extraJavaOptions"]+conf["spark.executor.extraJavaOptions"], "java.security.krb5.") {
			c.errorf("%s brings its own krb5.conf, so the pool's Java options must not set java.security.krb5.*", k.Ref())
		}
		for _, other := range clusters[:i] {
			c.realmsApart(k, other)
		}
	}
}

func (c checker) realmsApart(k, other KafkaCluster) {
	ours, _ := k.RealmNames()
	theirs, _ := other.RealmNames()
	for _, name := range ours {
		if slices.Contains(theirs, name) && k.Kerberos.Realm() != other.Kerberos.Realm() {
			c.errorf("%s and %s put %s in different realms, and an engine has one krb5.conf", other.Ref(), k.Ref(), name)
			return
		}
	}
}
