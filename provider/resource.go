package provider

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-timeouts/resource/timeouts"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringplanmodifier"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Attributes that every resource has, or that exist only in Terraform.
const (
	nameAttribute     = "name"
	timeoutsAttribute = "timeouts"
	waitAttribute     = "wait_for_ready"
)

// etagKey is in the private state, since an attribute would show in every plan. A state without it
// makes the write unconditional.
const etagKey = "etag"

const (
	writeTimeout = 20 * time.Minute // long enough for a pool's launches and their retries
	otherTimeout = 5 * time.Minute
)

// managed is the Terraform resource, and the list resource, of any collection.
type managed struct {
	link
	collection *api.Collection
}

var _ interface {
	resource.ResourceWithConfigure
	resource.ResourceWithIdentity
	resource.ResourceWithImportState
	resource.ResourceWithModifyPlan
	resource.ResourceWithValidateConfig
} = (*managed)(nil)

func (m *managed) Metadata(_ context.Context, req resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + m.collection.Kind.Slug()
}

func (m *managed) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	m.connect(req.ProviderData)
}

func (m *managed) Schema(ctx context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	attrs := attributes[schema.Attribute](m.collection.Type, input)
	attrs[nameAttribute] = schema.StringAttribute{
		Required:            true,
		MarkdownDescription: attrs[nameAttribute].GetMarkdownDescription() + " Changing it replaces the resource; " + api.NameRule + ".",
		PlanModifiers:       []planmodifier.String{stringplanmodifier.RequiresReplace()},
	}
	if doc, ok := waitDocs[m.collection.Kind]; ok {
		attrs[waitAttribute] = schema.BoolAttribute{Optional: true, MarkdownDescription: doc}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: m.collection.Doc,
		Attributes:          attrs,
		Blocks: map[string]schema.Block{timeoutsAttribute: timeouts.Block(ctx, timeouts.Opts{
			Create: true, CreateDescription: timeoutDoc(writeTimeout), Update: true, UpdateDescription: timeoutDoc(writeTimeout),
			Read: true, ReadDescription: timeoutDoc(otherTimeout), Delete: true, DeleteDescription: timeoutDoc(otherTimeout),
		})},
	}
}

func timeoutDoc(d time.Duration) string {
	return fmt.Sprintf("How long this may take, such as `90s` or `1h`. Defaults to `%.0fm`.", d.Minutes())
}

func (m *managed) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema.Attributes = map[string]identityschema.Attribute{
		nameAttribute: identityschema.StringAttribute{RequiredForImport: true, Description: "Name of the " + string(m.collection.Kind) + "."},
	}
}

func (m *managed) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	resource.ImportStatePassthroughWithIdentity(ctx, path.Root(nameAttribute), path.Root(nameAttribute), req, resp)
}

func (m *managed) remote() api.Resources[api.Resource] { return m.gateway.In(m.collection) }

func (m *managed) ref(v tftypes.Value) api.Ref {
	ref := api.Ref{Kind: m.collection.Kind}
	_ = members(v)[nameAttribute].As(&ref.Name) // an unknown name stays empty
	return ref
}

func (m *managed) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	if !m.connected(&resp.Diagnostics) {
		return
	}
	ctx, cancel := limit(ctx, req.Plan, timeouts.Value.Create, writeTimeout, &resp.Diagnostics)
	defer cancel()
	ref := m.ref(req.Plan.Raw)
	var etag string
	r, err := m.outgoing(req.Plan.Raw, req.Config.Raw, tftypes.Value{})
	if err == nil {
		_, etag, err = m.remote().Create(ctx, r)
	}
	if failed(&resp.Diagnostics, err, "create", ref, req.Config.Raw) {
		return
	}
	// The state comes before the wait: a pool that fails it exists, and Terraform keeps it as tainted.
	resp.State.Raw = req.Plan.Raw
	identify(ctx, resp.Identity, ref, &resp.Diagnostics)
	remember(ctx, resp.Private, etagKey, etag, &resp.Diagnostics)
	m.awaitReady(ctx, req.Plan.Raw, &resp.Diagnostics)
}

func (m *managed) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	ref := m.ref(req.State.Raw)
	identify(ctx, resp.Identity, ref, &resp.Diagnostics)
	if m.gateway == nil {
		return
	}
	ctx, cancel := limit(ctx, req.State, timeouts.Value.Read, otherTimeout, &resp.Diagnostics)
	defer cancel()
	r, etag, err := m.remote().Get(ctx, ref.Name)
	if api.HasCode(err, api.CodeNotFound) {
		resp.State.RemoveResource(ctx)
		return
	}
	var state tftypes.Value
	if err == nil {
		state, err = m.refreshed(req.State.Raw, r)
	}
	if !failed(&resp.Diagnostics, err, "read", ref, tftypes.Value{}) {
		resp.State.Raw = state
		remember(ctx, resp.Private, etagKey, etag, &resp.Diagnostics)
	}
}

