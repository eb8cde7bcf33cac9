package auth

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles"
)

const (
	keysFresh    = 5 * time.Minute  // after this, a withdrawn key stops working
	keysUsable   = time.Hour        // or after this, while the issuer is down
	keysPause    = time.Second      // between fetches, however many unknown keys clients name
	keysRetry    = 30 * time.Second // between tries to refresh keys that still work
	keysTimeout  = 5 * time.Second
	maxIssuerDoc = 1 << 20
)

// issuerKeys follows an issuer's signing keys as they rotate.
type issuerKeys struct {
	issuer, jwksURL string
	tls             func(serverName string) *tls.Config
	log             *slog.Logger

	turn  chan struct{} // held while fetching
	state atomic.Pointer[keySet]
}

type keySet struct {
	keys           []jose.JSONWebKey
	fetched, tried time.Time
	err            error // of the last try
}

func newIssuerKeys(s OIDCSettings, log *slog.Logger) (k *issuerKeys, err error) {
	if err := checkIssuerURL(cmp.Or(s.JWKSURL, s.Issuer)); err != nil {
		return nil, err
	}
	k = &issuerKeys{issuer: s.Issuer, jwksURL: s.JWKSURL, log: log, turn: make(chan struct{}, 1)}
	k.state.Store(&keySet{})
	k.tls, err = tlsfiles.Client(s.CAFile, log)
	return k, err
}

func checkIssuerURL(text string) error {
	if u, err := url.Parse(text); err == nil && (u.Scheme == "https" || u.Scheme == "http" && api.IsLoopback(u.Hostname())) {
		return nil
	}
	return fmt.Errorf("%q must be an https URL, since whoever can alter the issuer's keys can forge tokens", text)
}

// find returns the keys that may have signed a token that names the key id, which may be empty.
func (k *issuerKeys) find(ctx context.Context, id string) ([]jose.JSONWebKey, error) {
	asked, set := time.Now(), k.state.Load()
	switch known := len(set.match(id)) > 0; {
	case known && time.Since(set.fetched) < keysFresh:
	case known: // One login refreshes the keys, and the others go on with the old ones.
		select {
		case k.turn <- struct{}{}:
			set = k.refresh(ctx, asked.Add(-keysRetry))
		default:
		}
	default:
		select {
		case k.turn <- struct{}{}:
			set = k.refresh(ctx, asked)
		case <-ctx.Done():
			return nil, outageError{context.Cause(ctx)}
		}
	}
	if keys := set.match(id); len(keys) > 0 {
		return keys, nil
	}
	if set.err != nil {
		return nil, outageError{fmt.Errorf("fetch the issuer's keys: %w", set.err)}
	}
	return nil, fmt.Errorf("the issuer has no signing key %.100q", id)
}

func (s *keySet) match(id string) (keys []jose.JSONWebKey) {
	for _, key := range s.keys {
		if (id == "" || key.KeyID == id) && time.Since(s.fetched) < keysUsable {
			keys = append(keys, key)
		}
	}
	return keys
}

// refresh fetches the keys unless that has been tried since the given time, so logins that wait
// together share a fetch. It gives up the turn that its caller took.
func (k *issuerKeys) refresh(ctx context.Context, since time.Time) *keySet {
	defer func() { <-k.turn }()
	set := *k.state.Load()
	if set.tried.After(since) {
		return &set
	}
	time.Sleep(time.Until(set.tried.Add(keysPause)))
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), keysTimeout)
	defer cancel()
	keys, err := k.fetch(ctx)
	if set.tried, set.err = time.Now(), err; err == nil {
		set.keys, set.fetched = keys, set.tried
	} else {
		k.log.Warn("cannot fetch the OIDC issuer's keys", "issuer", k.issuer, "error", err)
	}
	k.state.Store(&set)
	return &set
}

func (k *issuerKeys) fetch(ctx context.Context) ([]jose.JSONWebKey, error) {
	discovery := struct {
		Issuer  string `json:"issuer"`
		JWKSURL string `json:"jwks_uri"`
	}{JWKSURL: k.jwksURL}
	if k.jwksURL == "" {
		if err := k.get(ctx, strings.TrimSuffix(k.issuer, "/")+"/.well-known/openid-configuration", &discovery); err != nil {
			return nil, err
		}
		if discovery.Issuer != k.issuer {
			return nil, fmt.Errorf("the issuer calls itself %q: set issuer to exactly that", discovery.Issuer)
		}
	}
	var document struct {
		Keys []json.RawMessage `json:"keys"`
	}
	if err := k.get(ctx, discovery.JWKSURL, &document); err != nil {
		return nil, err
	}
	var keys []jose.JSONWebKey
	for _, raw := range document.Keys {
		// A key of a kind that we cannot read must not spoil the rest (RFC 7517, section 5).
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func (k *issuerKeys) get(ctx context.Context, address string, into any) error {
	if err := checkIssuerURL(address); err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, http.NoBody)
	if err != nil {
		return err
	}
	client := http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: k.tls(""), DisableKeepAlives: true},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			if len(earlier) > 5 {
				return errors.New("too many redirects")
			}
			return checkIssuerURL(next.URL.String())
		},
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", address, response.Status)
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxIssuerDoc)).Decode(into); err != nil {
		return fmt.Errorf("read %s: %w", address, err)
	}
	return nil
}
