package kafka

import (
	"encoding/base64"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const (
	principal = "sql@KAFKA.TEST"
	// The password for PLAIN has all that could end or escape a value in a JAAS file or a setting.
	plainPassword = ` marker-ü";\n${x} `
	scramPassword = "marker-scram"

	startTimeout = 4 * time.Minute
)

var (
	server    = tools.Tool{Name: "kafka", Sources: []tools.Source{tools.Maven("org.apache.kafka:kafka_2.13:4.1.1", "org.slf4j:slf4j-simple:1.7.36")}}
	connector = tools.Tool{Name: "spark-kafka", Sources: []tools.Source{tools.MavenOnly(
		"org.apache.spark:spark-sql-kafka-0-10_2.13:4.1.1", "org.apache.spark:spark-token-provider-kafka-0-10_2.13:4.1.1",
		"org.apache.kafka:kafka-clients:3.9.1", "org.apache.commons:commons-pool2:2.12.1",
	)}}
)

// broker is Kafka and the KDC of its realm, on loopback. Broker.java says what its topics hold.
type broker struct {
	dir  string
	ca   *tlstest.Certificate
	jars string // the connector's directory

	kdc, plain, sasl, mutual string // addresses
}

func startBroker(t *testing.T) *broker {
	t.Helper()
	b := &broker{dir: t.TempDir(), ca: tlstest.NewAuthority(t)}
	var controller string
	reserve(t, &b.kdc, &b.plain, &b.sasl, &b.mutual, &controller)
	b.startKDC(t)

	own := b.ca.Issue(t, "broker")
	const scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
	require.NoError(t, submit.WriteFiles(b.dir, map[string][]byte{"server.properties": submit.Properties(map[string]string{
		"process.roles": "broker,controller", "node.id": "1", "log.dirs": "data", "log.retention.ms": "-1",
		"controller.quorum.voters": "1@" + controller, "controller.listener.names": "CONTROLLER",
		"listeners":                      fmt.Sprintf("PLAINTEXT://%s,SASL_SSL://%s,SSL://%s,CONTROLLER://%s", b.plain, b.sasl, b.mutual, controller),
		"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,CONTROLLER:PLAINTEXT",

		"offsets.topic.replication.factor": "1", "offsets.topic.num.partitions": "1", "log.cleaner.dedupe.buffer.size": "2097152",
		"transaction.state.log.replication.factor": "1", "transaction.state.log.min.isr": "1", "transaction.state.log.num.partitions": "1",

		"ssl.keystore.type": "PEM", "ssl.keystore.key": read(t, own.KeyFile), "ssl.keystore.certificate.chain": read(t, own.CertFile),
		"ssl.truststore.type": "PEM", "ssl.truststore.location": b.ca.CertFile, "listener.name.ssl.ssl.client.auth": "required",

		"sasl.enabled.mechanisms": "GSSAPI,PLAIN,SCRAM-SHA-256,SCRAM-SHA-512", "sasl.kerberos.service.name": "kafka",
		"listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config": scram,
		"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": scram,
		"listener.name.sasl_ssl.plain.sasl.jaas.config":         fmt.Sprintf("org.apache.kafka.common.security.plain.PlainLoginModule required user_sql=%q;", plainPassword),
		"listener.name.sasl_ssl.gssapi.sasl.jaas.config": "com.sun.security.auth.module.Krb5LoginModule required " +
			`useKeyTab=true storeKey=true keyTab="broker.keytab" principal="kafka/localhost@KAFKA.TEST";`,
	})}))

	java, err := tools.JDK.Program(t.Context(), "java")
	require.NoError(t, err)
	jars, err := server.Get(t.Context())
	require.NoError(t, err)
	b.jars, err = connector.Get(t.Context())
	require.NoError(t, err)
	source, err := filepath.Abs("testdata/Broker.java")
	require.NoError(t, err)
	exited := b.serve(t, java, "-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.security.krb5.conf=krb5.conf",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", filepath.Join(jars, "*"), source, b.plain, scramPassword)
	for deadline := time.After(startTimeout); ; {
		if _, err := os.Stat(filepath.Join(b.dir, "ready")); err == nil {
			return b
		}
		select {
		case <-exited:
			t.Fatal("the broker exited")
		case <-deadline:
			t.Fatal("the broker did not start")
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// reserve gives each address a different free port.
func reserve(t *testing.T, addresses ...*string) {
	t.Helper()
	for _, address := range addresses {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		require.NoError(t, err)
		defer l.Close()
		*address = strings.Replace(l.Addr().String(), "127.0.0.1", "localhost", 1)
	}
}

func (b *broker) startKDC(t *testing.T) {
	t.Helper()
	require.NoError(t, os.WriteFile(filepath.Join(b.dir, "krb5.conf"), fmt.Appendf(nil, `[libdefaults]
  default_realm = KAFKA.TEST
[realms]
  KAFKA.TEST = {
    kdc = %[1]s
    kdc_listen = %[1]s
    kdc_tcp_listen = %[1]s
    database_name = %[2]s/principals
    key_stash_file = %[2]s/stash
  }
[logging]
  kdc = STDERR
`, strings.Replace(b.kdc, "localhost", "127.0.0.1", 1), b.dir), 0o600))
	for line := range strings.Lines(`kdb5_util -P master create -s
		kadmin.local addprinc -randkey kafka/localhost
		kadmin.local ktadd -k broker.keytab kafka/localhost
		kadmin.local addprinc +requires_preauth -randkey sql
		kadmin.local ktadd -k outdated.keytab sql
		kadmin.local ktadd -k sql.keytab sql`) {
		words := strings.Fields(line)
		out, err := b.command(t, kerberosProgram(t, words[0]), words[1:]...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	b.serve(t, kerberosProgram(t, "krb5kdc"), "-n")
}

func kerberosProgram(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		path, err = exec.LookPath("/usr/sbin/" + name)
	}
	require.NoError(t, err, "install MIT Kerberos: on Debian, krb5-kdc and krb5-admin-server")
	return path
}

func (b *broker) command(t *testing.T, program string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	conf := filepath.Join(b.dir, "krb5.conf")
	cmd.Dir, cmd.Env, cmd.SysProcAttr = b.dir, append(os.Environ(), "KRB5_CONFIG="+conf, "KRB5_KDC_PROFILE="+conf), stack.StopWithParent()
	return cmd
}

// serve runs a program until the test ends, and shows its output if the test fails.
func (b *broker) serve(t *testing.T, program string, args ...string) (exited chan struct{}) {
	t.Helper()
	var output strings.Builder
	cmd := b.command(t, program, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	require.NoError(t, cmd.Start())
	exited = make(chan struct{})
	go func() {
		_ = cmd.Wait() // it is killed
		close(exited)
	}()
	t.Cleanup(func() {
		if <-exited; t.Failed() {
			t.Logf("end of %s's output:\n%s", filepath.Base(program), output.String()[max(0, output.Len()-3000):])
		}
	})
	return exited
}

func (b *broker) keytab(t *testing.T, name string) string {
	t.Helper()
	return base64.StdEncoding.EncodeToString([]byte(read(t, filepath.Join(b.dir, name+".keytab"))))
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
