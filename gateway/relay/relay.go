// Package relay carries a client's request from the gateway node that received it to the node that
// owns its session, under mutual TLS. It knows nothing of what a request means.
package relay

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
)

const (
	dialTimeout = 3 * time.Second
	// A node that answers no ping for twice this long is taken for dead.
	pingInterval = 5 * time.Second
)

// ErrNotSent is wrapped when the other node certainly did not get the request.
var ErrNotSent = errors.New("the other gateway cannot be reached")

// Call is a request, and the client that the first node authenticated.
type Call struct {
	Principal auth.Principal `json:"principal"`
	Hops      int            `json:"hops"`           // how many nodes it has passed through
	Admin     bool           `json:"admin,omitzero"` // the request is the admin API's, and has no principal
	Request   []byte         `json:"-"`
}

// Link is one node's listener for the others and its connections to them.
type Link struct {
	listener net.Listener
	server   *http.Server
	client   *http.Client
}

// New takes over a listener. Calls wait until Serve.
func New(listener net.Listener, config *tls.Config, log *slog.Logger) *Link {
	l := &Link{listener: listener}
	var h2 http.Protocols
	h2.SetHTTP2(true)
	pings := &http.HTTP2Config{SendPingTimeout: pingInterval, PingTimeout: pingInterval}
	l.server = &http.Server{
		TLSConfig: config.Clone(), Protocols: &h2, HTTP2: pings, ReadHeaderTimeout: dialTimeout,
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	l.client = &http.Client{Transport: &http.Transport{
		TLSClientConfig: config.Clone(), Protocols: &h2, HTTP2: pings, DisableCompression: true,
		DialContext: (&net.Dialer{Timeout: dialTimeout}).DialContext, TLSHandshakeTimeout: dialTimeout,
		ExpectContinueTimeout: 4 * pingInterval,
	}}
	return l
}

// Serve answers other nodes until Close.
func (l *Link) Serve(answer func(context.Context, Call) []byte) {
	l.server.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The body is the call as JSON, a line feed, and the request.
		body, err := io.ReadAll(r.Body)
		head, request, _ := bytes.Cut(body, []byte("\n"))
		call := Call{Request: request}
		if err = errors.Join(err, json.Unmarshal(head, &call)); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		_, _ = w.Write(answer(r.Context(), call))
	})
	_ = l.server.ServeTLS(l.listener, "", "")
}

// Forward sends a call once, and appends its answer to reply.
func (l *Link) Forward(ctx context.Context, address string, call Call, reply []byte) ([]byte, error) {
	head, err := json.Marshal(call)
	if err != nil {
		return reply, err
	}
	// The caller reuses its buffer, which the transport might still be reading after a failure.
	body := &heldBody{content: bytes.NewReader(bytes.Join([][]byte{head, call.Request}, []byte("\n")))}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "https://"+address+"/", body)
	if err != nil {
		return reply, err
	}
	// The body waits until the other node asks for it, so one that is already dead never gets it.
	request.Header.Set("Expect", "100-continue")
	request.ContentLength = body.content.Size()
	response, err := l.client.Do(request)
	if err != nil && body.withhold() && ctx.Err() == nil {
		return reply, fmt.Errorf("%w: %w", ErrNotSent, err)
	} else if err != nil {
		return reply, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return reply, fmt.Errorf("the other gateway answered %s", response.Status)
	}
	out := bytes.NewBuffer(reply)
	if _, err := out.ReadFrom(response.Body); err != nil {
		return reply, err
	}
	return out.Bytes(), nil
}

// heldBody is either read or withheld, whichever comes first.
type heldBody struct {
	content  *bytes.Reader
	decided  sync.Once
	withheld bool
}

func (b *heldBody) Read(p []byte) (int, error) {
	if b.decided.Do(func() {}); b.withheld {
		return 0, ErrNotSent
	}
	return b.content.Read(p)
}

// withhold reports whether no byte of the body has been read, nor ever will be.
func (b *heldBody) withhold() bool {
	b.decided.Do(func() { b.withheld = true })
	return b.withheld
}

// Close lets calls under way finish until ctx ends. It may be called again.
func (l *Link) Close(ctx context.Context) {
	_ = l.server.Shutdown(ctx)
	_ = l.server.Close()
	_ = l.listener.Close()
	l.client.CloseIdleConnections()
}
