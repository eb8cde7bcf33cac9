package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Object is a stored resource, with its defaults filled in and without its secrets.
type Object struct {
	Resource api.Resource
	version  int64
}

// ETag names this version of the object, in the form of the HTTP header.
func (o Object) ETag() string { return `"` + strconv.FormatInt(o.version, 10) + `"` }

type item struct {
	Object
	ref      api.Ref
	unsealed api.Resource // Resource with its secrets
	request  string       // the Write.Request that stored it
}

// record is the stored form of a resource.
type record struct {
	Kind     api.Kind        `json:"kind"`
	Resource json.RawMessage `json:"resource"`
	Secrets  []byte          `json:"secrets,omitempty"` // the write-only attributes, sealed
	Request  string          `json:"request,omitempty"`
}

func keyOf(ref api.Ref) string {
	return resourcePrefix + api.CollectionOf(ref.Kind).Path + "/" + ref.Name
}

// newItem makes an item of a resource that may hold secrets.
func newItem(r api.Resource, request string) (*item, error) {
	collection := api.CollectionOf(r.Ref().Kind)
	public, _ := split(r)
	redacted, redactedErr := collection.Decode(public.JSON())
	unsealed, unsealedErr := collection.Decode(api.AttributesOf(r).JSON())
	return &item{Object: Object{Resource: redacted}, ref: r.Ref(), unsealed: unsealed, request: request}, errors.Join(redactedErr, unsealedErr)
}

func split(r api.Resource) (public, secret api.Attributes) {
	public, secret = api.AttributesOf(r), api.Attributes{}
	for _, f := range api.CollectionOf(r.Ref().Kind).Secrets {
		if value, set := public[f.Name]; set {
			secret[f.Name] = value
			delete(public, f.Name)
		}
	}
	return public, secret
}

// keepSecrets gives r the secrets of old that it omits while naming the same version. A client can
// therefore write back what it read. The problems are secrets and versions that lack each other.
func keepSecrets(r api.Resource, old *item) (api.Resource, api.Problems, error) {
	collection := api.CollectionOf(r.Ref().Kind)
	attributes := api.AttributesOf(r)
	var stored api.Attributes
	if old != nil {
		stored = api.AttributesOf(old.unsealed)
	}
	var problems api.Problems
	for _, f := range collection.Secrets {
		secret, version := attributes[f.Name], attributes[f.Version()]
		switch {
		case secret == nil && version != nil && bytes.Equal(version, stored[f.Version()]):
			attributes[f.Name] = stored[f.Name]
		case (secret == nil) != (version == nil):
			problems = append(problems, f.Unpaired(r.Ref()))
		}
	}
	r, err := collection.Decode(attributes.JSON())
	return r, problems, err
}

// The key is the purpose of the seal, so sealed secrets cannot be moved to another resource.
func (r *Registry) encode(it *item) ([]byte, error) {
	public, secret := split(it.unsealed)
	rec := record{Kind: it.ref.Kind, Resource: public.JSON(), Request: it.request}
	if len(secret) > 0 {
		rec.Secrets = r.keys.Seal(keyOf(it.ref), secret.JSON())
	}
	return store.Encode(rec)
}

func (r *Registry) decode(e store.Entry) (*item, error) {
	rec, err := store.Decode[record](e)
	if err != nil {
		return nil, err
	}
	collection := api.CollectionOf(rec.Kind)
	if collection == nil {
		return nil, fmt.Errorf("stored record %q is of the kind %q, which this version of Kitsune does not know: run the newer version that wrote it", e.Key, rec.Kind)
	}
	redacted, err := collection.DecodeStrict(rec.Resource)
	if err != nil {
		return nil, fmt.Errorf("stored record %q has an attribute that this version of Kitsune cannot read (%w): run the newer version that wrote it", e.Key, err)
	}
	it := &item{Object: Object{redacted, e.Version}, ref: redacted.Ref(), unsealed: redacted, request: rec.Request}
	if rec.Secrets == nil {
		return it, nil
	}
	plain, err := r.keys.Unseal(e.Key, rec.Secrets)
	if err != nil {
		return nil, fmt.Errorf("cannot unseal the secrets of %s; restore the keyring file that this store was written with: %w", it.ref, err)
	}
	var attributes api.Attributes
	if err = json.Unmarshal(plain, &attributes); err == nil {
		maps.Copy(attributes, api.AttributesOf(redacted))
		it.unsealed, err = collection.DecodeStrict(attributes.JSON())
	}
	if err != nil {
		return nil, fmt.Errorf("read the secrets of %s: %w", it.ref, err)
	}
	return it, nil
}
