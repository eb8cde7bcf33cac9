package admin

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin/token"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/config"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

type (
	listInput struct {
		Paging
		Prefix string `query:"prefix" doc:"Only names that start with this."`
	}
	createInput struct {
		Request string `header:"Idempotency-Key" maxLength:"128" doc:"Names the write, so that a repeat of it succeeds and changes nothing."`
		Body    json.RawMessage
	}
	updateInput struct {
		Named
		IfMatch string `header:"If-Match" doc:"ETag that the object must still have."`
		Request string `header:"Idempotency-Key" maxLength:"128" doc:"Names the write, so that a repeat of it succeeds and changes nothing."`
		Body    json.RawMessage
	}
	deleteInput struct {
		Named
		IfMatch string `header:"If-Match" doc:"ETag that the object must still have."`
	}
	objectOutput struct {
		ETag string `header:"ETag"`
		Body any
	}
)

// resources serves one collection.
type resources struct {
	*api.Collection
	Backend
}

func (s *Server) serveCollection(c *api.Collection) {
	h := resources{c, s.backend}
	one := s.schema(c.Type)
	many := &huma.Schema{Type: huma.TypeObject, Required: []string{"items"}, Properties: map[string]*huma.Schema{
		"items": {Type: huma.TypeArray, Items: one},
		"next":  {Type: huma.TypeString, Description: "Pass this as after to get the next page. The last page has none."},
	}}
	all, kind, id := "/v1/"+c.Path, string(c.Kind), "-"+strings.ReplaceAll(string(c.Kind), " ", "-")
	each := all + "/{name}"

	serve(s, operation{route: "GET " + all, id: "list-" + c.Path, role: api.RoleReadOnly, response: many, summary: "List each " + kind}, h.list)
	serve(s, operation{route: "GET " + each, id: "get" + id, role: api.RoleReadOnly, response: one, summary: "Read one " + kind}, h.get)
	serve(s, operation{
		route: "POST " + all, id: "create" + id, role: api.RoleAdmin, request: one, response: one, status: http.StatusCreated,
		summary: "Create one " + kind,
	}, h.create)
	serve(s, operation{route: "PUT " + each, id: "update" + id, role: api.RoleAdmin, request: one, response: one, summary: "Replace one " + kind}, h.update)
	serve(s, operation{route: "DELETE " + each, id: "delete" + id, role: api.RoleAdmin, summary: "Delete one " + kind}, h.delete)
	serve(s, operation{
		route: "POST /v1/previews/" + c.Path, id: "preview" + id, role: api.RoleReadOnly, request: one,
		summary: "Say what writing one " + kind + " would do",
	}, h.preview)
}

func (h resources) decode(data []byte) (api.Resource, error) {
	r, err := h.DecodeStrict(data)
	if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "the body is not a valid %s: %v", h.Kind, err)
	}
	return r, nil
}

func output(o config.Object, err error) (*objectOutput, error) {
	return &objectOutput{ETag: o.ETag(), Body: o.Resource}, err
}

func (h resources) list(ctx context.Context, _ token.Caller, in *listInput) (*body[any], error) {
	all, err := h.Config.List(ctx, h.Kind)
	name := func(r api.Resource) string { return r.Ref().Name }
	all = slices.DeleteFunc(all, func(r api.Resource) bool { return !strings.HasPrefix(name(r), in.Prefix) })
	return &body[any]{page(all, in.Paging, name).Body}, err
}

func (h resources) get(ctx context.Context, _ token.Caller, in *Named) (*objectOutput, error) {
	return output(h.Config.Get(ctx, api.Ref{Kind: h.Kind, Name: in.Name}))
}

func (h resources) create(ctx context.Context, caller token.Caller, in *createInput) (*objectOutput, error) {
	r, err := h.decode(in.Body)
	if err != nil {
		return nil, err
	}
	return output(h.Config.Create(ctx, r, config.Write{Actor: caller.Name, Scope: caller.Scope, Request: in.Request}))
}

func (h resources) update(ctx context.Context, caller token.Caller, in *updateInput) (*objectOutput, error) {
	r, err := h.decode(in.Body)
	if err != nil {
		return nil, err
	}
	if name := r.Ref().Name; name != in.Name {
		return nil, api.Errorf(api.CodeInvalid, "the body names %q and the path %q; to rename, create the new one and delete the old", name, in.Name)
	}
	return output(h.Config.Update(ctx, r, config.Write{Actor: caller.Name, Scope: caller.Scope, IfMatch: in.IfMatch, Request: in.Request}))
}

func (h resources) delete(ctx context.Context, caller token.Caller, in *deleteInput) (*struct{}, error) {
	return nil, h.Config.Delete(ctx, api.Ref{Kind: h.Kind, Name: in.Name}, config.Write{Actor: caller.Name, Scope: caller.Scope, IfMatch: in.IfMatch})
}

func (h resources) preview(ctx context.Context, caller token.Caller, in *body[json.RawMessage]) (*body[api.Preview], error) {
	r, err := h.decode(in.Body)
	if err != nil {
		return nil, err
	}
	tried, err := h.Config.Preview(ctx, r, caller.Scope)
	if err != nil {
		return nil, err
	}
	p := api.Preview{Problems: tried.Problems}
	if len(tried.Relaunches) > 0 {
		for _, e := range h.Engines.Engines() {
			if revision, ok := tried.Relaunches[e.Pool]; ok && !e.Draining && e.Revision != revision {
				p.ReplacedEngines++
				p.AffectedSessions += e.Sessions
			}
		}
	}
	return &body[api.Preview]{p}, nil
}
