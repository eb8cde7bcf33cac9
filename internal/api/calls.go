package api

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
)

// Resources calls the API for one kind of resource. Each method that returns a resource also
// returns its ETag. Update and Delete take the ETag that the resource must still have, or "" for any.
type Resources[R Resource] struct {
	client     *Client
	collection *Collection
}

// For returns the calls for resources of type R.
func For[R Resource](c *Client) Resources[R] {
	var zero R
	return Resources[R]{c, CollectionOf(zero.Ref().Kind)}
}

// In returns the calls for a collection that is chosen at run time.
func (c *Client) In(collection *Collection) Resources[Resource] {
	return Resources[Resource]{c, collection}
}

func (rs Resources[R]) path(name string) string {
	return "/v1/" + rs.collection.Path + "/" + url.PathEscape(name)
}

// Get returns a resource.
func (rs Resources[R]) Get(ctx context.Context, name string) (R, string, error) {
	if !IsName(name) {
		var none R
		return none, "", Errorf(CodeInvalid, "%q is not a name: %s", name, NameRule)
	}
	return rs.one(ctx, request{method: http.MethodGet, path: rs.path(name)})
}

// Create adds a resource. It never overwrites one.
func (rs Resources[R]) Create(ctx context.Context, r R) (R, string, error) {
	return rs.one(ctx, request{method: http.MethodPost, path: "/v1/" + rs.collection.Path, header: writeHeader(""), body: concise(r)})
}

// Update replaces a resource.
func (rs Resources[R]) Update(ctx context.Context, r R, etag string) (R, string, error) {
	return rs.one(ctx, request{method: http.MethodPut, path: rs.path(r.Ref().Name), header: writeHeader(etag), body: concise(r)})
}

// Delete removes a resource. It succeeds if the resource is gone already.
func (rs Resources[R]) Delete(ctx context.Context, name, etag string) error {
	return rs.client.remove(ctx, rs.path(name), writeHeader(etag))
}

// Preview says what writing r would do.
func (rs Resources[R]) Preview(ctx context.Context, r R) (Preview, error) {
	return ask[Preview](ctx, rs.client, request{method: http.MethodPost, path: "/v1/previews/" + rs.collection.Path, body: concise(r)})
}

// List returns every resource whose name starts with prefix, sorted by name.
func (rs Resources[R]) List(ctx context.Context, prefix string) ([]R, error) {
	items, err := list[json.RawMessage](ctx, rs.client, "/v1/"+rs.collection.Path, url.Values{"prefix": {prefix}})
	all := make([]R, len(items))
	for i := 0; err == nil && i < len(items); i++ {
		all[i], err = rs.decode(items[i])
	}
	if err != nil {
		return nil, err
	}
	return all, nil
}

func (rs Resources[R]) one(ctx context.Context, req request) (r R, etag string, err error) {
	var raw json.RawMessage
	if etag, err = rs.client.call(ctx, req, &raw); err == nil {
		r, err = rs.decode(raw)
	}
	return r, etag, err
}

func (rs Resources[R]) decode(raw []byte) (R, error) {
	decoded, err := rs.collection.Decode(raw)
	r, _ := decoded.(R)
	if err == nil && r.Ref().Name == "" {
		err = fmt.Errorf("the answer holds no %s; check that the endpoint is a Kitsune admin API", rs.collection.Kind)
	}
	return r, err
}

// concise leaves out what is at its default, so that an older gateway objects only to the new
// attributes that are in use.
func concise(r Resource) Attributes {
	attributes := AttributesOf(r)
	for _, f := range CollectionOf(r.Ref().Kind).Fields {
		if value := string(attributes[f.Name]); f.Default != "" && (value == f.Default || value == strconv.Quote(f.Default)) {
			delete(attributes, f.Name)
		}
	}
	return attributes
}

// writeHeader names a write, which lets the gateway answer a repeat of it as it did the first.
func writeHeader(etag string) http.Header {
	header := http.Header{"Idempotency-Key": {rand.Text()}}
	if etag != "" {
		header.Set("If-Match", etag)
	}
	return header
}

// Gateway describes the gateway.
func (c *Client) Gateway(ctx context.Context) (Gateway, error) {
	return ask[Gateway](ctx, c, request{method: http.MethodGet, path: "/v1/gateway"})
}

