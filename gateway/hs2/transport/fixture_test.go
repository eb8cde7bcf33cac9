package transport

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/crypto/bcrypt"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sasl"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 10 * time.Second

// fixture is a server with one listener. Its handler echoes requests, except for these:
// "who", "panic", "fail", "block" (until the context ends) and "slow" (until released).
type fixture struct {
	*Server
	tb      testing.TB
	address string
	release chan struct{}

	calls, dropped, ended atomic.Int64

	logMu sync.Mutex
	log   bytes.Buffer
}

func listen(tb testing.TB, s Settings, a auth.Settings) (*fixture, error) {
	tb.Helper()
	f := &fixture{tb: tb, release: make(chan struct{})}
	log := slog.New(slog.NewTextHandler(f, nil))
	login, err := auth.New(a, log)
	require.NoError(tb, err)
	ring, err := keyring.Open(filepath.Join(tb.TempDir(), "keyring"))
	require.NoError(tb, err)
	if s.Address == "" {
		s.Address = "127.0.0.1:0"
	}
	if f.Server, err = Listen([]Settings{s}, login, ring, log); err != nil {
		return nil, err
	}
	tb.Cleanup(f.Close)
	f.address = f.Addrs()[0].String()
	return f, nil
}

func start(tb testing.TB, s Settings, a auth.Settings) *fixture {
	tb.Helper()
	f, err := listen(tb, s, a)
	require.NoError(tb, err)
	f.Start(f)
	return f
}

// passwords is a password file in which alice's is "alice-pw" and bob's is "bob-pw".
func passwords(tb testing.TB) auth.Settings {
	tb.Helper()
	var text []byte
	for _, user := range []string{"alice", "bob"} {
		hash, err := bcrypt.GenerateFromPassword([]byte(user+"-pw"), bcrypt.MinCost)
		require.NoError(tb, err)
		text = fmt.Appendf(text, "%s:%s\n", user, hash)
	}
	path := filepath.Join(tb.TempDir(), "passwords")
	require.NoError(tb, os.WriteFile(path, text, 0o600))
	return auth.Settings{PasswordFile: path}
}

func (f *fixture) Write(p []byte) (int, error) {
	f.logMu.Lock()
	defer f.logMu.Unlock()
	return f.log.Write(p)
}

func (f *fixture) requireLogged(text string) {
	f.tb.Helper()
	f.await(func() bool {
		f.logMu.Lock()
		defer f.logMu.Unlock()
		return strings.Contains(f.log.String(), text)
	})
}

func (f *fixture) await(condition func() bool) {
	f.tb.Helper()
	require.Eventually(f.tb, condition, patience, 5*time.Millisecond)
}

func (f *fixture) Connect(p auth.Principal) Conn { return echoConn{f, p} }

type echoConn struct {
	*fixture
	principal auth.Principal
}

func (c echoConn) Serve(ctx context.Context, request, reply []byte) ([]byte, error) {
	c.calls.Add(1)
	switch string(request) {
	case "who":
		return fmt.Appendf(reply, "%s@%s", c.principal.Name, c.principal.Address), nil
	case "panic":
		panic("handler bug")
	case "fail":
		return append(reply, "last words"...), errors.New("handler gave up")
	case "block":
		<-ctx.Done()
	case "slow":
		<-c.release
	}
	return append(reply, request...), ctx.Err()
}

func (c echoConn) Close(dropped bool) {
	if dropped {
		c.dropped.Add(1)
	} else {
		c.ended.Add(1)
	}
}

// client speaks the binary transport byte by byte.
type client struct {
	net.Conn
	tb testing.TB
}

func (f *fixture) dial() *client {
	f.tb.Helper()
	conn, err := new(net.Dialer).DialContext(f.tb.Context(), "tcp", f.address)
	require.NoError(f.tb, err)
	f.tb.Cleanup(func() { _ = conn.Close() })
	require.NoError(f.tb, conn.SetDeadline(time.Now().Add(time.Minute)))
	return &client{conn, f.tb}
}

func (f *fixture) connect(user string) *client {
	f.tb.Helper()
	c := f.dial()
	require.NoError(f.tb, c.plain(user, user+"-pw"))
	return c
}

func (c *client) send(parts ...[]byte) {
	c.tb.Helper()
	_, err := c.Write(slices.Concat(parts...))
	require.NoError(c.tb, err)
}

func framed(payload string) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(payload))), payload...)
}

func (c *client) frame() (string, error) {
	var size uint32
	if err := binary.Read(c, binary.BigEndian, &size); err != nil {
		return "", err
	}
	payload := make([]byte, size)
	_, err := io.ReadFull(c, payload)
	return string(payload), err
}

// saslReply returns the server's next challenge, or its refusal as an error.
func (c *client) saslReply() (string, error) {
	var status [1]byte
	if _, err := io.ReadFull(c, status[:]); err != nil {
		return "", err
	}
	payload, err := c.frame()
	if status[0] == 3 {
		return "", errors.New(payload)
	}
	return payload, err
}

func (c *client) plain(user, password string) error {
	_, err := c.Write(slices.Concat([]byte{sasl.Start}, framed("PLAIN"), []byte{5}, framed("\x00"+user+"\x00"+password)))
	if err == nil {
		_, err = c.saslReply()
	}
	return err
}

func (c *client) call(request string) string {
	c.tb.Helper()
	c.send(framed(request))
	reply, err := c.frame()
	require.NoError(c.tb, err)
	return reply
}

// rest returns all that the server sends before it closes the connection.
func (c *client) rest() string {
	c.tb.Helper()
	text, err := io.ReadAll(c)
	require.NoError(c.tb, err)
	return string(text)
}

// exceptionIn decodes a TApplicationException as a Thrift client would.
func exceptionIn(t *testing.T, message string) string {
	t.Helper()
	in := thrift.NewTBinaryProtocolConf(&thrift.TMemoryBuffer{Buffer: bytes.NewBufferString(message)}, nil)
	_, kind, _, err := in.ReadMessageBegin(t.Context())
	require.NoError(t, err)
	require.Equal(t, thrift.EXCEPTION, kind)
	exception := thrift.NewTApplicationException(0, "")
	require.NoError(t, exception.Read(t.Context(), in))
	return exception.Error()
}
