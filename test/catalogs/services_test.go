//go:build linux

package catalogs

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const patience = 3 * time.Minute

// Each secret holds the marker, so one search finds any of them.
const (
	marker     = "Marker7q"
	dbPassword = "db \\=é#" + marker
	lakeKey    = "lake/+" + marker
	deltaKey   = "delta" + marker
	restSecret = "rest" + marker
	restToken  = "bearer" + marker
)

func tool(name string, source tools.Source) tools.Tool {
	return tools.Tool{Name: name, Sources: []tools.Source{source}}
}

var (
	postgres  = tool("postgresql", tools.Conda("postgresql=18.6"))
	mysql     = tool("mysql", tools.Conda("mysql-server=9.6.0"))
	seaweedFS = tool("seaweedfs", tools.Conda("seaweedfs=4.18"))

	icebergJars  = tool("iceberg", tools.MavenOnly("org.apache.iceberg:iceberg-spark-runtime-4.1_2.13:1.11.0"))
	deltaJars    = tool("delta", tools.MavenOnly("io.delta:delta-spark_4.1_2.13:4.1.0", "io.delta:delta-storage:4.1.0"))
	s3Jars       = tool("s3a", tools.Maven("org.apache.hadoop:hadoop-aws:3.4.2"))
	postgresJars = tool("postgresql-jdbc", tools.MavenOnly("org.postgresql:postgresql:42.7.13"))
	mysqlJars    = tool("mysql-jdbc", tools.MavenOnly("com.mysql:mysql-connector-j:9.6.0"))
	restJars     = tool("iceberg-rest", tools.Maven("org.apache.iceberg:iceberg-core:1.11.0", "org.apache.iceberg:iceberg-core:1.11.0:tests",
		"org.eclipse.jetty.ee10:jetty-ee10-servlet:12.1.8"))
)

func get(t *testing.T, tool tools.Tool, within ...string) string {
	t.Helper()
	dir, err := tool.Get(t.Context())
	require.NoError(t, err)
	return filepath.Join(append([]string{dir}, within...)...)
}

// services are the servers that catalogs name, by their addresses.
type services struct {
	dir                                  string
	postgres, mysql, s3, metastore, rest string
}

func newServices(t *testing.T) *services {
	dir, err := os.MkdirTemp("", "kitsune-catalogs-") //nolint:usetesting // t.TempDir is too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s := &services{dir: dir}
	for _, address := range []*string{&s.postgres, &s.mysql, &s.s3, &s.metastore, &s.rest} {
		*address = stack.FreeAddress(t)
	}
	return s
}

func startServices(t *testing.T) *services {
	s := newServices(t)
	s.startS3(t)
	s.startPostgres(t)
	s.startMySQL(t)
	s.startJava(t)
	for _, address := range []string{s.mysql, s.s3, s.metastore, s.rest} {
		await(t, address)
	}
	return s
}

func (s *services) write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(s.dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// command runs a program as someone other than root, as databases demand, but with the test's files.
func (s *services) command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = s.dir, []string{"HOME=" + s.dir, "LANG=C.UTF-8", "PATH=/usr/bin:/bin"}, stack.StopWithParent()
	if os.Geteuid() == 0 {
		nobody := []syscall.SysProcIDMap{{ContainerID: 65534, HostID: 0, Size: 1}}
		cmd.SysProcAttr.Cloneflags, cmd.SysProcAttr.UidMappings, cmd.SysProcAttr.GidMappings = syscall.CLONE_NEWUSER, nobody, nobody
	}
	return cmd
}

func (s *services) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := s.command(t, program, args...).CombinedOutput()
	require.NoError(t, err, "%s: %s", program, out)
	return strings.TrimSpace(string(out))
}

