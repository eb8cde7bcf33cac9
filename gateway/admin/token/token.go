// Package token issues, checks and revokes the admin API's tokens. The store holds only their
// hashes. It knows nothing of HTTP, nor of what each role may do beyond managing tokens.
package token

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/history"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

const (
	// Prefix starts every token, which is Prefix, its name, a dot and a random part. Secret scanners
	// can look for it.
	Prefix = "kitsune_"
	// Bootstrap is the name of the token in the data directory.
	Bootstrap = "bootstrap"
	// Max is the most named tokens, and the most temporary ones of each caller.
	Max = 1000

	keyPrefix = "tokens/"
	// A temporary token's name starts with a character that no chosen name does.
	temporaryPrefix = "_"
)

// Caller is who makes a request, and what they may do.
type Caller struct {
	Name  string // as the history shows it
	Role  api.Role
	Scope *api.Scope
	// Unconfirmed is the store's error if the token is known only from memory. Its holder may only read.
	Unconfirmed error

	token *record // nil for a caller that another authority vouches for
}

// ManagesTokens reports whether the caller may issue named tokens, and list and revoke any.
func (c Caller) ManagesTokens() bool {
	return c.Role == api.RoleAdmin && c.Scope == nil && (c.token == nil || !c.token.Temporary)
}

type record struct {
	api.Token
	Hash []byte `json:"hash"`
	// A temporary token works only while its parent does. The hash tells the parent from a later
	// token of the same name.
	Parent     string `json:"parent,omitempty"`
	ParentHash []byte `json:"parent_hash,omitempty"`

	version int64
	doubt   error // why the store could not confirm it
}

func (r *record) expired() bool { return !r.ExpiresAt.IsZero() && !time.Now().Before(r.ExpiresAt) }

