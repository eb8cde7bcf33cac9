package ha

import (
	"encoding/binary"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// link carries one client's traffic to the ensemble, and fails on demand.
type link struct {
	addresses []string
	// partitioned swallows traffic and closes nothing, as a broken network does.
	partitioned atomic.Bool
	// loseAnswers is how many more transactions reach the server and then have their connection cut.
	loseAnswers atomic.Int64
	requests    atomic.Int64
	// beforeTransaction, if set, is called once while the next transaction is held back.
	beforeTransaction atomic.Pointer[func()]

	ensemble *ensemble
	greeting atomic.Pointer[[]byte] // the latest from a server, which names the session
}

func (e *ensemble) link(t *testing.T) *link {
	l := &link{ensemble: e}
	for _, s := range e.servers {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		l.addresses = append(l.addresses, listener.Addr().String())
		go func() {
			for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
				go l.carry(client, s.plain)
			}
		}()
	}
	return l
}

func readFrame(r io.Reader) ([]byte, error) {
	frame := make([]byte, 4)
	if _, err := io.ReadFull(r, frame); err != nil {
		return nil, err
	}
	frame = append(frame, make([]byte, binary.BigEndian.Uint32(frame))...)
	_, err := io.ReadFull(r, frame[4:])
	return frame, err
}

// After its length, a request has its number and its type, and an answer the same number.
func field(frame []byte, i int) int32 { return int32(binary.BigEndian.Uint32(frame[4+4*i:])) }

func (l *link) carry(client net.Conn, address string) {
	const transaction = 14
	defer client.Close()
	server, err := net.DialTimeout("tcp", address, patient) //nolint:noctx // It ends with its client.
	if err != nil {
		return
	}
	defer server.Close()
	var doomed atomic.Int32
	var swallowed atomic.Bool // once it has lost a frame, a connection must carry no later one
	pump := func(to, from net.Conn, pass func(frame []byte, first bool) bool) {
		for first := true; ; first = false {
			frame, err := readFrame(from)
			if l.partitioned.Load() {
				swallowed.Store(true)
			}
			if err != nil || !swallowed.Load() && !pass(frame, first) {
				return
			}
			if !swallowed.Load() {
				_, _ = to.Write(frame)
			}
		}
	}
	var answers sync.WaitGroup
	answers.Go(func() {
		pump(client, server, func(frame []byte, first bool) bool {
			if first {
				l.greeting.Store(&frame)
			}
			return first || doomed.Load() == 0 || field(frame, 0) != doomed.Load()
		})
		if !swallowed.Load() {
			_ = client.Close()
		}
	})
	pump(server, client, func(frame []byte, first bool) bool {
		l.requests.Add(1)
		if first || field(frame, 1) != transaction {
			return true
		}
		if intervene := l.beforeTransaction.Swap(nil); intervene != nil {
			(*intervene)()
		}
		if l.loseAnswers.Add(-1) >= 0 {
			doomed.Store(field(frame, 0))
		}
		return true
	})
	_ = server.Close()
	answers.Wait()
}

// expire ends the client's session at the server, by joining it and closing it.
func (l *link) expire(t *testing.T) {
	const closeSession = -11
	greeting := *l.greeting.Load()
	version, timeout, idAndPassword := greeting[4:8], greeting[8:12], greeting[12:40]
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", l.ensemble.leader(t).plain)
	require.NoError(t, err)
	defer conn.Close()
	require.NoError(t, conn.SetDeadline(time.Now().Add(patient)))
	// Otherwise the client could take its session back before it is closed.
	l.partitioned.Store(true)
	defer l.partitioned.Store(false)
	closing, _ := binary.Append(nil, binary.BigEndian, []int32{1, closeSession})
	for _, request := range [][]byte{slices.Concat(version, make([]byte, 8), timeout, idAndPassword), closing} {
		_, err = conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...))
		require.NoError(t, err)
		_, err = readFrame(conn)
		require.NoError(t, err)
	}
}