// DrainGateway makes a node stop as SIGTERM does, and does not wait for that. The client must have
// that node as its only endpoint, or a failure would send the request on to another.
func (c *Client) DrainGateway(ctx context.Context) error {
	if len(c.endpoints) > 1 {
		return fmt.Errorf("name the one node to drain, not %d endpoints", len(c.endpoints))
	}
	_, err := c.call(ctx, request{method: http.MethodPost, path: "/v1/gateway/drain", once: true}, nil)
	return err
}

// Route says what a client would get.
func (c *Client) Route(ctx context.Context, client RouteRequest) (Route, error) {
	return ask[Route](ctx, c, request{method: http.MethodPost, path: "/v1/route", body: client})
}

// EngineFilter selects engines.
type EngineFilter struct {
	Pool  string `json:"pool,omitzero" query:"pool" doc:"Only engines of this pool."`
	Owner string `json:"owner,omitzero" query:"owner" doc:"Only engines of this user or group."`
	State string `json:"state,omitzero" query:"state" doc:"Only engines in this state. Recently stopped engines are listed only when this is stopped."`
}

// Engines lists engines.
func (c *Client) Engines(ctx context.Context, f EngineFilter) ([]Engine, error) {
	return list[Engine](ctx, c, "/v1/engines", url.Values{"pool": {f.Pool}, "owner": {f.Owner}, "state": {f.State}})
}

// StopEngine stops an engine at once, whatever it is running. It succeeds if the engine is gone already.
func (c *Client) StopEngine(ctx context.Context, id string) error {
	return c.remove(ctx, "/v1/engines/"+url.PathEscape(id), nil)
}

// Sessions lists every node's open sessions.
func (c *Client) Sessions(ctx context.Context) ([]Session, error) {
	return list[Session](ctx, c, "/v1/sessions", url.Values{})
}

// Recycle drains the engines of a pool, so that new sessions get new ones.
func (c *Client) Recycle(ctx context.Context, pool string) (Recycled, error) {
	return ask[Recycled](ctx, c, request{method: http.MethodPost, path: For[EnginePool](c).path(pool) + "/recycle", once: true})
}

// Prove waits until an engine with the pool's current settings has started, or returns that engine's error.
func (c *Client) Prove(ctx context.Context, pool string) error {
	_, err := c.call(ctx, request{method: http.MethodPost, path: For[EnginePool](c).path(pool) + "/prove", slow: true}, nil)
	return err
}

// IssueToken makes an API token. Only this answer holds its secret.
func (c *Client) IssueToken(ctx context.Context, req TokenRequest) (Token, error) {
	return ask[Token](ctx, c, request{method: http.MethodPost, path: "/v1/tokens", body: req, once: true})
}

// Tokens lists the API tokens.
func (c *Client) Tokens(ctx context.Context) ([]Token, error) {
	return list[Token](ctx, c, "/v1/tokens", url.Values{})
}

// RevokeToken ends a token and the temporary ones that it asked for. It succeeds if the token is gone already.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	return c.remove(ctx, "/v1/tokens/"+url.PathEscape(name), nil)
}

// History lists the changes to one object, or all changes if of is zero, newest first.
func (c *Client) History(ctx context.Context, of Ref) ([]Change, error) {
	return list[Change](ctx, c, "/v1/history", url.Values{"kind": {of.Kind.Slug()}, "name": {of.Name}})
}

func (c *Client) remove(ctx context.Context, path string, header http.Header) error {
	_, err := c.call(ctx, request{method: http.MethodDelete, path: path, header: header}, nil)
	if HasCode(err, CodeNotFound) {
		return nil
	}
	return err
}

func ask[T any](ctx context.Context, c *Client, req request) (answer T, err error) {
	_, err = c.call(ctx, req, &answer)
	return answer, err
}

func list[T any](ctx context.Context, c *Client, path string, query url.Values) ([]T, error) {
	all := []T{}
	query.Set("limit", "1000") // the most that a gateway gives
	for {
		page, err := ask[Page[T]](ctx, c, request{method: http.MethodGet, path: path + "?" + query.Encode()})
		if err != nil {
			return nil, err
		}
		if page.Warning != "" && c.warn != nil {
			c.warn(page.Warning)
		}
		if all = append(all, page.Items...); page.Next == "" {
			return all, nil
		}
		query.Set("after", page.Next)
	}
}
