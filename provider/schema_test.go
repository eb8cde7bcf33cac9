package provider

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

var update = flag.Bool("update", false, "rewrite testdata/schema.golden")

// The golden file has one line for each thing that a configuration or a state can depend on. A line
// that changes or goes breaks somebody; a new one does only if it is required.
func TestSchemaIsStable(t *testing.T) {
	server := providerserver.NewProtocol6(New("test"))()
	all, err := server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	require.NoError(t, err)
	require.Empty(t, all.Diagnostics)
	identities, err := server.GetResourceIdentitySchemas(t.Context(), &tfprotov6.GetResourceIdentitySchemasRequest{})
	require.NoError(t, err)

	o := outline{t: t}
	o.block("provider kitsune", all.Provider.Block)
	for sort, schemas := range map[string]map[string]*tfprotov6.Schema{
		"resource": all.ResourceSchemas, "data": all.DataSourceSchemas, "ephemeral": all.EphemeralResourceSchemas, "list": all.ListResourceSchemas,
	} {
		for name, s := range schemas {
			o.add("%s %s version %d", sort, name, s.Version)
			o.block(sort+" "+name, s.Block)
		}
	}
	for name, s := range all.ActionSchemas {
		o.block("action "+name, s.Schema.Block)
	}
	for name, s := range identities.IdentitySchemas {
		for _, a := range s.IdentityAttributes {
			o.add("identity %s.%s %s version %d", name, a.Name, a.Type, s.Version)
		}
	}
	for name, f := range all.Functions {
		o.add("function %s returns %s", name, f.Return.Type)
		for i, p := range f.Parameters {
			o.add("function %s takes %d %s", name, i, p.Type)
		}
	}
	for _, c := range api.Collections {
		for _, f := range c.Fields {
			if holdsObjects(f) {
				o.add("resource kitsune_%s.%s conforms to %s", c.Kind.Slug(), f.Name, typeOf(f))
			}
			if f.Default != "" {
				o.add("resource kitsune_%s.%s default %s", c.Kind.Slug(), f.Name, f.Default)
			}
		}
	}
	slices.Sort(o.lines)
	got := strings.ReplaceAll(strings.Join(o.lines, "\n"), "tftypes.", "") + "\n"

	const golden = "testdata/schema.golden"
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(got), 0o644))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	require.Equal(t, string(want), got, "if the change is meant and breaks nobody, run: go test ./provider -update")
}

type outline struct {
	t     *testing.T
	lines []string
}

func (o *outline) add(format string, args ...any) {
	o.lines = append(o.lines, fmt.Sprintf(format, args...))
}

func (o *outline) block(at string, b *tfprotov6.SchemaBlock) {
	o.attributes(at, b.Attributes)
	for _, nested := range b.BlockTypes {
		o.add("%s.%s block %s", at, nested.TypeName, nested.Nesting)
		o.block(at+"."+nested.TypeName, nested.Block)
	}
}

func (o *outline) attributes(at string, attributes []*tfprotov6.SchemaAttribute) {
	for _, a := range attributes {
		require.NotEmpty(o.t, a.Description, "%s.%s", at, a.Name)
		form := fmt.Sprint(a.Type)
		if a.NestedType != nil {
			form = a.NestedType.Nesting.String()
			o.attributes(at+"."+a.Name, a.NestedType.Attributes)
		}
		var flags []string
		for name, set := range map[string]bool{
			"required": a.Required, "optional": a.Optional, "computed": a.Computed, "sensitive": a.Sensitive, "write-only": a.WriteOnly,
		} {
			if set {
				flags = append(flags, name)
			}
		}
		slices.Sort(flags)
		o.add("%s.%s %s %s", at, a.Name, form, strings.Join(flags, " "))
	}
}
