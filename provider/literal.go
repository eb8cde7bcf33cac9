package provider

import (
	"context"
	"fmt"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// When Terraform converts a value to an object type it drops unknown attributes without a word, so
// match = { group = ["admins"] } would arrive empty and match everyone. An input that holds objects
// is therefore declared dynamic. It arrives as it was written, and is converted here, strictly.

func holdsObjects(f api.Field) bool {
	t := f.Type
	if t.Kind() == reflect.Map {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct
}

// literalAttribute describes the object's attributes itself, since the schema no longer does.
func literalAttribute(f api.Field) schema.Attribute {
	doc, t := markdown(f.Doc)+" An object", f.Type
	if t.Kind() == reflect.Map {
		doc, t = markdown(f.Doc)+" Each value is an object", t.Elem()
	}
	lines := []string{doc + " with any of these attributes, and no other:"}
	for _, member := range api.Fields(t) {
		lines = append(lines, fmt.Sprintf("  - `%s` (%s) %s", member.Name, nameOf(typeOf(member)), markdown(member.Doc)))
	}
	return schema.DynamicAttribute{Required: f.Required, Optional: !f.Required, MarkdownDescription: strings.Join(lines, "\n")}
}

func typeOf(f api.Field) tftypes.Type {
	return attribute(f, output).GetType().TerraformType(context.Background())
}

func nameOf(t tftypes.Type) string {
	switch t := t.(type) {
	case tftypes.List:
		return "List of " + nameOf(t.ElementType)
	case tftypes.Map:
		return "Map"
	case tftypes.Object:
		return "Object"
	}
	return strings.TrimPrefix(t.String(), "tftypes.")
}

// strictType gives the dynamic attributes of an object type those of the struct's fields.
func strictType(loose tftypes.Type, of reflect.Type) tftypes.Type {
	object, _ := loose.(tftypes.Object)
	if of.Kind() != reflect.Struct {
		return loose
	}
	types := maps.Clone(object.AttributeTypes)
	for _, f := range api.Fields(of) {
		if t, ok := types[f.Name]; ok && t.Is(tftypes.DynamicPseudoType) {
			types[f.Name] = typeOf(f)
		}
	}
	return tftypes.Object{AttributeTypes: types}
}

// conform converts a value as Terraform would, except that it reports unknown attributes. What it
// reports becomes null.
func (r *reader) conform(v tftypes.Value, t tftypes.Type, at []string) tftypes.Value {
	switch {
	case !v.IsKnown():
		return tftypes.NewValue(t, tftypes.UnknownValue)
	case v.IsNull():
		return tftypes.NewValue(t, nil)
	case v.Type().Equal(t):
		return v
	}
	var (
		list  []tftypes.Value
		given map[string]tftypes.Value
	)
	switch t := t.(type) {
	case tftypes.List:
		if v.As(&list) == nil {
			list = slices.Clone(list)
			for i := range list {
				list[i] = r.conform(list[i], t.ElementType, append(slices.Clip(at), strconv.Itoa(i)))
			}
			return tftypes.NewValue(t, list)
		}
	case tftypes.Map:
		if v.As(&given) == nil {
			given = maps.Clone(given)
			for key, element := range given {
				given[key] = r.conform(element, t.ElementType, append(slices.Clip(at), key))
			}
			return tftypes.NewValue(t, given)
		}
	case tftypes.Object:
		if v.As(&given) == nil {
			return r.conformObject(given, t, at)
		}
	default:
		if converted, ok := conformScalar(v, t); ok {
			return converted
		}
	}
	r.problems = append(r.problems, api.Problem{Path: at, Message: "must be of type " + nameOf(t)})
	return tftypes.NewValue(t, nil)
}

func (r *reader) conformObject(given map[string]tftypes.Value, t tftypes.Object, at []string) tftypes.Value {
	known := slices.Sorted(maps.Keys(t.AttributeTypes))
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) {
			r.problems = append(r.problems, api.Problem{Path: at, Message: fmt.Sprintf("has no attribute %q, only %s", name, strings.Join(known, ", "))})
		}
	}
	object := map[string]tftypes.Value{}
	for _, name := range known {
		object[name] = r.conform(given[name], t.AttributeTypes[name], append(slices.Clip(at), name))
	}
	return tftypes.NewValue(t, object)
}

func conformScalar(v tftypes.Value, t tftypes.Type) (tftypes.Value, bool) {
	plain := new(reader).read(v, nil)
	if kind := reflect.TypeOf(plain).Kind(); kind != reflect.String && kind != reflect.Bool {
		return v, false
	}
	text := fmt.Sprint(plain)
	switch {
	case t.Is(tftypes.Number):
		number, ok := new(big.Float).SetString(text)
		return tftypes.NewValue(t, number), ok
	case t.Is(tftypes.Bool):
		return tftypes.NewValue(t, text == "true"), text == "true" || text == "false"
	}
	return tftypes.NewValue(t, text), true
}

// asWritten is a known value as a configuration would spell it: objects without their nulls, and tuples.
func asWritten(v tftypes.Value) tftypes.Value {
	var (
		list   []tftypes.Value
		object map[string]tftypes.Value
	)
	switch {
	case v.IsNull():
		return tftypes.NewValue(tftypes.DynamicPseudoType, nil)
	case v.As(&list) == nil:
		types := make([]tftypes.Type, len(list))
		for i, element := range list {
			types[i] = element.Type()
		}
		return tftypes.NewValue(tftypes.Tuple{ElementTypes: types}, list)
	case v.As(&object) == nil:
		types, values := map[string]tftypes.Type{}, map[string]tftypes.Value{}
		for name, member := range object {
			if !member.IsNull() {
				values[name] = asWritten(member)
				types[name] = values[name].Type()
			}
		}
		return tftypes.NewValue(tftypes.Object{AttributeTypes: types}, values)
	}
	return v
}

// keepSpelling leaves an attribute as the state has it if the plan differs only in its types, as a
// list does from a tuple after an import.
func keepSpelling(plan, state tftypes.Value, fields []api.Field) tftypes.Value {
	planned, prior := members(plan), members(state)
	for _, f := range fields {
		now, was := planned[f.Name], prior[f.Name]
		if !holdsObjects(f) || now.IsNull() || was.IsNull() {
			continue
		}
		var r reader
		if r.conform(now, typeOf(f), nil).Equal(r.conform(was, typeOf(f), nil)) && r.problems == nil {
			planned[f.Name] = was
		}
	}
	return tftypes.NewValue(plan.Type(), planned)
}
