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
