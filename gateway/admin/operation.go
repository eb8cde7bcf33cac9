package admin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// operation describes one call of the API.
type operation struct {
	route   string // method and path
	id      string
	summary string
	role    api.Role // the least that may call it
	status  int      // of success; 0: 200, or 204 without a body

	// For a handler that serves any collection, these give the bodies that its own types cannot.
	request, response *huma.Schema
}

type body[T any] struct{ Body T }

type callerKey struct{}

// serve registers a handler behind the check of the caller's role, which comes before the body is read.
func serve[I, O any](s *Server, op operation, handle func(context.Context, token.Caller, *I) (*O, error)) {
	method, path, _ := strings.Cut(op.route, " ")
	h := huma.Operation{
		Method: method, Path: path, OperationID: op.id, Summary: op.summary, DefaultStatus: op.status,
		Description: "Needs the role " + string(op.role) + ".",
		Middlewares: huma.Middlewares{s.require(op.role)},
	}
	if op.request != nil {
		h.RequestBody = &huma.RequestBody{Required: true, Content: content("application/json", op.request)}
	}
	huma.Register(s.api, h, func(ctx context.Context, in *I) (*O, error) {
		caller, _ := ctx.Value(callerKey{}).(token.Caller)
		out, err := handle(ctx, caller, in)
		if err != nil {
			return nil, s.apiError(ctx, op.route, err)
		}
		return out, nil
	})
	item := s.api.OpenAPI().Paths[path]
	registered := map[string]*huma.Operation{"GET": item.Get, "POST": item.Post, "PUT": item.Put, "DELETE": item.Delete}[method]
	for _, response := range registered.Responses {
		if op.response != nil {
			response.Content = content("application/json", op.response)
		}
	}
	registered.Responses["default"] = &huma.Response{Description: "Failure", Content: content(api.ErrorContentType, s.schema(reflect.TypeFor[api.Error]()))}
}

func content(mediaType string, schema *huma.Schema) map[string]*huma.MediaType {
	return map[string]*huma.MediaType{mediaType: {Schema: schema}}
}

func (s *Server) schema(t reflect.Type) *huma.Schema {
	return s.api.OpenAPI().Components.Schemas.Schema(t, true, "")
}

// apiError passes on an error that the caller can put right, and logs any other as the gateway's own.
func (s *Server) apiError(ctx context.Context, doing string, err error) *api.Error {
	if e, ok := errors.AsType[*api.Error](err); ok {
		return e
	}
	if ctx.Err() != nil {
		return api.Errorf(api.CodeUnavailable, "the gateway is stopping")
	}
	s.log.Error("an admin request failed", "request", doing, "error", err)
	return api.Errorf(api.CodeUnavailable, "the gateway could not complete the request: %v", err)
}

// ownErrors restates what huma finds wrong with a request as an api.Error. That also drops the
// offending values, which huma would echo and which may be secrets.
func (s *Server) ownErrors(_ huma.Context, _ string, v any) (any, error) {
	model, ok := v.(*huma.ErrorModel)
	if !ok {
		return v, nil
	}
	const named = 10
	e := &api.Error{Status: model.Status, Code: api.CodeBadRequest}
	if model.Status == http.StatusUnprocessableEntity {
		e.Code = api.CodeInvalid
	}
	var causes []string
	for _, detail := range model.Errors[:min(named, len(model.Errors))] {
		message := detail.Message
		if message == "unexpected property" {
			e.Code = api.CodeUnsupported
			message = "Kitsune " + s.backend.Version + " has no such attribute; check its spelling, or upgrade the gateway if the client is newer"
		} else if model.Status == http.StatusBadRequest && detail.Location == "body" {
			message = "is not JSON: " + message
		}
		causes = append(causes, cmp.Or(strings.TrimPrefix(detail.Location, "body."), "body")+": "+message)
	}
	e.Detail = cmp.Or(strings.Join(causes, "; "), model.Detail)
	return e, nil
}

func writeError(w http.ResponseWriter, e *api.Error) {
	w.Header().Set("Content-Type", api.ErrorContentType)
	if e.Code == api.CodeUnauthenticated {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(e.Status)
	_ = json.NewEncoder(w).Encode(e) //nolint:errchkjson // It fails only if the client has gone.
}

// Named is the path of one object. It is exported only so that huma sees its field when it is embedded.
type Named struct {
	Name string `path:"name"`
}

// Paging is the query of a list. It is exported only so that huma sees its fields when it is embedded.
type Paging struct {
	Limit int    `query:"limit" default:"500" minimum:"1" maximum:"1000" doc:"Most items in the page."`
	After string `query:"after" doc:"The next of the page before."`
}

// selects reports whether a value passes a filter, which is empty to pass everything.
func selects[S ~string](filter, value S) bool { return filter == "" || filter == value }

// page sorts items by a unique key and returns those after the query's. An item that stays in the
// list therefore appears on exactly one page, whatever is added or removed meanwhile.
func page[T any](items []T, query Paging, key func(T) string) *body[api.Page[T]] {
	rest := []T{}
	for _, item := range items {
		if key(item) > query.After {
			rest = append(rest, item)
		}
	}
	slices.SortFunc(rest, func(a, b T) int { return cmp.Compare(key(a), key(b)) })
	return firstPage(rest, query.Limit, key)
}

func firstPage[T any](items []T, limit int, key func(T) string) *body[api.Page[T]] {
	p := api.Page[T]{Items: items}
	if len(items) > limit {
		p.Items, p.Next = items[:limit], key(items[limit-1])
	}
	return &body[api.Page[T]]{p}
}