func (m *managed) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	if !m.connected(&resp.Diagnostics) {
		return
	}
	ctx, cancel := limit(ctx, req.Plan, timeouts.Value.Update, writeTimeout, &resp.Diagnostics)
	defer cancel()
	ref := m.ref(req.Plan.Raw)
	identify(ctx, resp.Identity, ref, &resp.Diagnostics)
	etag := recall(ctx, req.Private, etagKey, &resp.Diagnostics)
	r, err := m.outgoing(req.Plan.Raw, req.Config.Raw, req.State.Raw)
	if err == nil {
		_, etag, err = m.remote().Update(ctx, r, etag)
	}
	if failed(&resp.Diagnostics, err, "update", ref, req.Config.Raw) {
		return
	}
	resp.State.Raw = req.Plan.Raw
	remember(ctx, resp.Private, etagKey, etag, &resp.Diagnostics)
	if !m.awaitReady(ctx, req.Plan.Raw, &resp.Diagnostics) {
		// The settings are stored. Without this the next plan would be empty, and its apply would pass.
		resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(waitAttribute), types.BoolValue(false))...)
	}
}

func (m *managed) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	if !m.connected(&resp.Diagnostics) {
		return
	}
	ctx, cancel := limit(ctx, req.State, timeouts.Value.Delete, otherTimeout, &resp.Diagnostics)
	defer cancel()
	ref := m.ref(req.State.Raw)
	err := m.remote().Delete(ctx, ref.Name, recall(ctx, req.Private, etagKey, &resp.Diagnostics))
	if api.HasCode(err, api.CodeInUse) {
		err = fmt.Errorf("%w\n\nIf you are renaming it, set create_before_destroy = true in its lifecycle block", err)
	}
	failed(&resp.Diagnostics, err, "delete", ref, tftypes.Value{})
}

// outgoing is the planned resource, with each secret whose version differs from the state's. The
// gateway keeps the others, so an unrelated update does not roll out a secret unannounced.
func (m *managed) outgoing(plan, config, state tftypes.Value) (api.Resource, error) {
	planned, configured := members(plan), members(config)
	for _, f := range m.collection.Secrets {
		if rotates(f, plan, state) {
			planned[f.Name] = configured[f.Name]
		}
	}
	d, err := newDraft(m.collection, tftypes.NewValue(plan.Type(), planned))
	return d.Resource, err
}

func rotates(secret api.Field, plan, state tftypes.Value) bool {
	version := members(plan)[secret.Version()]
	return !version.IsNull() && !version.Equal(members(state)[secret.Version()])
}

// refreshed is the state that shows r. An attribute keeps its prior value where the gateway cannot
// tell the two apart, as with "" for an omitted string, or it would differ from the configuration forever.
func (m *managed) refreshed(prior tftypes.Value, r api.Resource) (tftypes.Value, error) {
	d, err := newDraft(m.collection, prior)
	if err != nil {
		return prior, err
	}
	stored, storedErr := toValue(d.Resource, prior.Type())
	current, currentErr := toValue(r, prior.Type())
	if err := errors.Join(storedErr, currentErr); err != nil {
		return prior, err
	}
	state, was, now := members(prior), members(stored), members(current)
	for _, f := range m.collection.Fields {
		if state[f.Name].IsNull() || !was[f.Name].Equal(now[f.Name]) {
			state[f.Name] = now[f.Name]
		}
	}
	return tftypes.NewValue(prior.Type(), state), nil
}

// limit applies one of the timeouts in a plan or a state.
func limit(ctx context.Context, source interface {
	GetAttribute(context.Context, path.Path, any) diag.Diagnostics
}, pick func(timeouts.Value, context.Context, time.Duration) (time.Duration, diag.Diagnostics), fallback time.Duration, diags *diag.Diagnostics,
) (context.Context, context.CancelFunc) {
	var configured timeouts.Value
	diags.Append(source.GetAttribute(ctx, path.Root(timeoutsAttribute), &configured)...)
	d, problems := pick(configured, ctx, fallback)
	diags.Append(problems...)
	return context.WithTimeout(ctx, d)
}

func identify(ctx context.Context, identity *tfsdk.ResourceIdentity, ref api.Ref, diags *diag.Diagnostics) {
	diags.Append(identity.SetAttribute(ctx, path.Root(nameAttribute), ref.Name)...)
}
