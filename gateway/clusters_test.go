package gateway

import (
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheRegistrarLeavesLoopbackOnlyForACluster(t *testing.T) {
	s := Settings{Clusters: map[string]ClusterSettings{"local": {}}}
	assert.Equal(t, "127.0.0.1:0", s.registrarListen())
	s.Clusters["prod"] = ClusterSettings{Type: "YARN"}
	assert.Equal(t, ":0", s.registrarListen())

	for onHost, want := range map[bool]string{true: "127.0.0.1:7", false: "gw.example.com:7"} {
		got, err := RegistrarSettings{Advertise: "gw.example.com"}.dialAddress(&net.TCPAddr{IP: net.IPv6zero, Port: 7}, onHost)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAdvertisingFillsInOnlyWhatTheFileLeavesOpen(t *testing.T) {
	file := Settings{Discovery: []DiscoverySettings{{}, {Advertise: "sql.example.com"}}}
	s := file.Advertising("10.0.0.7")
	assert.Equal(t, "10.0.0.7", s.Registrar.Advertise)
	assert.Equal(t, []DiscoverySettings{{Advertise: "10.0.0.7"}, {Advertise: "sql.example.com"}}, s.Discovery)
	assert.Nil(t, s.Peers, "a gateway that runs alone gets no listener for peers")

	file.Peers = &PeerSettings{Listen: ":10012"}
	assert.Equal(t, &PeerSettings{Listen: ":10012", Advertise: "10.0.0.7"}, file.Advertising("10.0.0.7").Peers)
}
