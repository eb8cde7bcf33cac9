package policy_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func launchWith(t *testing.T, clusters ...api.KafkaCluster) policy.Launch {
	t.Helper()
	pool, resources := mainPool, []api.Resource{everyone}
	for _, k := range clusters {
		pool.KafkaClusters, resources = append(pool.KafkaClusters, k.Name), append(resources, k)
	}
	return configure(t, append(resources, pool)...).places(alice, "").Engine.Launch
}

func TestAKafkaPasswordIsOnlyInItsJAASFile(t *testing.T) {
	as := func(user, password string, version int) policy.Launch {
		return launchWith(t, api.KafkaCluster{
			Name: "my-events", Brokers: []string{"b"}, SASLMechanism: "plain", Username: user, Password: password, PasswordVersion: &version,
		})
	}
	l := as("sql", `marker" debug="\`, 1)
	jaas := string(l.Files["kafka-my_events.jaas"])
	assert.Equal(t, `org.apache.kafka.common.security.plain.PlainLoginModule required username="sql" password="marker\" debug=\"\\";`, jaas)
	assert.NotContains(t, fmt.Sprint(l.Conf), "marker")
	assert.NotContains(t, l.Scrub(jaas), "marker")
	assert.Equal(t, "SASL_SSL", l.Conf["spark.kitsune.kafka.my_events.security.protocol"])

	assert.Equal(t, l.Fingerprint(), as("sql", "other", 1).Fingerprint())
	assert.NotEqual(t, l.Fingerprint(), as("sql", "other", 2).Fingerprint())
	assert.NotEqual(t, l.Fingerprint(), as("etl", "other", 1).Fingerprint())
}

func TestEachBrokerIsMappedToItsRealm(t *testing.T) {
	in := func(name string, k api.KafkaKerberos, brokers ...string) api.KafkaCluster {
		return api.KafkaCluster{Name: name, Brokers: brokers, Kerberos: &k, KeytabVersion: new(1)}
	}
	l := launchWith(t,
		in("a", api.KafkaKerberos{Principal: "sql@A", KDCs: []string{"kdc1", "kdc2:750"}}, "One.a.example:1", "two.b.example", "example.com"),
		in("b", api.KafkaKerberos{Principal: "sql@B", Domains: []string{"*.b.example"}}, "three.c.example"))
	assert.Equal(t, `[realms]
  A = {
    kdc = kdc1
    kdc = kdc2:750
  }
[domain_realm]
  .a.example = A
  .b.example = B
  example.com = A
  one.a.example = A
  three.c.example = B
  two.b.example = A
`, string(l.Files[policy.Krb5File]))
	assert.Equal(t, "-Djava.security.krb5.conf=krb5.conf", l.Conf["spark.executor.extraJavaOptions"])
}
