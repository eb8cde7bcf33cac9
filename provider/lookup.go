package provider

import (
	"context"
	"maps"
	"reflect"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// lookup is a data source whose arguments are the attributes of Query, and whose other attributes
// are those of the answer.
type lookup[Query any] struct {
	link
	name, doc string
	answer    reflect.Type
	ask       func(context.Context, *api.Client, Query) (any, error)
}

var _ datasource.DataSourceWithConfigure = (*lookup[struct{}])(nil)

func newLookup[Query, Answer any](name, doc string, ask func(context.Context, *api.Client, Query) (Answer, error)) *lookup[Query] {
	return &lookup[Query]{
		name: name, doc: doc, answer: reflect.TypeFor[Answer](),
		ask: func(ctx context.Context, c *api.Client, q Query) (any, error) { return ask(ctx, c, q) },
	}
}

func newResourceLookup(c *api.Collection) datasource.DataSource {
	type named struct {
		Name string `json:"name" doc:"Name to look up."`
	}
	return &lookup[named]{
		name: c.Kind.Slug(), doc: "Reads an existing " + string(c.Kind) + ", such as one that another workspace manages.", answer: c.Type,
		ask: func(ctx context.Context, client *api.Client, q named) (any, error) {
			r, _, err := client.In(c).Get(ctx, q.Name)
			return r, err
		},
	}
}

func newGatewayLookup() datasource.DataSource {
	return newLookup("gateway", "Describes the gateway: its version, its clusters and runtimes, and where SQL clients connect.",
		func(ctx context.Context, c *api.Client, _ struct{}) (api.Gateway, error) { return c.Gateway(ctx) })
}

func newEnginesLookup() datasource.DataSource {
	type answer struct {
		Engines []api.Engine `json:"engines" doc:"The engines, sorted by id."`
	}
	return newLookup("engines", "Lists the gateway's engines as they are at this moment.",
		func(ctx context.Context, c *api.Client, f api.EngineFilter) (answer, error) {
			engines, err := c.Engines(ctx, f)
			return answer{engines}, err
		})
}

func newRouteLookup() datasource.DataSource {
	return newLookup("route", "Says what a user would get with a JDBC URL, and why, by the same decision that opens a session. "+
		"It launches nothing. A refusal is an answer, not an error.",
		func(ctx context.Context, c *api.Client, q api.RouteRequest) (api.Route, error) {
			return c.Route(ctx, q)
		})
}

func (l *lookup[Query]) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_" + l.name
}

func (l *lookup[Query]) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	l.connect(req.ProviderData)
}

func (l *lookup[Query]) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	attrs := attributes[schema.Attribute](l.answer, output)
	maps.Copy(attrs, attributes[schema.Attribute](reflect.TypeFor[Query](), input))
	resp.Schema = schema.Schema{MarkdownDescription: l.doc, Attributes: attrs}
}

func (l *lookup[Query]) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	if !l.connected(&resp.Diagnostics) {
		return
	}
	state, err := respond(req.Config.Raw, func(q Query) (any, error) { return l.ask(ctx, l.gateway.Client, q) })
	if err != nil {
		resp.Diagnostics.AddError("Cannot read kitsune_"+l.name, err.Error())
		return
	}
	resp.State.Raw = state
}

// respond asks the query that config holds, and returns config with the answer filled in.
func respond[Query any](config tftypes.Value, ask func(Query) (any, error)) (tftypes.Value, error) {
	query, err := fromValue[Query](config)
	if err != nil {
		return config, err
	}
	answer, err := ask(query)
	if err != nil {
		return config, err
	}
	answered, err := toValue(answer, config.Type())
	if err != nil {
		return config, err
	}
	result, given := members(answered), members(config)
	for _, f := range api.Fields(reflect.TypeFor[Query]()) {
		if argument, ok := given[f.Name]; ok {
			result[f.Name] = argument
		}
	}
	return tftypes.NewValue(config.Type(), result), nil
}
