package provider

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Terraform values and the API's structs meet in JSON, whose names they share.

// toValue converts from the API's form. Attributes that v lacks are null.
func toValue(v any, t tftypes.Type) (tftypes.Value, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return tftypes.Value{}, err
	}
	strict, err := tfprotov6.RawState{JSON: data}.UnmarshalWithOpts(strictType(t, reflect.Indirect(reflect.ValueOf(v)).Type()), tfprotov6.UnmarshalOpts{
		ValueFromJSONOpts: tftypes.ValueFromJSONOpts{IgnoreUndefinedAttributes: true},
	})
	if err != nil {
		return strict, err
	}
	values := members(strict)
	object, _ := t.(tftypes.Object)
	for name, attribute := range object.AttributeTypes {
		if attribute.Is(tftypes.DynamicPseudoType) {
			values[name] = asWritten(values[name])
		}
	}
	return tftypes.NewValue(t, values), nil
}

// fromValue converts a known value to one of the API's structs.
func fromValue[T any](v tftypes.Value) (T, error) {
	var (
		out T
		r   reader
	)
	data, err := r.json(r.conform(v, strictType(v.Type(), reflect.TypeFor[T]()), nil))
	if err == nil {
		err = json.Unmarshal(data, &out)
	}
	if err == nil && len(r.problems) > 0 {
		err = errors.New(r.problems[0].Attribute() + ": " + r.problems[0].Message)
	}
	return out, err
}

// members returns a copy of the attributes of an object or the elements of a map. A null has none.
func members(v tftypes.Value) map[string]tftypes.Value {
	var shared map[string]tftypes.Value
	_ = v.As(&shared)
	own := make(map[string]tftypes.Value, len(shared))
	maps.Copy(own, shared)
	return own
}

// reader turns a Terraform value into plain data, and notes what does not carry over.
type reader struct {
	guess bool // give an unknown value a stand-in, rather than leave it out

	unknown  [][]string // paths, as in api.Problem
	problems api.Problems
}

func (r *reader) json(v tftypes.Value) ([]byte, error) { return json.Marshal(r.read(v, nil)) }

func (r *reader) read(v tftypes.Value, at []string) any {
	var (
		text   string
		number big.Float
		truth  bool
		list   []tftypes.Value
	)
	switch {
	case !v.IsKnown():
		r.unknown = append(r.unknown, at)
		if r.guess {
			return standIn(v.Type())
		}
		return nil
	case v.IsNull():
		return nil
	case v.As(&text) == nil:
		return text
	case v.As(&number) == nil:
		return json.Number(number.Text('f', -1))
	case v.As(&truth) == nil:
		return truth
	case v.As(&list) == nil:
		elements := make([]any, len(list))
		for i, element := range list {
			here := append(slices.Clip(at), strconv.Itoa(i))
			if elements[i] = r.read(element, here); element.IsNull() {
				r.problems = append(r.problems, api.Problem{Path: here, Message: "must not be null; compact() removes nulls from a list"})
			}
		}
		return elements
	}
	// A null in a map counts as omitted, as it does in an object.
	object := map[string]any{}
	for name, member := range members(v) {
		if plain := r.read(member, append(slices.Clip(at), name)); plain != nil {
			object[name] = plain
		}
	}
	return object
}

// standIn is as far from an omitted value as its type allows.
func standIn(t tftypes.Type) any {
	switch t := t.(type) {
	case tftypes.List:
		return []any{standIn(t.ElementType)}
	case tftypes.Map:
		return map[string]any{"spark.unknown": standIn(t.ElementType)}
	case tftypes.Object:
		object := map[string]any{}
		for name, attribute := range t.AttributeTypes {
			object[name] = standIn(attribute)
		}
		return object
	}
	switch {
	case t.Is(tftypes.Number):
		return math.MaxInt32
	case t.Is(tftypes.Bool):
		return true
	}
	return "unknown"
}