// serve runs a server until the test ends, and shows the end of its output if the test fails.
func (s *services) serve(t *testing.T, name string, stop syscall.Signal, program string, args ...string) {
	t.Helper()
	log, err := os.Create(filepath.Join(s.dir, name+".log"))
	require.NoError(t, err)
	defer log.Close()
	cmd := s.command(t, program, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = log, log, patience
	cmd.Cancel = func() error { return cmd.Process.Signal(stop) }
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Wait() // It reports the signal.
		if text, _ := os.ReadFile(log.Name()); t.Failed() {
			t.Logf("end of the log of %s:\n%s", name, text[max(0, len(text)-3000):])
		}
	})
}

func await(t *testing.T, address string) {
	t.Helper()
	require.Eventually(t, func() bool {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address)
		return err == nil && conn.Close() == nil
	}, patience, 100*time.Millisecond, "nothing listens at %s", address)
}

func port(address string) string {
	_, port, _ := net.SplitHostPort(address)
	return port
}

func (s *services) startPostgres(t *testing.T) {
	s.run(t, get(t, postgres, "bin", "initdb"), "--pgdata=pg", "--username=admin", "--auth-local=trust", "--auth-host=scram-sha-256", "--encoding=UTF8", "--no-sync")
	s.serve(t, "postgres", syscall.SIGQUIT, get(t, postgres, "bin", "postgres"), "-D", "pg", "-h", "127.0.0.1", "-p", port(s.postgres), "-k", s.dir, "-F")
	require.Eventually(t, func() bool {
		return s.command(t, get(t, postgres, "bin", "pg_isready"), "-h", s.dir, "-p", port(s.postgres), "-U", "admin").Run() == nil
	}, patience, 100*time.Millisecond)
	s.psql(t, "postgres", "CREATE USER app PASSWORD '"+dbPassword+"'")
	for _, database := range []string{"metastore", "crm", "iceberg", "rest"} {
		s.psql(t, "postgres", "CREATE DATABASE "+database+" OWNER app")
	}
	locks, err := os.ReadFile("testdata/locks.sql")
	require.NoError(t, err)
	s.psql(t, "metastore", string(locks))
}

func (s *services) psql(t *testing.T, database, sql string) string {
	t.Helper()
	return s.run(t, get(t, postgres, "bin", "psql"), "-h", s.dir, "-p", port(s.postgres), "-U", "admin", "-d", database, "-Atc", sql)
}

func (s *services) postgresURL(database string) string {
	return "jdbc:postgresql://" + s.postgres + "/" + database
}

func (s *services) startMySQL(t *testing.T) {
	mysqld := get(t, mysql, "bin", "mysqld")
	common := []string{"--no-defaults", "--datadir=" + s.dir + "/mysql", "--innodb-redo-log-capacity=8M", "--innodb-flush-method=nosync", "--skip-log-bin"}
	s.run(t, mysqld, append(common, "--initialize-insecure")...)
	setUp := s.write(t, "mysql.sql", `CREATE USER app IDENTIFIED BY '`+marker+`';
		GRANT ALL ON *.* TO app;
		CREATE DATABASE shop;
		CREATE TABLE shop.items (id int, name text);
		INSERT INTO shop.items VALUES (1, 'anvil');`)
	s.serve(t, "mysql", syscall.SIGKILL, mysqld, append(common, "--bind-address=127.0.0.1", "--port="+port(s.mysql), "--socket="+s.dir+"/mysql.sock",
		"--mysqlx=OFF", "--performance-schema=OFF", "--init-file="+setUp)...)
}

