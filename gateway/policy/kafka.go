package policy

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Krb5File is the one of Launch.Files that says where Kafka's realms are. A JVM reads a single such
// file, so a launcher whose cluster has its own appends that.
const Krb5File = "krb5.conf"

// addKafka makes each valid cluster a catalog of the agent's.
func (l *Launch) addKafka(clusters []api.KafkaCluster) {
	for _, k := range clusters {
		name := k.NameInSQL()
		put(&l.Conf, "spark.sql.catalog."+name, "kitsune.agent.KafkaCatalog")
		for key, value := range l.kafkaClient(k) {
			l.Conf["spark.kitsune.kafka."+name+"."+key] = value
		}
		l.addJars(k.Jars...)
		for _, version := range []*int{k.ClientKeyVersion, k.PasswordVersion, k.KeytabVersion} {
			l.addVersion(k.Ref(), valueOr(version, 0))
		}
	}
	if realms := krb5Conf(clusters); realms != nil {
		l.addFile(Krb5File, realms)
		for _, key := range []string{"spark.driver.extraJavaOptions", "spark.executor.extraJavaOptions"} {
			l.Conf[key] = strings.TrimSpace(l.Conf[key] + " -Djava.security.krb5.conf=" + Krb5File)
		}
	}
}

// kafkaClient returns the client's settings. Those that are secret or long only refer to files,
// which Kafka reads in each JVM, so that no setting, plan or task holds them.
func (l *Launch) kafkaClient(k api.KafkaCluster) map[string]string {
	client := map[string]string{
		"bootstrap.servers":            strings.Join(k.Addresses(), ","),
		"security.protocol":            k.Protocol(),
		"isolation.level":              "read_committed", // Kafka's default shows aborted transactions
		"allow.auto.create.topics":     "false",
		"config.providers":             "files",
		"config.providers.files.class": "org.apache.kafka.common.config.provider.DirectoryConfigProvider",
	}
	maps.Copy(client, k.Properties)
	file := func(kind string) string { return "kafka-" + k.NameInSQL() + "." + kind }
	refer := func(key, kind string) string {
		client[key] = "${files:.:" + file(kind) + "}"
		return file(kind)
	}
	if k.CACertificate != "" {
		client["ssl.truststore.type"] = "PEM"
		l.addFile(refer("ssl.truststore.certificates", "ca"), []byte(k.CACertificate))
	}
	if k.ClientCertificate != "" {
		key, _ := k.ClientKeyPKCS8()
		client["ssl.keystore.type"] = "PEM"
		l.addFile(refer("ssl.keystore.certificate.chain", "crt"), []byte(k.ClientCertificate))
		l.addSecretFile(refer("ssl.keystore.key", "key"), key, string(key))
	}
	mechanism := k.Mechanism()
	if mechanism == "" {
		return client
	}
	client["sasl.mechanism"] = mechanism
	jaas := refer("sasl.jaas.config", "jaas")
	if mechanism == api.SASLKerberos {
		keytab, _ := k.OwnKeytab()
		client["sasl.kerberos.service.name"] = k.Kerberos.Service()
		l.addSecretFile(file("keytab"), keytab)
		l.addFile(jaas, fmt.Appendf(nil, "com.sun.security.auth.module.Krb5LoginModule required useKeyTab=true storeKey=true doNotPrompt=true keyTab=%s principal=%s;",
			jaasText(file("keytab")), jaasText(k.Kerberos.Principal)))
		return client
	}
	module := "scram.ScramLoginModule"
	if mechanism == api.SASLPlain {
		module = "plain.PlainLoginModule"
	}
	password := jaasText(k.Password)
	l.addSecretFile(jaas, fmt.Appendf(nil, "org.apache.kafka.common.security.%s required username=%s password=%s;", module, jaasText(k.Username), password),
		k.Password, password[1:len(password)-1])
	l.versions = append(l.versions, k.Username) // the file that holds it does not count
	return client
}

// jaasText quotes text that has no control characters.
func jaasText(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
}

// krb5Conf is nil if no cluster uses Kerberos. Without trust between realms, a client finds a
// broker's only through [domain_realm].
func krb5Conf(clusters []api.KafkaCluster) []byte {
	kdcs, stated, guessed := map[string][]string{}, map[string]string{}, map[string]string{}
	for _, k := range clusters {
		if k.Kerberos == nil {
			continue
		}
		realm := k.Kerberos.Realm()
		kdcs[realm] = appendNew(kdcs[realm], k.Kerberos.KDCs)
		names, guesses := k.RealmNames()
		for _, name := range names {
			stated[name] = realm
		}
		for _, name := range guesses {
			guessed[name] = cmp.Or(guessed[name], realm)
		}
	}
	if len(kdcs) == 0 {
		return nil
	}
	text := []byte("[realms]\n")
	for _, realm := range slices.Sorted(maps.Keys(kdcs)) {
		if len(kdcs[realm]) > 0 { // an empty entry would hide the cluster's
			text = fmt.Appendf(text, "  %s = {\n    kdc = %s\n  }\n", realm, strings.Join(kdcs[realm], "\n    kdc = "))
		}
	}
	text = append(text, "[domain_realm]\n"...)
	maps.Copy(guessed, stated)
	for _, name := range slices.Sorted(maps.Keys(guessed)) {
		text = fmt.Appendf(text, "  %s = %s\n", name, guessed[name])
	}
	return text
}
