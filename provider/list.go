package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

var _ list.ListResourceWithConfigure = (*managed)(nil)

func (m *managed) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Lists each " + string(m.collection.Kind) + " on the gateway, for `terraform query` to import.",
		Attributes: map[string]schema.Attribute{
			"name_prefix": schema.StringAttribute{Optional: true, MarkdownDescription: "Only names that start with this."},
		},
	}
}

func (m *managed) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	var diags diag.Diagnostics
	if !m.connected(&diags) {
		stream.Results = list.ListResultsStreamDiagnostics(diags)
		return
	}
	var prefix string
	_ = members(req.Config.Raw)["name_prefix"].As(&prefix) // null reads as empty
	resources, err := m.remote().List(ctx, prefix)
	if err != nil {
		diags.AddError("Cannot list "+m.collection.Path, err.Error())
		stream.Results = list.ListResultsStreamDiagnostics(diags)
		return
	}
	stream.Results = func(push func(list.ListResult) bool) {
		for i, r := range resources {
			if req.Limit > 0 && int64(i) >= req.Limit {
				return
			}
			result := req.NewListResult(ctx)
			result.DisplayName = r.Ref().Name
			identify(ctx, result.Identity, r.Ref(), &result.Diagnostics)
			if req.IncludeResource {
				result.Resource.Raw, err = toValue(r, result.Resource.Raw.Type())
				failed(&result.Diagnostics, err, "list", r.Ref(), tftypes.Value{})
			}
			if !push(result) {
				return
			}
		}
	}
}