// startS3 serves two buckets, each with a key that opens only it.
func (s *services) startS3(t *testing.T) {
	identity := `{"name": %[1]q, "credentials": [{"accessKey": %[1]q, "secretKey": %[2]q}], "actions": [%[3]s]}`
	only := func(bucket string) string { return fmt.Sprintf(`"Read:%[1]s", "Write:%[1]s", "List:%[1]s"`, bucket) }
	config := s.write(t, "s3.json", `{"identities": [`+fmt.Sprintf(identity, "admin", "admin", `"Admin"`)+","+
		fmt.Sprintf(identity, "lake-key", lakeKey, only("lake"))+","+fmt.Sprintf(identity, "delta-key", deltaKey, only("delta"))+"]}")
	filer := stack.FreeAddress(t)
	args := []string{
		"server", "-dir=" + s.dir, "-ip=127.0.0.1", "-master.volumeSizeLimitMB=64", "-volume.max=100", "-volume.minFreeSpace=0",
		"-filer", "-filer.port=" + port(filer), "-filer.localSocket=" + s.dir + "/filer.sock",
		"-s3", "-s3.port=" + port(s.s3), "-s3.port.iceberg=0", "-s3.localSocket=" + s.dir + "/s3.sock", "-s3.config=" + config,
	}
	for _, flag := range []string{"master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port.grpc", "s3.port.grpc"} {
		args = append(args, "-"+flag+"="+port(stack.FreeAddress(t)))
	}
	s.serve(t, "seaweedfs", syscall.SIGKILL, get(t, seaweedFS, "bin", "weed"), args...)
	for _, bucket := range []string{"lake", "delta"} {
		require.Eventually(t, func() bool {
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+filer+"/buckets/"+bucket+"/", nil)
			response, err := http.DefaultClient.Do(request)
			return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusCreated
		}, patience, 200*time.Millisecond, "make the bucket %s", bucket)
	}
}

// startJava starts the Hive Metastore and the REST catalog, which share one JVM.
func (s *services) startJava(t *testing.T) {
	var site strings.Builder
	for key, value := range map[string]string{
		"javax.jdo.option.ConnectionURL":        s.postgresURL("metastore"),
		"javax.jdo.option.ConnectionDriverName": "org.postgresql.Driver",
		"javax.jdo.option.ConnectionUserName":   "app",
		"javax.jdo.option.ConnectionPassword":   dbPassword,
		"datanucleus.connectionPoolingType":     "DBCP",
		// Spark's jars lack schematool's scripts. Making tables on first use would deadlock in PostgreSQL.
		"datanucleus.schema.autoCreateAll":                  "true",
		"datanucleus.autoStartMechanism":                    "MetaData",
		"datanucleus.autoStartMetaDataFiles":                "/package.jdo",
		"hive.metastore.schema.verification":                "false",
		"hive.metastore.schema.verification.record.version": "true",
		"hive.metastore.warehouse.dir":                      "s3a://delta/warehouse",

		"fs.s3.impl": "org.apache.hadoop.fs.s3a.S3AFileSystem", "fs.s3a.path.style.access": "true",
		"fs.s3a.endpoint": "http://" + s.s3, "fs.s3a.endpoint.region": "us-east-1", "fs.s3a.access.key": "admin", "fs.s3a.secret.key": "admin",
		"fs.s3a.aws.credentials.provider": "org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider",
	} {
		fmt.Fprintf(&site, "<property><name>%s</name><value>%s</value></property>", key, value)
	}
	s.write(t, "hive-site.xml", "<configuration>"+site.String()+"</configuration>")
	source, err := filepath.Abs("testdata/Servers.java")
	require.NoError(t, err)
	// Jetty's servlet API must come before Spark's older one, and Iceberg's test jar, which has stand-ins for Hadoop's classes, last.
	servlet, _ := filepath.Glob(get(t, restJars, "jakarta.servlet-api-*"))
	logging, _ := filepath.Glob(get(t, tools.Spark, "jars", "slf4j-api-*"))
	classPath := append(append(servlet, logging...), s.dir, get(t, tools.Spark, "jars", "*"), get(t, s3Jars, "*"), get(t, postgresJars, "*"), get(t, restJars, "*"))
	s.serve(t, "java", syscall.SIGKILL, get(t, tools.JDK, "bin", "java"), "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
		"-Daws.disableEc2Metadata=true", "-Djava.io.tmpdir="+s.dir, "-cp", strings.Join(classPath, ":"), source,
		port(s.metastore), port(s.rest), s.postgresURL("rest"), restSecret, restToken)
}
