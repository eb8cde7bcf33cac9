package api

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"
)

// Collections lists the resource types. The store, the admin API, its OpenAPI document, the client
// and the provider's resources, data sources and list resources all derive from this list.
var Collections = []*Collection{
	collect("engine-pools", func(c *Config) *[]EnginePool { return &c.EnginePools },
		"Says how Spark engines are launched, how many there may be and when they stop."),
	collect("share-policies", func(c *Config) *[]SharePolicy { return &c.SharePolicies },
		"Admits or refuses sessions, and says which pool serves them and who shares an engine."),
	collect("queue-mappings", func(c *Config) *[]QueueMapping { return &c.QueueMappings },
		"Chooses the cluster queue of an engine, and says which others a client may ask for."),
	collect("config-allowlists", func(c *Config) *[]ConfigAllowlist { return &c.ConfigAllowlists },
		"Lets clients change Spark settings, in the URL or with SET, within bounds."),
	collect("impersonation-rules", func(c *Config) *[]ImpersonationRule { return &c.ImpersonationRules },
		"Lets a service such as Superset or Hue open sessions as other users."),
	collect("catalogs", func(c *Config) *[]Catalog { return &c.Catalogs },
		"Says where tables are defined and stored: a Hive Metastore, Delta Lake, Iceberg or a database, and S3. Pools attach it."),
	collect("kafka-clusters", func(c *Config) *[]KafkaCluster { return &c.KafkaClusters },
		"Says how engines reach and log in to a set of Kafka brokers. Pools attach it."),
}

// Collection handles the resources of one kind for code that serves all kinds alike.
type Collection struct {
	Kind Kind
	Path string // under /v1/, and in the store
	Doc  string
	Type reflect.Type
	// Fields are the top-level attributes, and Secrets the write-only ones among them.
	Fields, Secrets []Field

	decode func(*json.Decoder) (Resource, error)
	add    func(*Config, Resource)
}

func collect[R Resource](path string, field func(*Config) *[]R, doc string) *Collection {
	var zero R
	fields := Fields(reflect.TypeFor[R]())
	return &Collection{
		Kind: zero.Ref().Kind, Path: path, Doc: doc, Type: reflect.TypeFor[R](),
		Fields: fields, Secrets: slices.DeleteFunc(slices.Clone(fields), func(f Field) bool { return !f.WriteOnly }),
		decode: func(d *json.Decoder) (Resource, error) {
			var r R
			err := d.Decode(&r)
			return WithDefaults(r), err
		},
		add: func(c *Config, r Resource) {
			list := field(c)
			*list = append(*list, r.(R)) //nolint:forcetypeassert // Add finds the collection by the resource's kind.
		},
	}
}

// CollectionOf returns the collection of a kind, or nil.
func CollectionOf(kind Kind) *Collection {
	i := slices.IndexFunc(Collections, func(c *Collection) bool { return c.Kind == kind })
	if i < 0 {
		return nil
	}
	return Collections[i]
}

// Slug spells the kind as an identifier, such as engine_pool.
func (k Kind) Slug() string { return strings.ReplaceAll(string(k), " ", "_") }

// Decode reads a resource from JSON and fills in its defaults. It skips attributes that only a newer
// gateway knows, which suits a client.
func (c *Collection) Decode(data []byte) (Resource, error) {
	return c.decode(json.NewDecoder(bytes.NewReader(data)))
}

// DecodeStrict is Decode for a gateway, which must not enforce a rule that it has read only in part.
func (c *Collection) DecodeStrict(data []byte) (Resource, error) {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	return c.decode(d)
}

// Add appends a resource to the list of its kind.
func (cfg *Config) Add(r Resource) { CollectionOf(r.Ref().Kind).add(cfg, r) }
