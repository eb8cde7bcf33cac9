package provider

import (
	"context"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral/schema"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// temporaryToken is the ephemeral resource kitsune_token.
type temporaryToken struct{ link }

var _ interface {
	ephemeral.EphemeralResourceWithClose
	ephemeral.EphemeralResourceWithConfigure
	ephemeral.EphemeralResourceWithValidateConfig
} = (*temporaryToken)(nil)

func (*temporaryToken) Metadata(_ context.Context, req ephemeral.MetadataRequest, resp *ephemeral.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_token"
}

func (t *temporaryToken) Configure(_ context.Context, req ephemeral.ConfigureRequest, _ *ephemeral.ConfigureResponse) {
	t.connect(req.ProviderData)
}

func (*temporaryToken) Schema(_ context.Context, _ ephemeral.SchemaRequest, resp *ephemeral.SchemaResponse) {
	attrs := attributes[schema.Attribute](reflect.TypeFor[api.TokenRequest](), input)
	delete(attrs, nameAttribute)
	attrs["token"] = schema.StringAttribute{Computed: true, Sensitive: true, MarkdownDescription: "The bearer token."}
	attrs["expires_at"] = schema.StringAttribute{Computed: true, MarkdownDescription: "When it stops working if it has not been revoked, in RFC 3339 form."}
	resp.Schema = schema.Schema{
		MarkdownDescription: "A temporary API token that can do no more than the provider's own. It never reaches the plan or the state, and is revoked when the run ends.",
		Attributes:          attrs,
	}
}

func (*temporaryToken) ValidateConfig(_ context.Context, req ephemeral.ValidateConfigRequest, resp *ephemeral.ValidateConfigResponse) {
	if request, err := fromValue[api.TokenRequest](req.Config.Raw); err == nil && req.Config.Raw.IsFullyKnown() {
		report(&resp.Diagnostics, req.Config.Raw, request.Validate())
	}
}

func (t *temporaryToken) Open(ctx context.Context, req ephemeral.OpenRequest, resp *ephemeral.OpenResponse) {
	if !t.connected(&resp.Diagnostics) {
		return
	}
	result, err := respond(req.Config.Raw, func(request api.TokenRequest) (any, error) {
		issued, err := t.gateway.IssueToken(ctx, request)
		remember(ctx, resp.Private, nameAttribute, issued.Name, &resp.Diagnostics)
		return map[string]any{"token": issued.Secret, "expires_at": issued.ExpiresAt}, err
	})
	if err != nil {
		resp.Diagnostics.AddError("Cannot issue a temporary token", err.Error())
		return
	}
	resp.Result.Raw = result
}

func (t *temporaryToken) Close(ctx context.Context, req ephemeral.CloseRequest, resp *ephemeral.CloseResponse) {
	if !t.connected(&resp.Diagnostics) {
		return
	}
	if err := t.gateway.RevokeToken(ctx, recall(ctx, req.Private, nameAttribute, &resp.Diagnostics)); err != nil {
		resp.Diagnostics.AddWarning("A temporary token was not revoked", "It works until it expires: "+err.Error())
	}
}
