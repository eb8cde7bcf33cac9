package ha

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

const healthInterval = 500 * time.Millisecond

// balance starts a round-robin HTTP balancer and returns its address. It has no affinity, skips nodes
// that fail /readyz or refuse the connection, and never sends a request twice.
func balance(t *testing.T, nodes []*node) string {
	healthy := make([]atomic.Bool, len(nodes))
	var checks sync.WaitGroup
	t.Cleanup(checks.Wait)
	for i, n := range nodes {
		healthy[i].Store(true)
		endpoint := n.Endpoint
		checks.Go(func() {
			for ; t.Context().Err() == nil; time.Sleep(healthInterval) {
				healthy[i].Store(ready(t, endpoint))
			}
		})
	}
	var turn atomic.Int64
	transport := &http.Transport{MaxIdleConnsPerHost: 16}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		first := int(turn.Add(1))
		for try := 0; err == nil && try < len(nodes); try++ {
			i := (first + try) % len(nodes)
			if !healthy[i].Load() {
				continue
			}
			request, _ := http.NewRequestWithContext(r.Context(), r.Method, "http://"+nodes[i].http+r.URL.Path, bytes.NewReader(body))
			request.Header = r.Header
			err = relay(w, transport, request)
			if refused, ok := errors.AsType[*net.OpError](err); ok && refused.Op == "dial" {
				err = nil
			} else if err == nil {
				return
			}
		}
		http.Error(w, errors.Join(errors.New("the balancer got no answer"), err).Error(), http.StatusBadGateway)
	}))
	t.Cleanup(server.Close)
	t.Cleanup(transport.CloseIdleConnections)
	return server.Listener.Addr().String()
}

func relay(w http.ResponseWriter, transport *http.Transport, request *http.Request) error {
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(answer) // the client may have gone
	return nil
}
