package api

import (
	"cmp"
	"net"
	"slices"
	"strings"
)

// The SASL mechanisms with which engines log in to Kafka.
const (
	SASLPlain    = "PLAIN"
	SASLScram256 = "SCRAM-SHA-256"
	SASLScram512 = "SCRAM-SHA-512"
	SASLKerberos = "GSSAPI"
)

// KafkaCluster says how engines reach a set of Kafka brokers. Pools attach it by name.
type KafkaCluster struct {
	Name    string   `json:"name" doc:"Name of the Kafka cluster."`
	SQLName string   `json:"sql_name,omitzero" doc:"Catalog under which SQL finds the topics, as in SELECT * FROM events.orders. Omitted: the name, with '_' for '-' and '.'."`
	Brokers []string `json:"brokers" doc:"Brokers to contact first, each as host:port. The port defaults to 9092."`
	Jars    []string `json:"jars,omitzero" doc:"Spark's Kafka connector and what it needs, on the gateway's host, such as /opt/kafka-jars/*.jar. Omit them if the runtime has them."`

	TLS               *bool  `json:"tls,omitzero" doc:"Whether connections use TLS. Omitted: true."`
	CACertificate     string `json:"ca_certificate,omitzero" doc:"PEM certificates that verify the brokers. Omitted: the authorities that Java trusts."`
	ClientCertificate string `json:"client_certificate,omitzero" doc:"PEM certificate chain that engines present, for mutual TLS."`
	ClientKey         string `json:"client_key,omitempty" writeOnly:"true" doc:"Unencrypted PEM key of client_certificate."`
	ClientKeyVersion  *int   `json:"client_key_version,omitzero" doc:"Change this whenever client_key changes, so that the engines are replaced."`

	SASLMechanism   string `json:"sasl_mechanism,omitzero" doc:"PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or GSSAPI. Omitted: GSSAPI with kerberos, and otherwise no SASL."`
	Username        string `json:"username,omitzero" doc:"User for PLAIN or SCRAM."`
	Password        string `json:"password,omitempty" writeOnly:"true" doc:"Password of username."`
	PasswordVersion *int   `json:"password_version,omitzero" doc:"Change this whenever password changes, so that the engines are replaced."`

	Kerberos      *KafkaKerberos `json:"kerberos,omitzero" doc:"Identity for GSSAPI. Its realm needs no trust with Hadoop's."`
	Keytab        string         `json:"keytab,omitempty" writeOnly:"true" doc:"Keytab of kerberos.principal, in base64 as filebase64() gives it. Engines get only that principal's keys."`
	KeytabVersion *int           `json:"keytab_version,omitzero" doc:"Change this whenever keytab changes, so that the engines are replaced."`

	Properties map[string]string `json:"properties,omitzero" doc:"Further settings of Kafka's consumer, such as max.poll.records. One that has its own attribute is an error here."`
	Labels     map[string]string `json:"labels,omitzero" doc:"Free-form notes, such as a team or cost centre. They change no behaviour."`
}

// KafkaKerberos is who engines are in Kafka's realm, and how they find it.
type KafkaKerberos struct {
	Principal   string   `json:"principal" doc:"Whom engines log in as, with the realm, such as sql@KAFKA.EXAMPLE.COM. The brokers must be in that realm."`
	KDCs        []string `json:"kdcs,omitzero" doc:"The realm's KDCs, each as host or host:port. Omit them if the cluster's krb5.conf or DNS has them."`
	ServiceName string   `json:"service_name,omitzero" doc:"First part of the brokers' principals. Omitted: kafka."`
	Domains     []string `json:"domains,omitzero" doc:"DNS domains of brokers that are not listed in brokers. Omitted: the domain of each one that is."`
}

// Ref identifies the Kafka cluster.
func (k KafkaCluster) Ref() Ref { return Ref{KindKafkaCluster, k.Name} }

// NameInSQL is the catalog that holds the topics.
func (k KafkaCluster) NameInSQL() string { return nameInSQL(k.SQLName, k.Name) }

// Encrypted reports whether connections use TLS.
func (k KafkaCluster) Encrypted() bool { return k.TLS == nil || *k.TLS }

// Mechanism is one of the SASL constants if the cluster is valid, and empty without SASL.
func (k KafkaCluster) Mechanism() string {
	if k.SASLMechanism == "" && k.Kerberos != nil {
		return SASLKerberos
	}
	return strings.ToUpper(strings.ReplaceAll(k.SASLMechanism, "_", "-"))
}

// Protocol is the client's security.protocol.
func (k KafkaCluster) Protocol() string {
	protocol := "PLAINTEXT"
	if k.Encrypted() {
		protocol = "SSL"
	}
	if k.Mechanism() != "" {
		protocol = "SASL_" + protocol
	}
	return protocol
}

// Addresses returns each broker as host:port, sorted. An entry of Brokers may be a whole
// bootstrap.servers, with commas and listeners' names.
func (k KafkaCluster) Addresses() []string {
	var addresses []string
	for typed := range strings.SplitSeq(strings.Join(k.Brokers, ","), ",") {
		if _, address, named := strings.Cut(typed, "://"); named {
			typed = address
		}
		addresses = append(addresses, withPort(strings.ToLower(strings.TrimSpace(typed)), "9092"))
	}
	return slices.Compact(slices.Sorted(slices.Values(addresses)))
}

func withPort(address, port string) string {
	if _, _, err := net.SplitHostPort(address); err == nil {
		return address
	}
	return net.JoinHostPort(strings.Trim(address, "[]"), port)
}

// Realm is that of the principal.
func (k KafkaKerberos) Realm() string {
	_, realm, _ := strings.Cut(k.Principal, "@")
	return realm
}

// Service is the first part of the brokers' principals.
func (k KafkaKerberos) Service() string { return cmp.Or(k.ServiceName, "kafka") }

// RealmNames lists what krb5.conf must map to the realm: the hosts and .domains that the cluster
// states, and those that are only guessed from its brokers' names.
func (k KafkaCluster) RealmNames() (stated, guessed []string) {
	if k.Kerberos == nil {
		return nil, nil
	}
	for _, address := range k.Addresses() {
		host, _, _ := net.SplitHostPort(address)
		stated = append(stated, host)
		if _, domain, _ := strings.Cut(host, "."); k.Kerberos.Domains == nil && strings.Contains(domain, ".") && net.ParseIP(host) == nil {
			guessed = append(guessed, "."+domain)
		}
	}
	for _, domain := range k.Kerberos.Domains {
		stated = append(stated, "."+strings.ToLower(strings.TrimLeft(domain, "*.")))
	}
	return stated, guessed
}