// Secrets are random and long, so a fast hash protects them as well as a slow one.
func hash(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

// NewSecret makes the secret of a token.
func NewSecret(name string) string { return Prefix + name + "." + rand.Text() }

// Tokens is the set of tokens in a store.
type Tokens struct {
	store     store.Store
	history   *history.Log
	bootstrap *record
	seen      *lru.Cache[string, *record] // by name, as last read
}

// New returns the tokens in s, and with them the bootstrap token, an unlimited admin that is never stored.
func New(s store.Store, log *history.Log, bootstrapSecret string) *Tokens {
	seen, _ := lru.New[string, *record](2 * Max) // fails only on a size below 1
	return &Tokens{s, log, &record{Token: api.Token{Name: Bootstrap, Role: api.RoleAdmin}, Hash: hash(bootstrapSecret)}, seen}
}

// find returns nil for a token that does not exist.
func (t *Tokens) find(ctx context.Context, name string) (*record, error) {
	if name == Bootstrap {
		return t.bootstrap, nil
	}
	if !api.IsName(strings.TrimPrefix(name, temporaryPrefix)) {
		return nil, nil
	}
	e, err := t.store.Get(ctx, keyPrefix+name)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return decode(e)
}

// recall is find for the check of a secret. While the store is out of reach, a token that this node
// has seen still lets its holder look, and no more, since it may have been revoked meanwhile.
func (t *Tokens) recall(ctx context.Context, name string) (*record, error) {
	const storeWait = 10 * time.Second
	ctx, cancel := context.WithTimeout(ctx, storeWait)
	defer cancel()
	r, err := t.find(ctx, name)
	switch last, known := t.seen.Get(name); {
	case known && errors.Is(err, store.ErrUnavailable):
		unconfirmed := *last
		unconfirmed.doubt = err
		return &unconfirmed, nil
	case err == nil && r != nil:
		t.seen.Add(name, r)
	case err == nil:
		t.seen.Remove(name)
	}
	return r, err
}

func decode(e store.Entry) (*record, error) {
	r, err := store.Decode[record](e)
	r.version = e.Version
	return &r, err
}

// Authenticate returns the holder of a secret. ok is false if it is none of these tokens.
func (t *Tokens) Authenticate(ctx context.Context, secret string) (c Caller, ok bool, err error) {
	r, sum := t.bootstrap, hash(secret)
	if rest, named := strings.CutPrefix(secret, Prefix); named && !r.has(sum) {
		if r, err = t.recall(ctx, rest[:max(strings.LastIndexByte(rest, '.'), 0)]); err != nil {
			return c, false, err
		}
	}
	if !r.has(sum) {
		return c, false, nil
	}
	if r.expired() {
		return c, false, api.Errorf(api.CodeUnauthenticated, "the token expired at %s: get a new one", r.ExpiresAt.Format(time.RFC3339))
	}
	if r.Parent != "" {
		if parent, err := t.recall(ctx, r.Parent); err != nil || !parent.has(r.ParentHash) {
			return c, false, err
		}
	}
	c = Caller{Name: "token:" + r.Name, Role: r.Role, Scope: r.Scope, Unconfirmed: r.doubt, token: r}
	if r.Temporary {
		c.Name = r.CreatedBy + " (temporary token)"
	}
	return c, true, nil
}

func (r *record) has(hash []byte) bool {
	return r != nil && subtle.ConstantTimeCompare(r.Hash, hash) == 1
}

// Issue makes a token that can do no more than the caller, for no longer.
func (t *Tokens) Issue(ctx context.Context, caller Caller, req api.TokenRequest) (api.Token, error) {
	r, err := grant(caller, req)
	if err != nil {
		return api.Token{}, err
	}
	secret := NewSecret(r.Name)
	r.Hash = hash(secret)
	value, err := store.Encode(r)
	if err != nil {
		return api.Token{}, err
	}
	err = retry(func() error {
		live, expired, err := t.load(ctx)
		if err != nil {
			return err
		}
		if err := hasRoom(live, r); err != nil {
			return err
		}
		put := store.Op{Key: keyPrefix + r.Name, Value: value}
		var sweep []store.Op
		for _, old := range expired {
			if old.Name == r.Name {
				put.Version = old.version
			} else {
				sweep = append(sweep, old.removal())
			}
		}
		return t.commit(ctx, caller, api.ActionCreate, r, append(sweep, put)...)
	})
	if err != nil {
		return api.Token{}, err
	}
	r.Secret = secret
	return r.Token, nil
}

func grant(caller Caller, req api.TokenRequest) (*record, error) {
	if err := req.Validate().Refuse(api.CodeInvalid); err != nil {
		return nil, err
	}
	r := &record{Token: api.Token{
		Name: req.Name, Role: cmp.Or(api.ParseRole(req.Role), api.RoleReadOnly), Scope: cmp.Or(caller.Scope, req.Scope),
		Temporary: req.Name == "", CreatedBy: caller.Name, CreatedAt: time.Now().UTC().Truncate(time.Millisecond),
	}}
	switch {
	case caller.token != nil && caller.token.Temporary:
		return nil, api.Errorf(api.CodeForbidden, "a temporary token cannot issue tokens: use the token that it came from")
	case !r.Temporary && !caller.ManagesTokens():
		return nil, api.Errorf(api.CodeForbidden, "only an admin without a scope issues named tokens: omit the name to get a temporary one")
	case !caller.Role.Includes(r.Role):
		return nil, api.Errorf(api.CodeForbidden, "%s has the role %s and cannot issue a token with the role %s", caller.Name, caller.Role, r.Role)
	case req.Scope != nil && !reflect.DeepEqual(req.Scope, r.Scope):
		return nil, api.Errorf(api.CodeForbidden, "%s has a scope, which the tokens that it issues inherit: omit the scope", caller.Name)
	}
	ttl, _ := units.ParseDuration(cmp.Or(req.TTL, "0"))
	if r.Temporary {
		r.Name, ttl = temporaryPrefix+strings.ToLower(rand.Text()), cmp.Or(ttl, api.DefaultTemporaryTTL)
	}
	if ttl > 0 {
		r.ExpiresAt = r.CreatedAt.Add(ttl)
	}
	if parent := caller.token; parent != nil {
		if end := parent.ExpiresAt; !end.IsZero() && (ttl == 0 || end.Before(r.ExpiresAt)) {
			r.ExpiresAt = end
		}
		if r.Temporary {
			r.Parent, r.ParentHash = parent.Name, parent.Hash
		}
	}
	return r, nil
}

// hasRoom counts each caller's temporary tokens apart, so that no caller can use up another's.
func hasRoom(live []*record, r *record) error {
	alike := 0
	taken := r.Name == Bootstrap
	for _, other := range live {
		taken = taken || other.Name == r.Name
		if other.Temporary == r.Temporary && (!r.Temporary || other.CreatedBy == r.CreatedBy) {
			alike++
		}
	}
	if taken {
		return api.Errorf(api.CodeExists, "token %q already exists: choose another name, or revoke it first", r.Name)
	}
	if alike >= Max {
		return api.Errorf(api.CodeLimit, "there are %d such tokens, which is the limit: revoke some, or let them expire", Max)
	}
	return nil
}

// Revoke ends a token. Whoever asked for a temporary token may revoke it.
func (t *Tokens) Revoke(ctx context.Context, caller Caller, name string) error {
	return retry(func() error {
		r, err := t.find(ctx, name)
		switch {
		case err != nil:
			return err
		case r == nil:
			return api.Errorf(api.CodeNotFound, "token %q does not exist", name)
		case !caller.ManagesTokens() && (!r.Temporary || r.CreatedBy != caller.Name):
			return api.Errorf(api.CodeForbidden, "only an admin without a scope revokes token %q", name)
		case r == t.bootstrap:
			return api.Errorf(api.CodeForbidden, "the bootstrap token is not in the store: to replace it, delete admin.token and restart the gateway")
		}
		t.seen.Remove(name)
		return t.commit(ctx, caller, api.ActionDelete, r, r.removal())
	})
}

// List returns the stored tokens that have not expired, sorted by name.
func (t *Tokens) List(ctx context.Context, caller Caller) ([]api.Token, error) {
	if !caller.ManagesTokens() {
		return nil, api.Errorf(api.CodeForbidden, "only an admin without a scope lists tokens")
	}
	live, _, err := t.load(ctx)
	tokens := make([]api.Token, len(live))
	for i, r := range live {
		tokens[i] = r.Token
	}
	return tokens, err
}

func (t *Tokens) load(ctx context.Context) (live, expired []*record, err error) {
	entries, err := t.store.List(ctx, keyPrefix)
	if err != nil {
		return nil, nil, err
	}
	for _, e := range entries {
		switch r, err := decode(e); {
		case err != nil:
			return nil, nil, err
		case r.expired():
			expired = append(expired, r)
		default:
			live = append(live, r)
		}
	}
	return live, expired, nil
}

func (r *record) removal() store.Op {
	return store.Op{Key: keyPrefix + r.Name, Version: r.version, Delete: true}
}

// commit leaves temporary tokens out of the history: every Terraform run may make one, and they would
// push the real changes out.
func (t *Tokens) commit(ctx context.Context, caller Caller, action string, r *record, ops ...store.Op) error {
	if r.Temporary {
		_, err := t.store.Commit(ctx, ops...)
		return err
	}
	described, err := json.Marshal(r.Token)
	if err != nil {
		return err
	}
	change := api.Change{Actor: caller.Name, Action: action, Resource: api.Ref{Kind: api.KindToken, Name: r.Name}}
	if action == api.ActionDelete {
		change.Before = described
	} else {
		change.After = described
	}
	_, err = t.history.Commit(ctx, change, ops...)
	return err
}

// retry runs a write again for as long as other writes get in before it.
func retry(write func() error) error {
	for {
		if err := write(); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}
