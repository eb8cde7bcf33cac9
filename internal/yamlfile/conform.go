package yamlfile

import (
	"cmp"
	"encoding"
	"math"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// conform checks a tree against the type that it will be decoded into, since the decoder gives no
// position for a value that a type's own parser refuses, and rounds 1.5 down in silence.
func conform(n *yaml.Node, into any) error { return value(n, reflect.TypeOf(into)) }

func value(n *yaml.Node, t reflect.Type) error {
	n = cmp.Or(n.Alias, n)
	parser, parses := reflect.TypeAssert[encoding.TextUnmarshaler](reflect.New(t))
	switch kind := t.Kind(); {
	case n.ShortTag() == "!!null" || kind == reflect.Interface:
		return nil
	case kind == reflect.Pointer:
		return value(n, t.Elem())
	case parses && n.Kind == yaml.ScalarNode:
		if err := parser.UnmarshalText([]byte(n.Value)); err != nil {
			return at(n, "%v", err)
		}
		return nil
	case parses || kind == reflect.String:
		return expect(n, n.Kind == yaml.ScalarNode, "a single value")
	case kind == reflect.Slice:
		return cmp.Or(expect(n, n.Kind == yaml.SequenceNode, "a list"), each(n.Content, t.Elem()))
	case kind == reflect.Struct || kind == reflect.Map:
		return mapping(n, t)
	}
	n.Style, n.Tag = 0, "" // Templates quote numbers and truth values.
	fits := n.Value != "" && n.Decode(reflect.New(t).Interface()) == nil
	switch t.Kind() {
	case reflect.Bool:
		return expect(n, fits, "true or false")
	case reflect.Float32, reflect.Float64:
		return expect(n, fits, "a number")
	default:
		var number float64
		return expect(n, fits && n.Decode(&number) == nil && number == math.Trunc(number), "a whole number")
	}
}

func expect(n *yaml.Node, holds bool, what string) error {
	if holds {
		return nil
	}
	return at(n, "this must be %s", what)
}

func each(nodes []*yaml.Node, t reflect.Type) error {
	for _, n := range nodes {
		if err := value(n, t); err != nil {
			return err
		}
	}
	return nil
}

func mapping(n *yaml.Node, t reflect.Type) error {
	if n.Kind != yaml.MappingNode {
		return at(n, "this must be a mapping of key: value, with a space after each colon")
	}
	for pair := range slices.Chunk(n.Content, 2) {
		var err error
		switch key, v := pair[0], pair[1]; {
		case key.ShortTag() == "!!merge" && v.Kind == yaml.SequenceNode:
			err = each(v.Content, t)
		case key.ShortTag() == "!!merge":
			err = value(v, t)
		case t.Kind() == reflect.Map:
			err = value(v, t.Elem())
		default:
			names, types := Keys(t)
			i := slices.Index(names, key.Value)
			if i < 0 {
				return at(key, "unknown field %q: the keys here are %s", key.Value, strings.Join(names, ", "))
			}
			err = value(v, types[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Keys returns the keys that a struct takes, and the type of each one's value.
func Keys(t reflect.Type) (names []string, types []reflect.Type) {
	for field := range t.Fields() {
		switch name, option, _ := strings.Cut(field.Tag.Get("yaml"), ","); {
		case option == "inline":
			inner, innerTypes := Keys(field.Type)
			names, types = append(names, inner...), append(types, innerTypes...)
		case field.IsExported() && name != "-":
			names, types = append(names, cmp.Or(name, strings.ToLower(field.Name))), append(types, field.Type)
		}
	}
	return names, types
}
