package local

import (
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func TestABadConfigFileStopsTheStart(t *testing.T) {
	g := stack.Start(t, stack.Options{NoSpark: true})
	g.Options.Config = "engines:\n  leese: 1m\n"
	require.ErrorContains(t, g.Restart(t.Context()), `[2:3] unknown field "leese"`)
	g.Options.Config = ""
	require.NoError(t, g.Restart(t.Context()))
}

func TestBadInputIsNamedAndTheGatewayKeepsServing(t *testing.T) {
	g := stack.Start(t, stack.Options{NoSpark: true})

	for body, want := range map[string]string{
		`{"name": "a", `:                         "JSON",
		`{"name": "a", "driver_memry": "1g"}`:    "driver_memry",
		`{"name": "a", "driver_memory": "lots"}`: "driver_memory",
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, g.Endpoint+"/v1/engine-pools", strings.NewReader(body))
		require.NoError(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + g.Token}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		answer, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, 4, response.StatusCode/100, body)
		assert.Contains(t, string(answer), want)
	}

	frame := func(prefix, payload string) string {
		return string(binary.BigEndian.AppendUint32([]byte(prefix), uint32(len(payload)))) + payload
	}
	login := frame("\x01", "PLAIN") + frame("\x05", "\x00alice\x00x")
	call := "\x80\x01\x00\x01" + frame("", "OpenSession") + "\x00\x00\x00\x01"
	for sent, want := range map[string]string{
		login + frame("", call+"\x0c\x00\x01\x0d\x00\x04\x0b\x0b\x7f\xff\xff\xff"): "OpenSession", // a map of two billion entries
		login + "\x7f\xff\xff\xff": "max_message_size",
		"GET / HTTP/1.1\r\n\r\n":   "binary",
	} {
		conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", g.SQL)
		require.NoError(t, err)
		require.NoError(t, conn.SetDeadline(time.Now().Add(3*time.Second)))
		_, err = io.WriteString(conn, sent)
		require.NoError(t, err)
		answer, _ := io.ReadAll(conn) // the gateway may keep the connection
		require.NoError(t, conn.Close())
		assert.Contains(t, string(answer)+g.Log(), want, "%q", answer)
	}

	_, err := g.Open(t.Context(), "alice", nil)
	require.ErrorContains(t, err, "share policy")
	require.NoError(t, g.Apply(t.Context(), api.EnginePool{Name: "pool"}, api.SharePolicy{Name: "everyone", Pool: "pool"}))
	_, err = g.Session(t, "alice", nil).Query(t.Context(), "SELECT 1")
	require.ErrorContains(t, err, "set SPARK_HOME")
}
