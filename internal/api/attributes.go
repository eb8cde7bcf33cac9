package api

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"
)

// Field is an attribute of one of this package's structs, as its tags describe it.
type Field struct {
	Name     string // in JSON and in Terraform
	Doc      string
	Default  string // empty if there is none
	Required bool
	// WriteOnly marks a secret. It is a top-level attribute with a number beside it, named by Version.
	WriteOnly bool
	Type      reflect.Type // without a pointer
}

// described remembers Fields, since every write fills in the defaults of every pool.
var described sync.Map

// Fields lists the attributes of a struct type, in its order. The caller must not change the list.
func Fields(t reflect.Type) []Field {
	known, _ := described.Load(t)
	if fields, ok := known.([]Field); ok {
		return fields
	}
	var fields []Field
	for f := range t.Fields() {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if f.Type.Kind() == reflect.Pointer {
			f.Type = f.Type.Elem()
		}
		fields = append(fields, Field{
			Name: name, Doc: f.Tag.Get("doc"), Default: f.Tag.Get("default"),
			Required: options == "", WriteOnly: f.Tag.Get("writeOnly") == "true", Type: f.Type,
		})
	}
	described.Store(t, fields)
	return fields
}

// Version names the attribute that changes whenever a write-only one does.
func (f Field) Version() string { return f.Name + "_version" }

// Attributes holds the JSON of each top-level attribute that a resource sets.
type Attributes map[string]json.RawMessage

// AttributesOf takes a resource apart.
func AttributesOf(r Resource) Attributes {
	var attributes Attributes
	if err := json.Unmarshal(mustMarshal(r), &attributes); err != nil {
		panic(err)
	}
	return attributes
}

// JSON puts the attributes together again.
func (a Attributes) JSON() []byte { return mustMarshal(a) }

// mustMarshal encodes this package's own plain data, which cannot fail.
func mustMarshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

// Unpaired is the problem of a resource that has a write-only attribute or its version without the other.
func (f Field) Unpaired(r Ref) Problem {
	return Problem{Resource: r, Path: []string{f.Version()}, Message: "set " + f.Name + " and its version together, and change the version whenever the secret changes"}
}
