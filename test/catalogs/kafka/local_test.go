package kafka

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func TestKafka(t *testing.T) {
	b := startBroker(t)
	t.Run("local", b.onLocalEngine)
	t.Run("YARN", b.onYARN)
}

// waysIn reaches the broker by each way of logging in, and by some that must fail.
func (b *broker) waysIn(t *testing.T) []api.KafkaCluster {
	t.Helper()
	ca, client, one := read(t, b.ca.CertFile), b.ca.Issue(t, "sql"), new(1)
	password := func(name, mechanism, password string) api.KafkaCluster {
		return api.KafkaCluster{Name: name, Brokers: []string{b.sasl}, CACertificate: ca, SASLMechanism: mechanism, Username: "sql", Password: password, PasswordVersion: one}
	}
	kerberos := func(name, keytab, service string) api.KafkaCluster {
		return api.KafkaCluster{
			Name: name, Brokers: []string{b.sasl}, CACertificate: ca, Keytab: b.keytab(t, keytab), KeytabVersion: one,
			Kerberos: &api.KafkaKerberos{Principal: principal, KDCs: []string{b.kdc}, ServiceName: service},
		}
	}
	untrusting := password("untrusting", api.SASLScram512, scramPassword)
	untrusting.CACertificate = ""
	return []api.KafkaCluster{
		{Name: "open-events", SQLName: "events", Brokers: []string{b.plain}, TLS: new(false), Jars: []string{filepath.Join(b.jars, "*.jar")}},
		{Name: "mutual", Brokers: []string{b.mutual}, CACertificate: ca, ClientCertificate: read(t, client.CertFile), ClientKey: read(t, client.KeyFile), ClientKeyVersion: one},
		password("plain", api.SASLPlain, plainPassword),
		password("scram256", api.SASLScram256, scramPassword),
		password("scram512", api.SASLScram512, scramPassword),
		kerberos("gssapi", "sql", ""),

		password("mistyped", api.SASLScram512, "marker-wrong"),
		kerberos("outdated", "outdated", ""),
		kerberos("misnamed", "sql", "broker"),
		untrusting,
		{Name: "down", Brokers: []string{stack.FreeAddress(t)}},
	}
}

