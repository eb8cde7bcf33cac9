package connect

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// cuttingProxy passes connections on to target, and breaks each once it has carried limit bytes back.
func cuttingProxy(t *testing.T, target string, limit int64) (address string, cuts *atomic.Int64) {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	cuts = new(atomic.Int64)
	var workers sync.WaitGroup
	relay := func(client net.Conn) {
		defer client.Close()
		server, err := new(net.Dialer).DialContext(t.Context(), "tcp", target)
		if err != nil {
			return
		}
		defer server.Close()
		workers.Go(func() {
			<-t.Context().Done()
			_ = server.Close()
		})
		workers.Go(func() { _, _ = io.Copy(server, client) })
		if _, err := io.CopyN(client, server, limit); err == nil {
			cuts.Add(1)
		}
	}
	workers.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			workers.Go(func() { relay(client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		workers.Wait()
	})
	return listener.Addr().String(), cuts
}
