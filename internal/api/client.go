package api

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	connectTimeout = 5 * time.Second
	answerTimeout  = 30 * time.Second // of one attempt at a call that the gateway answers from its store
	rounds         = 5                // how often each endpoint is tried
	firstPause     = 400 * time.Millisecond
	maxAnswerBytes = 256 << 20
)

// Client calls a gateway's admin API. It is safe for concurrent use.
//
// When a node fails it moves to the next and stays there. It sends a request again only if the
// first never left this machine or repeating it is harmless.
type Client struct {
	endpoints []string
	current   atomic.Int64
	header    http.Header
	http      *http.Client
	warn      func(string)
}

// NewClient checks the connection's settings. It does not contact the gateway.
func NewClient(conn Connection) (*Client, error) {
	if len(conn.Endpoints) == 0 {
		return nil, errors.New("the list of endpoints is empty")
	}
	bearer, tokenErr := conn.bearer()
	tlsConfig, tlsErr := conn.tlsConfig()
	errs := []error{tokenErr, tlsErr}
	endpoints := make([]string, len(conn.Endpoints))
	for i, endpoint := range conn.Endpoints {
		var err error
		endpoints[i], err = ParseEndpoint(endpoint)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return &Client{
		endpoints: endpoints,
		warn:      conn.Warn,
		header:    http.Header{"Authorization": {bearer}, "User-Agent": {conn.UserAgent}, "Content-Type": {"application/json"}},
		http: &http.Client{
			Transport: &http.Transport{
				Proxy:               http.ProxyFromEnvironment,
				DialContext:         (&net.Dialer{Timeout: connectTimeout}).DialContext,
				TLSClientConfig:     tlsConfig,
				TLSHandshakeTimeout: connectTimeout,
				MaxIdleConnsPerHost: 32,
				IdleConnTimeout:     time.Minute,
			},
			// A redirect could turn a write into a read, or take the token elsewhere.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

// Close releases the client's idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

type request struct {
	method, path string
	header       http.Header
	body         any
	once         bool // doing it twice differs from doing it once
	slow         bool // only the caller's context bounds it
}

// call sends a request, decodes the answer into out unless that is nil, and returns the ETag.
func (c *Client) call(ctx context.Context, req request, out any) (string, error) { //nolint:unparam // Generic callers use the ETag.
	pauses := backoff.NewExponentialBackOff()
	pauses.InitialInterval = firstPause
	var failures []error // of the latest round
	etag, err := backoff.Retry(ctx, func() (string, error) {
		failures = nil
		first := int(c.current.Load())
		for i := range c.endpoints {
			node := (first + i) % len(c.endpoints)
			etag, again, err := c.attempt(ctx, c.endpoints[node], req, out)
			if !again {
				c.current.Store(int64(node))
				return etag, backoff.Permanent(err)
			}
			failures = append(failures, err)
		}
		return "", fmt.Errorf("no gateway answered: %w", errors.Join(failures...))
	}, backoff.WithBackOff(pauses), backoff.WithMaxTries(rounds), backoff.WithMaxElapsedTime(0))
	if permanent, ok := errors.AsType[*backoff.PermanentError](err); ok {
		err = permanent.Unwrap()
	} else if err != nil && ctx.Err() != nil {
		err = errors.Join(append(failures, context.Cause(ctx))...)
	}
	return etag, err
}

// attempt sends a request to one node. again reports a failure after which another try is safe and may help.
func (c *Client) attempt(ctx context.Context, endpoint string, req request, out any) (etag string, again bool, err error) {
	if !req.slow {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, answerTimeout)
		defer cancel()
	}
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	resp, body, err := c.exchange(ctx, endpoint, req) //nolint:bodyclose // exchange has read and closed it.
	if err != nil {
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
			return "", false, fmt.Errorf("%w; if a private CA signed it, give that CA's certificate", err)
		}
		if req.once && connected.Load() {
			return "", false, fmt.Errorf("the request may or may not have taken effect: %w", err)
		}
		return "", true, err
	}
	if resp.StatusCode >= http.StatusMultipleChoices {
		transient := resp.StatusCode == http.StatusTooManyRequests ||
			resp.StatusCode >= http.StatusBadGateway && resp.StatusCode <= http.StatusGatewayTimeout
		return "", transient && !req.once, failure(endpoint, resp, body)
	}
	if out != nil {
		if err := json.Unmarshal(body, out); err != nil {
			return "", false, fmt.Errorf("%s did not answer as a Kitsune admin API does: %w", endpoint, err)
		}
	}
	// A proxy that compresses answers weakens their ETags.
	return strings.TrimPrefix(resp.Header.Get("ETag"), "W/"), false, nil
}

func (c *Client) exchange(ctx context.Context, endpoint string, req request) (*http.Response, []byte, error) {
	var payload io.Reader
	if req.body != nil {
		payload = bytes.NewReader(mustMarshal(req.body))
	}
	r, err := http.NewRequestWithContext(ctx, req.method, endpoint+req.path, payload)
	if err != nil {
		return nil, nil, err
	}
	r.Header = c.header.Clone()
	maps.Copy(r.Header, req.header)
	resp, err := c.http.Do(r)
	if err != nil {
		return nil, nil, err
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	return resp, body, errors.Join(err, resp.Body.Close())
}

// failure returns an *Error only for the gateway's own answer, so that nobody takes a proxy's 404
// for a deleted resource.
func failure(endpoint string, resp *http.Response, body []byte) error {
	e := new(Error)
	if strings.HasPrefix(resp.Header.Get("Content-Type"), ErrorContentType) && json.Unmarshal(body, e) == nil && statuses[e.Code] != 0 {
		return e
	}
	return fmt.Errorf("%s answered %s, and not as a Kitsune admin API does; check the endpoint and any proxy before it: %.200q",
		endpoint, resp.Status, bytes.TrimSpace(body))
}
