// Package api defines the admin API: its resources with their validation, the status types, and
// the HTTP client. The gateway and the Terraform provider both build on it, and it imports neither.
package api

import (
	"fmt"
	"reflect"
	"strconv"
)

// Kind names a resource type as messages spell it.
type Kind string

// The resource types.
const (
	KindEnginePool        Kind = "engine pool"
	KindSharePolicy       Kind = "share policy"
	KindQueueMapping      Kind = "queue mapping"
	KindConfigAllowlist   Kind = "config allowlist"
	KindImpersonationRule Kind = "impersonation rule"
	KindCatalog           Kind = "catalog"
	KindKafkaCluster      Kind = "kafka cluster"
)

// Ref identifies a resource.
type Ref struct {
	Kind Kind   `json:"kind" doc:"Type of the resource."`
	Name string `json:"name" doc:"Name of the resource."`
}

func (r Ref) String() string { return fmt.Sprintf("%s %q", r.Kind, r.Name) }

// Resource is what Terraform manages. In every resource a nil pointer, slice or map and an empty
// string mean that the attribute was omitted; an empty slice or map survives a JSON round trip.
type Resource interface {
	Ref() Ref
	Validate() Problems
}

// WithDefaults returns r with each omitted attribute that has a `default` tag set to it. Only
// top-level attributes have such tags.
func WithDefaults[R Resource](r R) R {
	v := reflect.ValueOf(&r).Elem()
	for i, f := range Fields(v.Type()) {
		field := v.Field(i)
		if f.Default == "" || !field.IsZero() {
			continue
		}
		if field.Kind() == reflect.String {
			field.SetString(f.Default)
		} else {
			n, _ := strconv.Atoi(f.Default)
			field.Set(reflect.ValueOf(&n))
		}
	}
	return r
}
