package ha

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const (
	patient = 2 * time.Minute // for whatever must happen, on however busy a machine
	often   = 50 * time.Millisecond

	password = "correct horse"
)

// ensemble is three ZooKeeper servers. Each has a plain port, and one that demands mutual TLS.
type ensemble struct {
	dir     string
	servers []*server
	tls     struct{ ca, cert, key string }
}

type server struct {
	plain, secure string
	command       []string
	log           string
	process       *exec.Cmd
}

var (
	shared     ensemble
	sharedOnce sync.Once
)

func TestMain(m *testing.M) {
	code := m.Run()
	for _, s := range shared.servers {
		s.kill()
	}
	if err := os.RemoveAll(shared.dir); err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(code)
}

// zooKeeper returns the ensemble that all tests share, with every server up.
func zooKeeper(t *testing.T) *ensemble {
	sharedOnce.Do(func() { shared.configure(t) })
	require.Len(t, shared.servers, 3, "the ensemble could not be configured")
	shared.revive(t)
	return &shared
}

func portOf(address string) string { return address[strings.LastIndexByte(address, ':')+1:] }

func get(t *testing.T, tool tools.Tool) string {
	dir, err := tool.Get(t.Context())
	require.NoError(t, err)
	return dir
}

func write(t *testing.T, path string, parts ...string) string {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(parts, "")), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func (e *ensemble) path(name string) string { return filepath.Join(e.dir, name) }

func (e *ensemble) configure(t *testing.T) {
	var err error
	e.dir, err = os.MkdirTemp("", "kitsune-zookeeper-") //nolint:usetesting // the ensemble outlives the test that starts it
	require.NoError(t, err)
	write(t, e.path("password"), password, "\r\n")
	ca := tlstest.NewAuthority(t)
	own, client := ca.Issue(t, "zookeeper"), ca.Issue(t, "kitsune")
	e.tls.ca = write(t, e.path("ca.pem"), read(t, ca.CertFile))
	e.tls.cert, e.tls.key = write(t, e.path("cert.pem"), read(t, client.CertFile)), write(t, e.path("key.pem"), read(t, client.KeyFile))
	keyStore := write(t, e.path("server.pem"), read(t, own.KeyFile), read(t, own.CertFile))

	var jars []string
	for _, pattern := range []string{"zookeeper-*", "netty-*", "metrics-core-*", "snappy-java-*", "commons-io-*", "slf4j-api-*", "log4j-*"} {
		found, _ := filepath.Glob(filepath.Join(get(t, tools.Spark), "jars", pattern+".jar"))
		jars = append(jars, found...)
	}
	var members []byte
	for id := 1; id <= 3; id++ {
		members = fmt.Appendf(members, "server.%d=%s:%s\n", id, stack.FreeAddress(t), portOf(stack.FreeAddress(t)))
	}
	for id := 1; id <= 3; id++ {
		dir := e.path(strconv.Itoa(id))
		s := &server{plain: stack.FreeAddress(t), secure: stack.FreeAddress(t), log: filepath.Join(dir, "server.log")}
		write(t, filepath.Join(dir, "myid"), strconv.Itoa(id))
		config := write(t, filepath.Join(dir, "zoo.cfg"), string(members), fmt.Sprintf(`dataDir=%s
tickTime=1000
initLimit=30
syncLimit=10
maxSessionTimeout=60000
maxClientCnxns=0
preAllocSize=1024
admin.enableServer=false
clientPortAddress=127.0.0.1
clientPort=%s
secureClientPortAddress=127.0.0.1
secureClientPort=%s
serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory
ssl.keyStore.location=%s
ssl.trustStore.location=%s
`, dir, portOf(s.plain), portOf(s.secure), keyStore, e.tls.ca))
		s.command = []string{
			filepath.Join(get(t, tools.Java), "bin", "java"), "-Xmx128m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
			"-Dzookeeper.jmx.log4j.disable=true", "-Dznode.container.checkIntervalMs=200",
			"-cp", strings.Join(jars, ":"), "org.apache.zookeeper.server.quorum.QuorumPeerMain", config,
		}
		e.servers = append(e.servers, s)
	}
}

// revive starts the servers that are down, and waits until all serve.
func (e *ensemble) revive(t *testing.T) {
	for _, s := range e.servers {
		if s.process != nil {
			continue
		}
		log, err := os.Create(s.log)
		require.NoError(t, err)
		cmd := exec.CommandContext(context.Background(), s.command[0], s.command[1:]...)
		cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, stack.StopWithParent()
		require.NoError(t, errors.Join(cmd.Start(), log.Close()))
		s.process = cmd
	}
	for _, s := range e.servers {
		for deadline := time.Now().Add(patient); s.mode() == ""; time.Sleep(4 * often) {
			require.True(t, time.Now().Before(deadline), "ZooKeeper does not serve:\n%s", read(t, s.log))
		}
	}
}

// mode is leader, follower, or empty for a server that does not serve.
func (s *server) mode() string {
	conn, err := new(net.Dialer).DialContext(context.Background(), "tcp", s.plain)
	if err != nil {
		return ""
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(5 * time.Second))
	_, _ = io.WriteString(conn, "srvr")
	answer, _ := io.ReadAll(conn)
	_, mode, _ := strings.Cut(string(answer), "Mode: ")
	mode, _, _ = strings.Cut(mode, "\n")
	return mode
}

func (s *server) kill() {
	if s.process != nil {
		_ = s.process.Process.Kill()
		_ = s.process.Wait() // it reports the signal
		s.process = nil
	}
}

// leader waits until there is one.
func (e *ensemble) leader(t *testing.T) (leader *server) {
	eventually(t, "ZooKeeper has a leader", func() bool {
		for _, s := range e.servers {
			if s.mode() == "leader" {
				leader = s
			}
		}
		return leader != nil
	})
	return leader
}

func (e *ensemble) addresses() (plain []string) {
	for _, s := range e.servers {
		plain = append(plain, s.plain)
	}
	return plain
}

type silent struct{}

func (silent) Printf(string, ...any) {}

// visitor connects with no credentials, as a SQL client does.
func (e *ensemble) visitor(t *testing.T) *zk.Conn {
	conn, _, err := zk.Connect(e.addresses(), 30*time.Second, zk.WithLogger(silent{}))
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

// eventually runs the condition in the test's own goroutine, so it may use require.
func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patient); !holds(); time.Sleep(2 * often) {
		require.True(t, time.Now().Before(deadline), "it never came about that %s", what)
	}
}
