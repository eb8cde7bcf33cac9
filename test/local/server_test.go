package local

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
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

func TestAPoolLaunchesItsOwnRuntime(t *testing.T) {
	home := t.TempDir()
	for name, content := range map[string]string{
		"jars/spark-core_2.13-4.1.9.jar": "",
		"bin/spark-submit":               "#!/bin/sh\necho 'Error: this is the next runtime'\n",
	} {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o700))
	}
	g := stack.Start(t, stack.Options{Config: fmt.Sprintf("runtimes: {next: {spark_home: %q}}", home)})
	require.NoError(t, g.Apply(t.Context(),
		api.EnginePool{Name: "canary", Runtime: "next", LaunchRetries: new(0)}, api.SharePolicy{Name: "everyone", Pool: "canary"}))
	_, err := g.Session(t, "alice", nil).Query(t.Context(), "SELECT 1")
	require.ErrorContains(t, err, "this is the next runtime")

	require.NoError(t, os.Rename(filepath.Join(home, "jars/spark-core_2.13-4.1.9.jar"), filepath.Join(home, "jars/spark-core_2.12-3.5.1.jar")))
	require.ErrorContains(t, g.Restart(t.Context()), "holds Spark 3.5.1, and this version of Kitsune runs Spark 4.1 to 4.3")
}
