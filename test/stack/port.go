package stack

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Ports come from below the range that the kernel gives to outgoing connections, which could
// otherwise take one before its server has started, or while it restarts.
const firstPort, portCount = 12000, 20000

var givenOut sync.Map

// FreePort is for a server that cannot pick and tell its own. It returns a loopback port that is
// free, and that it has not returned before.
func FreePort() (int, error) {
	for _, offset := range rand.Perm(portCount) {
		port := firstPort + offset
		if _, given := givenOut.LoadOrStore(port, true); given {
			continue
		}
		if l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}); err == nil {
			return port, l.Close()
		}
	}
	return 0, errors.New("no port is free")
}

// FreeAddress is FreePort as host:port.
func FreeAddress(t testing.TB) string {
	t.Helper()
	port, err := FreePort()
	require.NoError(t, err)
	return loopback(port)
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
