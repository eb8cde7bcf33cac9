package api_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// node is an endpoint that notes the requests that it gets.
type node struct {
	*httptest.Server
	mu           sync.Mutex
	keys, bodies []string
}

func newNode(t *testing.T, answer http.HandlerFunc) *node {
	n := new(node)
	n.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		n.mu.Lock()
		n.keys, n.bodies = append(n.keys, r.Header.Get("Idempotency-Key")), append(n.bodies, string(body))
		n.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(n.Close)
	return n
}

// seen is the keys of a node that hangs up, so that no answer orders its writes before our reads.
func (n *node) seen() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.keys
}

func healthy(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("ETag", `W/"7"`)
	_, _ = io.WriteString(w, `{"name":"p","from_a_newer_gateway":true}`)
}

func hangsUp(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }

func clientOf(t *testing.T, nodes ...*node) *api.Client {
	conn := api.Connection{Token: "token\r\n"}
	for _, n := range nodes {
		conn.Endpoints = append(conn.Endpoints, n.URL+"/")
	}
	c, err := api.NewClient(conn)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

func TestAWriteFailsOverUnderOneKeyAndTheClientStays(t *testing.T) {
	dying, well := newNode(t, hangsUp), newNode(t, healthy)
	pools := api.For[api.EnginePool](clientOf(t, dying, well))
	pool, etag, err := pools.Create(t.Context(), api.WithDefaults(api.EnginePool{Name: "p", SpareEngines: new(1)}))
	require.NoError(t, err)
	require.Equal(t, []string{"1g", `"7"`}, []string{pool.DriverMemory, etag})
	require.NotEmpty(t, well.keys[0])
	require.Equal(t, dying.seen(), well.keys)
	require.JSONEq(t, `{"name":"p","spare_engines":1}`, well.bodies[0], "defaults stay out, for the sake of older gateways")

	_, _, err = pools.Get(t.Context(), "p")
	require.NoError(t, err)
	require.Len(t, dying.seen(), 1)
}

func TestWhatIsUnsafeToRepeatIsSentOnce(t *testing.T) {
	well := newNode(t, healthy)
	_, err := clientOf(t, newNode(t, hangsUp), well).Recycle(t.Context(), "p")
	require.ErrorContains(t, err, "may or may not have taken effect")
	_, err = clientOf(t, newNode(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }), well).Recycle(t.Context(), "p")
	require.ErrorContains(t, err, "502")
	require.Empty(t, well.keys)

	down := newNode(t, healthy)
	down.Close()
	_, err = clientOf(t, down, well).Recycle(t.Context(), "p")
	require.NoError(t, err, "a request that never left may go to the next node")
}

func TestOnlyTheGatewaysOwnNotFoundCounts(t *testing.T) {
	get := func(answer http.HandlerFunc) error {
		n := newNode(t, answer)
		_, _, err := api.For[api.EnginePool](clientOf(t, n)).Get(t.Context(), "p")
		require.Error(t, err)
		require.Len(t, n.keys, 1)
		return err
	}
	for _, foreign := range []http.HandlerFunc{
		http.NotFound,
		func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/login", http.StatusFound) },
		func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") },
		func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "{}") },
	} {
		err := get(foreign)
		require.ErrorContains(t, err, "Kitsune admin API")
		require.False(t, api.HasCode(err, api.CodeNotFound))
	}
	require.True(t, api.HasCode(get(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", api.ErrorContentType)
		w.WriteHeader(http.StatusNotFound)
		assert.NoError(t, json.NewEncoder(w).Encode(api.Errorf(api.CodeNotFound, "gone")))
	}), api.CodeNotFound))
}

func TestATimeoutKeepsTheCause(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 150*time.Millisecond)
	defer cancel()
	_, err := clientOf(t, newNode(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusServiceUnavailable) })).Gateway(ctx)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorContains(t, err, "503")
}

func TestBadConnectionsAreRefusedBeforeAnyRequest(t *testing.T) {
	for want, conn := range map[string]api.Connection{
		"unencrypted":        {Endpoints: []string{"http://kitsune.invalid"}, Token: "t"},
		"is not the URL":     {Endpoints: []string{"localhost:10099"}, Token: "t"},
		"u:xxxxx@":           {Endpoints: []string{"https://u:pw@localhost"}, Token: "t"},
		"set KITSUNE_TOKEN":  {Endpoints: []string{api.DefaultEndpoint}},
		"the token alone":    {Endpoints: []string{api.DefaultEndpoint}, Token: "Bearer t"},
		"not its path":       {Endpoints: []string{api.DefaultEndpoint}, Token: "t", CACertificate: "ca.pem"},
		"not a PEM pair":     {Endpoints: []string{api.DefaultEndpoint}, Token: "t", ClientKey: "k"},
		"endpoints is empty": {Token: "t"},
	} {
		_, err := api.NewClient(conn)
		require.ErrorContains(t, err, want)
	}
}
