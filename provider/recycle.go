package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/action/schema"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// recyclePool is the action kitsune_recycle_pool.
type recyclePool struct{ link }

var _ action.ActionWithConfigure = (*recyclePool)(nil)

func (*recyclePool) Metadata(_ context.Context, req action.MetadataRequest, resp *action.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_recycle_pool"
}

func (a *recyclePool) Configure(_ context.Context, req action.ConfigureRequest, _ *action.ConfigureResponse) {
	a.connect(req.ProviderData)
}

func (*recyclePool) Schema(_ context.Context, _ action.SchemaRequest, resp *action.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Drains the engines of a pool so that new sessions get new ones, as after a change to a jar that the engines load. " +
			"It does not wait for them to stop.",
		Attributes: map[string]schema.Attribute{"pool": schema.StringAttribute{Required: true, MarkdownDescription: "Name of the engine pool."}},
	}
}

func (a *recyclePool) Invoke(ctx context.Context, req action.InvokeRequest, resp *action.InvokeResponse) {
	pool := api.Ref{Kind: api.KindEnginePool}
	resp.Diagnostics.Append(req.Config.GetAttribute(ctx, path.Root("pool"), &pool.Name)...)
	if resp.Diagnostics.HasError() || !a.connected(&resp.Diagnostics) {
		return
	}
	recycled, err := a.gateway.Recycle(ctx, pool.Name)
	if !failed(&resp.Diagnostics, err, "recycle", pool, tftypes.Value{}) {
		resp.SendProgress(action.InvokeProgressEvent{Message: "Draining " + count(recycled.Engines, "engine") + " of " + pool.String()})
	}
}
