// Package provider is the Terraform provider. Its resources, data sources and list resources derive
// from the definitions in internal/api. It reaches a gateway only through the admin API, and never
// imports the gateway's packages.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/action"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/versions"
)

// Address is the provider's source address.
const Address = "registry.terraform.io/kitsune-sql/kitsune"

type kitsune struct{ version string }

var _ interface {
	provider.ProviderWithActions
	provider.ProviderWithEphemeralResources
	provider.ProviderWithFunctions
	provider.ProviderWithListResources
} = kitsune{}

// New returns the provider.
func New(version string) provider.Provider { return kitsune{version} }

func (p kitsune) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName, resp.Version = "kitsune", p.version
}

type settings struct {
	Endpoint          types.String `tfsdk:"endpoint"`
	Endpoints         []string     `tfsdk:"endpoints"`
	Token             types.String `tfsdk:"token"`
	CACertificate     types.String `tfsdk:"ca_certificate"`
	ClientCertificate types.String `tfsdk:"client_certificate"`
	ClientKey         types.String `tfsdk:"client_key"`
}

func (kitsune) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	resp.Schema = schema.Schema{
		Description: "Manages a Kitsune gateway: its engine pools, and the rules that decide what each SQL client gets.",
		Attributes: map[string]schema.Attribute{
			"endpoint": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "URL of the admin API. It must be `https` unless it is on loopback. Defaults to `KITSUNE_ENDPOINT`, then `" + api.DefaultEndpoint + "`.",
			},
			"endpoints": schema.ListAttribute{
				Optional: true, ElementType: types.StringType,
				MarkdownDescription: "Instead of `endpoint`: several URLs of the same gateway, tried in order. `KITSUNE_ENDPOINT` may also list several, with commas.",
			},
			"token": schema.StringAttribute{
				Optional: true, Sensitive: true,
				MarkdownDescription: "API token or OIDC token. Defaults to `KITSUNE_TOKEN`.",
			},
			"ca_certificate": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "PEM certificates to trust instead of the system's. Defaults to the content of the file named by `KITSUNE_CA_FILE`.",
			},
			"client_certificate": schema.StringAttribute{
				Optional:            true,
				MarkdownDescription: "PEM certificate to present. Defaults to the content of the file named by `KITSUNE_CLIENT_CERT_FILE`.",
			},
			"client_key": schema.StringAttribute{
				Optional: true, Sensitive: true,
				MarkdownDescription: "PEM key of that certificate. Defaults to the content of the file named by `KITSUNE_CLIENT_KEY_FILE`.",
			},
		},
	}
}

// Configure leaves the gateway unset while a setting is unknown, as when the same apply builds the
// gateway. Resources are then planned without it.
func (p kitsune) Configure(ctx context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	if !versions.SupportsTerraform(req.TerraformVersion) {
		resp.Diagnostics.AddError("The Kitsune provider needs "+versions.Terraform, "This is version "+req.TerraformVersion+".")
		return
	}
	if !req.Config.Raw.IsFullyKnown() {
		if req.ClientCapabilities.DeferralAllowed {
			resp.Deferred = &provider.Deferred{Reason: provider.DeferredReasonProviderConfigUnknown}
		}
		return
	}
	var s settings
	if resp.Diagnostics.Append(req.Config.Get(ctx, &s)...); resp.Diagnostics.HasError() {
		return
	}
	if endpoint := s.Endpoint.ValueString(); endpoint != "" {
		if s.Endpoints != nil {
			resp.Diagnostics.AddAttributeError(path.Root("endpoints"), "Conflicting provider settings", "Set endpoint or endpoints, not both.")
			return
		}
		s.Endpoints = []string{endpoint}
	}
	conn, err := api.Connection{
		Endpoints: s.Endpoints, Token: s.Token.ValueString(), CACertificate: s.CACertificate.ValueString(),
		ClientCertificate: s.ClientCertificate.ValueString(), ClientKey: s.ClientKey.ValueString(),
		UserAgent: "terraform-provider-kitsune/" + p.version + " Terraform/" + req.TerraformVersion,
	}.WithEnvironment()
	g := new(gateway)
	if err == nil {
		g.Client, err = api.NewClient(conn)
	}
	if err != nil {
		resp.Diagnostics.AddError("Cannot configure the Kitsune provider", err.Error())
		return
	}
	resp.ResourceData, resp.DataSourceData, resp.EphemeralResourceData, resp.ActionData, resp.ListResourceData = g, g, g, g, g
}

// gateway is a configured provider, which lives for one plan or one apply.
type gateway struct {
	*api.Client
	outlook outlook
}

// link gives a resource of any sort its gateway, which is nil until the provider is configured.
type link struct{ gateway *gateway }

func (l *link) connect(providerData any) { l.gateway, _ = providerData.(*gateway) }

// connected reports whether there is a gateway, and adds an error if there is none.
func (l *link) connected(diags *diag.Diagnostics) bool {
	if l.gateway == nil {
		diags.AddError("The Kitsune provider's settings are not known yet",
			"This needs the gateway now, but the provider's settings depend on something that has not been applied. Apply that first, or add it to depends_on.")
	}
	return l.gateway != nil
}

func eachCollection[T any](build func(*api.Collection) T) []func() T {
	var factories []func() T
	for _, c := range api.Collections {
		factories = append(factories, func() T { return build(c) })
	}
	return factories
}

func (kitsune) Resources(context.Context) []func() resource.Resource {
	return eachCollection(func(c *api.Collection) resource.Resource { return &managed{collection: c} })
}

func (kitsune) ListResources(context.Context) []func() list.ListResource {
	return eachCollection(func(c *api.Collection) list.ListResource { return &managed{collection: c} })
}

func (kitsune) DataSources(context.Context) []func() datasource.DataSource {
	return append(eachCollection(newResourceLookup), newGatewayLookup, newEnginesLookup, newRouteLookup)
}

func (kitsune) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{func() ephemeral.EphemeralResource { return new(temporaryToken) }}
}

func (kitsune) Actions(context.Context) []func() action.Action {
	return []func() action.Action{func() action.Action { return new(recyclePool) }}
}

func (kitsune) Functions(context.Context) []func() function.Function {
	return []func() function.Function{func() function.Function { return jdbcURL{} }}
}
