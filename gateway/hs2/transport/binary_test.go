package transport

import (
	"crypto/rand"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sasl"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

func TestWithoutAuthenticationClientsNameThemselves(t *testing.T) {
	f := start(t, Settings{}, auth.Settings{})
	assert.Equal(t, "alice@127.0.0.1", f.connect("alice").call("who"))
	assert.Equal(t, "anonymous@127.0.0.1", f.connect("").call("who"))
	assert.ErrorContains(t, f.dial().plain("a\nb", "x"), "without control characters")
}

func TestFailedLoginTellsOnlyTheLog(t *testing.T) {
	f := start(t, Settings{}, passwords(t))
	assert.EqualError(t, f.dial().plain("alice", "guess"), "Kitsune: authentication failed")
	f.requireLogged("password_file: wrong password")
	assert.EqualError(t, f.dial().plain("nobody", "guess"), "Kitsune: authentication failed")
	f.requireLogged("password_file: no such user")
	assert.Equal(t, "alice@127.0.0.1", f.connect("alice").call("who"))
}

func TestLongReplyIsSplitIntoFrames(t *testing.T) {
	c := start(t, Settings{}, auth.Settings{}).connect("alice")
	for _, size := range []int{1, readBufferSize, maxFrameSize, maxFrameSize + 1, 3*maxFrameSize + 2} {
		request := make([]byte, size)
		_, _ = rand.Read(request)
		c.send(framed(string(request)))
		var reply string
		for len(reply) < size {
			frame, err := c.frame()
			require.NoError(t, err)
			require.LessOrEqual(t, len(frame), maxFrameSize)
			reply += frame
		}
		require.Zero(t, strings.Compare(string(request), reply), "%d bytes", size)
	}
}

func TestOversizedFrameIsRefusedToAClientThatIsStillSending(t *testing.T) {
	f := start(t, Settings{MaxMessageSize: 1 << 10}, auth.Settings{})
	c := f.connect("alice")
	assert.Len(t, c.call(strings.Repeat("x", 1<<10)), 1<<10)
	reply := c.call(strings.Repeat("x", 8<<20))
	assert.Equal(t, "Kitsune: a frame of 8388608 bytes is over this listener's max_message_size of 1024", exceptionIn(t, reply))
	assert.Empty(t, c.rest())
	assert.Equal(t, "hello", f.connect("bob").call("hello"))
}

func TestPanicAndErrorCostOneConnection(t *testing.T) {
	f := start(t, Settings{}, auth.Settings{})
	bystander, panicking, failing := f.connect("alice"), f.connect("bob"), f.connect("carol")
	panicking.send(framed("panic"))
	assert.Empty(t, panicking.rest())
	f.requireLogged("handler bug")
	assert.Equal(t, "last words", failing.call("fail"))
	assert.Empty(t, failing.rest())
	assert.Equal(t, "hello", bystander.call("hello"))
	f.await(func() bool { return f.dropped.Load() == 2 })
}

func TestWrongProtocolIsRefusedInTheClientsOwn(t *testing.T) {
	binary, http := start(t, Settings{}, auth.Settings{}), start(t, Settings{Transport: "HTTP"}, auth.Settings{})
	answer := func(f *fixture, opening []byte) string {
		c := f.dial()
		c.send(opening)
		return c.rest()
	}
	assert.Contains(t, exceptionIn(t, answer(binary, sampleMessage(t))), "remove auth=noSasl")
	binary.requireLogged("this listener requires SASL")
	assert.Contains(t, exceptionIn(t, answer(binary, framed(string(sampleMessage(t))))[frameHeaderSize:]), "begins with a SASL login")
	assert.Regexp(t, "(?s)^HTTP/1.1 400 .*remove transportMode=http", answer(binary, []byte("POST /cliservice HTTP/1.1\r\n\r\n")))
	assert.Contains(t, answer(binary, []byte("\xff\xfe")), "begins with a SASL login")
	assert.ErrorContains(t, http.dial().plain("alice", "x"), "add transportMode=http;httpPath=cliservice")

	for mechanism, want := range map[string]string{"GSSAPI": "does not accept Kerberos", "DIGEST-MD5": "use PLAIN or GSSAPI"} {
		assert.Contains(t, answer(binary, append([]byte{sasl.Start}, framed(mechanism)...)), want)
	}
	assert.Contains(t, answer(binary, []byte{sasl.Start, 0x7f, 0, 0, 0}), "over the limit")
	assert.Zero(t, binary.calls.Load()+http.calls.Load())
}

func TestNoSASL(t *testing.T) {
	f := start(t, Settings{AllowNoSASL: true}, auth.Settings{})
	c, message := f.dial(), sampleMessage(t)
	c.send(message, message, []byte("junk"))
	rest := c.rest()
	require.True(t, strings.HasPrefix(rest, string(message)+string(message)))
	assert.Contains(t, exceptionIn(t, rest[2*len(message):]), "not Thrift's binary protocol")
	assert.Equal(t, "hello", f.connect("alice").call("hello"), "SASL goes on working")
}

func TestHandshakeTimeoutEndsOnlyUnfinishedLogins(t *testing.T) {
	f := start(t, Settings{HandshakeTimeout: units.Duration(500 * time.Millisecond)}, auth.Settings{})
	idle, stalled := f.connect("alice"), f.dial()
	stalled.send([]byte{sasl.Start}, framed("PLAIN"))
	_, err := stalled.saslReply()
	require.ErrorContains(t, err, "handshake_timeout of 500ms")
	assert.Equal(t, "hello", idle.call("hello"))
}

func TestConnectionLimit(t *testing.T) {
	f := start(t, Settings{MaxConnections: 2}, auth.Settings{})
	first, second := f.connect("alice"), f.connect("alice")
	require.ErrorContains(t, f.dial().plain("alice", "x"), "max_connections of 2")
	assert.Equal(t, "hello", second.call("hello"))
	require.NoError(t, first.Close())
	f.await(func() bool { return f.listeners[0].admitted.Load() == 1 })
	assert.Equal(t, "hello", f.connect("bob").call("hello"))
}

func TestSlowCallEndsOnlyIfItsClientLeaves(t *testing.T) {
	f := start(t, Settings{}, auth.Settings{})
	staying, leaving := f.connect("alice"), f.connect("bob")
	staying.send(framed("slow"))
	f.await(func() bool { return f.calls.Load() == 1 })
	leaving.send(framed("block"))
	require.NoError(t, leaving.Close())
	f.await(func() bool { return f.dropped.Load() == 1 })

	close(f.release)
	reply, err := staying.frame()
	require.NoError(t, err)
	assert.Equal(t, "slow", reply)
	assert.Equal(t, "hello", staying.call("hello"))
}

func TestGracefulStop(t *testing.T) {
	f := start(t, Settings{}, auth.Settings{})
	idle, busy := f.connect("alice"), f.connect("bob")
	f.StopAccepting()
	_, err := f.listeners[0].socket.Accept()
	require.Error(t, err)
	assert.Equal(t, "hello", idle.call("hello"))

	busy.send(framed("block"))
	f.await(func() bool { return f.calls.Load() == 2 })
	f.Close()
	assert.EqualValues(t, 2, f.dropped.Load())
	assert.Equal(t, string(framed("block")), busy.rest(), "a call that Close cuts short is still answered")
	assert.Empty(t, idle.rest())
}

func TestCloseDoesNotWaitForAClientThatStoppedReading(t *testing.T) {
	f := start(t, Settings{}, auth.Settings{})
	f.connect("alice").send(framed(strings.Repeat("x", 16<<20)))
	f.await(func() bool { return f.calls.Load() == 1 })
	f.Close()
	assert.EqualValues(t, 1, f.dropped.Load())
}

func TestIdleConnectionsHoldLittleMemory(t *testing.T) {
	const connections = 400 // few enough for a limit of 1,024 open files
	assert.Less(t, idleCost(t, connections), 24<<10)
}

func BenchmarkIdleConnection(b *testing.B) { b.ReportMetric(float64(idleCost(b, b.N)), "bytes/conn") }

// idleCost returns the heap and stack that each connection, both its ends, holds after a long call.
func idleCost(tb testing.TB, connections int) int {
	tb.Helper()
	inUse := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pools
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc + m.StackInuse)
	}
	f, request := start(tb, Settings{}, auth.Settings{}), strings.Repeat("x", 64<<10)
	before := inUse()
	for range connections {
		f.connect("alice").call(request)
	}
	return (inUse() - before) / connections
}

func BenchmarkRoundTrip(b *testing.B) {
	c := start(b, Settings{}, auth.Settings{}).connect("alice")
	request := framed(strings.Repeat("x", 100))
	b.ReportAllocs()
	for b.Loop() {
		if _, err := c.Write(request); err != nil {
			b.Fatal(err)
		}
		if _, err := io.ReadFull(c, request); err != nil {
			b.Fatal(err)
		}
	}
}
