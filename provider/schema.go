package provider

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/int64default"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/stringdefault"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// direction says who gives an attribute its value.
type direction int

const (
	input  direction = iota // the configuration
	output                  // the gateway
)

// attributes derives Terraform attributes from one of the API's structs. A is the Attribute interface
// of the schema package in use; these all have the same methods.
func attributes[A any](t reflect.Type, d direction) map[string]A {
	derived := map[string]A{}
	for _, f := range api.Fields(t) {
		if d == input && holdsObjects(f) {
			derived[f.Name], _ = literalAttribute(f).(A)
		} else if d == input || !f.WriteOnly {
			derived[f.Name], _ = attribute(f, d).(A)
		}
	}
	return derived
}

// attribute panics on a Go type that has no Terraform form here, which any test of the schema shows.
func attribute(f api.Field, d direction) schema.Attribute {
	var (
		required = d == input && f.Required
		optional = d == input && !f.Required
		computed = d == output
		doc      = markdown(f.Doc)
	)
	hasDefault := d == input && f.Default != ""
	if hasDefault {
		doc += " Defaults to `" + f.Default + "`."
	}
	kind, element := f.Type.Kind(), f.Type
	if kind == reflect.Slice || kind == reflect.Map {
		element = f.Type.Elem()
	}
	switch {
	case kind == reflect.String || f.Type == reflect.TypeFor[time.Time]():
		a := schema.StringAttribute{Required: required, Optional: optional, Computed: computed || hasDefault, MarkdownDescription: doc, WriteOnly: f.WriteOnly, Sensitive: f.WriteOnly}
		if hasDefault {
			a.Default = stringdefault.StaticString(f.Default)
		}
		return a
	case kind == reflect.Int || kind == reflect.Int64:
		a := schema.Int64Attribute{Required: required, Optional: optional, Computed: computed || hasDefault, MarkdownDescription: doc}
		if n, err := strconv.ParseInt(f.Default, 10, 64); hasDefault && err == nil {
			a.Default = int64default.StaticInt64(n)
		}
		return a
	case kind == reflect.Bool:
		return schema.BoolAttribute{Required: required, Optional: optional, Computed: computed, MarkdownDescription: doc}
	case kind == reflect.Slice && element.Kind() == reflect.String:
		return schema.ListAttribute{Required: required, Optional: optional, Computed: computed, MarkdownDescription: doc, ElementType: types.StringType}
	case kind == reflect.Map && element.Kind() == reflect.String:
		return schema.MapAttribute{Required: required, Optional: optional, Computed: computed, MarkdownDescription: doc, ElementType: types.StringType, WriteOnly: f.WriteOnly, Sensitive: f.WriteOnly}
	case element.Kind() != reflect.Struct:
		panic(fmt.Sprintf("attribute %s has the type %s, which has no Terraform form", f.Name, f.Type))
	}
	nested := schema.NestedAttributeObject{Attributes: attributes[schema.Attribute](element, d)}
	if kind == reflect.Slice {
		return schema.ListNestedAttribute{Required: required, Optional: optional, Computed: computed, MarkdownDescription: doc, NestedObject: nested}
	}
	if kind == reflect.Map {
		return schema.MapNestedAttribute{Required: required, Optional: optional, Computed: computed, MarkdownDescription: doc, NestedObject: nested}
	}
	return schema.SingleNestedAttribute{Required: required, Optional: optional, Computed: computed, MarkdownDescription: doc, Attributes: nested.Attributes}
}

// code finds what reads as code in a description: wildcards, placeholders, snake_case names and settings.
var code = regexp.MustCompile(`\*|\{\w+\}|\b(?:spark|kyuubi|kitsune)(?:\.\w+)+|\b[a-z]+(?:_[a-z]+)+\b`)

func markdown(doc string) string { return code.ReplaceAllString(doc, "`$0`") }
