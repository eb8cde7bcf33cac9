package relay_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/relay"
)

func link(t *testing.T, keyringFile string) (l *relay.Link, address string) {
	t.Helper()
	keys, err := keyring.Open(keyringFile)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l = relay.New(listener, keys.Peers(), slog.New(slog.DiscardHandler))
	t.Cleanup(func() { l.Close(t.Context()) })
	return l, listener.Addr().String()
}

func TestOnlyNodesWithTheKeyringAreHeard(t *testing.T) {
	dir := t.TempDir()
	owner, ownerAddress := link(t, filepath.Join(dir, "ours"))
	neighbour, _ := link(t, filepath.Join(dir, "ours"))
	stranger, strangerAddress := link(t, filepath.Join(dir, "theirs"))
	go owner.Serve(func(_ context.Context, call relay.Call) []byte {
		return append([]byte(call.Principal.Name), call.Request...)
	})

	call := relay.Call{Principal: auth.Principal{Name: "a\nb"}, Request: []byte("\nasks")}
	reply, err := neighbour.Forward(t.Context(), ownerAddress, call, []byte("head "))
	require.NoError(t, err)
	require.Equal(t, "head a\nb\nasks", string(reply))
	_, err = stranger.Forward(t.Context(), ownerAddress, call, nil)
	require.ErrorContains(t, err, "certificate")

	stranger.Close(t.Context())
	_, err = neighbour.Forward(t.Context(), strangerAddress, call, nil)
	require.ErrorIs(t, err, relay.ErrNotSent)
}

// A connection can outlast its node by a moment, and then takes a request's first bytes.
func TestACallThatTheOtherNodeNeverAskedForWasNotSent(t *testing.T) {
	file := filepath.Join(t.TempDir(), "keyring")
	l, _ := link(t, file)
	keys, err := keyring.Open(file)
	require.NoError(t, err)
	var read atomic.Bool
	dying := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if read.Load() {
			_, _ = io.ReadAll(r.Body)
		}
		panic(http.ErrAbortHandler)
	}))
	dying.TLS, dying.EnableHTTP2 = keys.Peers(), true
	dying.StartTLS()
	defer dying.Close()

	for _, received := range []bool{false, true} {
		read.Store(received)
		_, err = l.Forward(t.Context(), dying.Listener.Addr().String(), relay.Call{Request: []byte("insert")}, nil)
		require.Error(t, err)
		require.Equal(t, !received, errors.Is(err, relay.ErrNotSent), err)
	}
}