func (b *broker) onLocalEngine(t *testing.T) {
	g := stack.Start(t, stack.Options{Config: fmt.Sprintf("clusters: {local: {readable_paths: [%q]}}", b.jars)})
	pool := api.EnginePool{Name: "main", LaunchTimeout: "5m", SparkConf: map[string]string{
		"spark.sql.catalogImplementation": "in-memory", "spark.sql.shuffle.partitions": "2",
	}}
	for _, k := range b.waysIn(t) {
		require.NoError(t, g.Apply(t.Context(), k))
		pool.KafkaClusters = append(pool.KafkaClusters, k.Name)
	}
	require.NoError(t, g.Apply(t.Context(), pool, api.SharePolicy{Name: "all", Pool: "main"}))
	s := g.Session(t, "alice", nil)
	amounts := func(t *testing.T, from string) any {
		t.Helper()
		return stack.Query(t, s, "SELECT concat_ws(' ', array_sort(collect_list(value::string))) FROM "+from)[0][0]
	}

	t.Run("each way of logging in reads what was committed", func(t *testing.T) {
		for _, name := range []string{"events", "mutual", "plain", "scram256", "scram512", "gssapi"} {
			assert.Equal(t, "10 20 30 40 50", amounts(t, name+".orders"), name)
		}
	})
	t.Run("topics are tables", func(t *testing.T) {
		assert.ElementsMatch(t, [][]any{{"", "Web.Clicks-v2", false}, {"", "orders", false}}, stack.Query(t, s, "SHOW TABLES IN events"))
		assert.Equal(t, [][]any{{"home", "curl"}}, stack.Query(t, s, "SELECT value::string, headers[0].value::string FROM events.`Web.Clicks-v2`"))
		assert.Contains(t, failure(t, s, "SELECT * FROM events.missing"), "TABLE_OR_VIEW_NOT_FOUND")
		assert.Contains(t, failure(t, s, "DROP TABLE events.orders"), "can only read")
		assert.Contains(t, failure(t, s, "CREATE TABLE events.fresh (a int)"), "can only read")
		assert.Contains(t, failure(t, s, "INSERT INTO events.orders SELECT * FROM events.orders"), "does not support append")
	})
	t.Run("a query can give a range, and nothing else", func(t *testing.T) {
		assert.Equal(t, "40", amounts(t, `events.orders WITH ('startingOffsets' = '{"orders": {"0": 3, "1": 1}}')`))
		for _, option := range []string{"kafka.bootstrap.servers", "subscribe"} {
			assert.Contains(t, failure(t, s, "SELECT * FROM plain.orders WITH ('"+option+"' = 'x')"), "cannot set "+option)
		}
	})
	t.Run("a filter on the timestamp skips records and loses none", func(t *testing.T) {
		const since = "events.orders WHERE timestamp >= timestamp_seconds(%d)"
		for seconds, want := range map[int]string{-5: "10 20 30 40 50", 200: "20 30 40", 300: "20 40", 900: ""} {
			assert.Equal(t, want, amounts(t, fmt.Sprintf(since, seconds)), seconds)
		}
		// Spark evaluates the first condition for each record that it reads.
		const tripwire = "events.orders WHERE if(value::string = '10', raise_error('read'), true) AND timestamp > timestamp_seconds(%d)"
		assert.Equal(t, "40", amounts(t, fmt.Sprintf(tripwire, 300)))
		assert.Contains(t, failure(t, s, "SELECT * FROM "+fmt.Sprintf(tripwire, 50)), "USER_RAISED_EXCEPTION")
	})
	t.Run("a failure names the cluster and the hop", func(t *testing.T) {
		for name, hop := range map[string]string{
			"mistyped": "invalid credentials", "outdated": "its Kerberos login failed", "misnamed": "no Kerberos ticket for a broker", "untrusting": "certification path",
		} {
			message := failure(t, s, "SELECT * FROM "+name+".orders")
			assert.Contains(t, message, "cannot use the Kafka cluster "+name+" at "+b.sasl)
			assert.Contains(t, message, hop)
			assert.Contains(t, message, "[layer: kafka]")
		}
	})
	t.Run("no setting, plan, command line or log has a secret", func(t *testing.T) {
		processes, err := g.Processes()
		require.NoError(t, err)
		logs, _ := filepath.Glob(filepath.Join(g.DataDir, "logs", "engines", "*.log"))
		require.Len(t, logs, 1)
		seen := []any{g.Log(), read(t, logs[0])}
		for _, p := range processes {
			seen = append(seen, p.Command)
		}
		for _, sql := range []string{"SET", "SET -v", "EXPLAIN EXTENDED SELECT * FROM plain.orders", "DESCRIBE EXTENDED plain.orders"} {
			seen = append(seen, stack.Query(t, s, sql))
		}
		assert.NotContains(t, fmt.Sprint(seen), "marker-")
	})
	t.Run("waiting for the pool names those that fail", func(t *testing.T) {
		err := g.API.Prove(t.Context(), "main")
		require.ErrorContains(t, err, `kafka cluster "outdated" failed at the hop "brokers"`)
		assert.Contains(t, err.Error(), `kafka cluster "mistyped"`)
		assert.Regexp(t, `kafka cluster "down" .* no answer in 30 seconds`, err.Error())
		assert.NotContains(t, err.Error(), `kafka cluster "gssapi"`)
	})
}

func failure(t *testing.T, s *hs2client.Session, sql string) string {
	t.Helper()
	_, err := s.Query(t.Context(), sql)
	require.Error(t, err, sql)
	return err.Error()
}
