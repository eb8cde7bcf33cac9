package config

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// MaxResources is the most resources that one gateway holds.
const MaxResources = 10_000

// Write says who makes a change and on what condition.
type Write struct {
	Actor string
	Scope *api.Scope // nil: no limits
	// IfMatch holds the ETags of which the object must have one, as the HTTP header does. Empty: any.
	IfMatch string
	// Request names the write. While its result stands, a repeat gets that result and changes nothing.
	Request string
}

func (w Write) matches(o Object) bool {
	return w.IfMatch == "" || slices.ContainsFunc(strings.Split(w.IfMatch, ","), func(tag string) bool {
		tag = strings.Trim(tag, `" `)
		return tag == "*" || `"`+tag+`"` == o.ETag()
	})
}

// Create stores a new resource. Like the other writes it is durable, and in Snapshot, when it
// returns; an error that the caller can put right is an *api.Error.
func (r *Registry) Create(ctx context.Context, resource api.Resource, w Write) (Object, error) {
	return r.write(ctx, api.ActionCreate, resource.Ref(), resource, w)
}

// Update replaces a resource.
func (r *Registry) Update(ctx context.Context, resource api.Resource, w Write) (Object, error) {
	return r.write(ctx, api.ActionUpdate, resource.Ref(), resource, w)
}

// Delete removes a resource that nothing refers to.
func (r *Registry) Delete(ctx context.Context, ref api.Ref, w Write) error {
	_, err := r.write(ctx, api.ActionDelete, ref, nil, w)
	return err
}

func (r *Registry) write(ctx context.Context, action string, ref api.Ref, resource api.Resource, w Write) (Object, error) {
	if resource != nil {
		if err := resource.Validate().Refuse(api.CodeInvalid); err != nil {
			return Object{}, err
		}
		if err := w.Scope.Permits(resource).Refuse(api.CodeForbidden); err != nil {
			return Object{}, err
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for {
		// A conflict means that another node's write went through, so retrying makes progress.
		if o, err := r.try(ctx, action, ref, resource, w); !errors.Is(err, store.ErrConflict) {
			return o, err
		}
	}
}

func (r *Registry) try(ctx context.Context, action string, ref api.Ref, resource api.Resource, w Write) (Object, error) {
	st, err := r.reload(ctx)
	if err != nil {
		return Object{}, err
	}
	old := st.find(ref)
	if old != nil && resource != nil && w.Request != "" && old.request == w.Request {
		return old.Object, nil
	}
	if err := admit(action, ref, old, len(st.items), w); err != nil {
		return Object{}, err
	}
	var it *item
	if resource != nil {
		if it, err = prepare(resource, old, w); err != nil {
			return Object{}, err
		}
	}
	next := newState(st.with(ref, it), r.host)
	if broken := next.brokenSince(st, ref); len(broken) > 0 {
		if it == nil {
			return Object{}, inUse(ref, broken)
		}
		return Object{}, broken.Refuse(api.CodeInvalid)
	}
	if old != nil && it != nil && reflect.DeepEqual(old.unsealed, it.unsealed) {
		return old.Object, nil
	}
	if err := r.checkJars(next, ref); err != nil {
		return Object{}, err
	}
	if next.head, err = r.commit(ctx, describe(action, ref, old, it, w), it, st.head); err != nil {
		return Object{}, err
	}
	var o Object
	if it != nil {
		it.version = next.head
		o = it.Object
	}
	r.publish(next)
	r.log.Info("configuration changed", "action", action, "kind", ref.Kind, "name", ref.Name, "actor", w.Actor)
	return o, nil
}

// admit checks a write against the object that it would replace, which is nil if there is none.
func admit(action string, ref api.Ref, old *item, count int, w Write) error {
	switch creating := action == api.ActionCreate; {
	case creating && old != nil:
		return api.Errorf(api.CodeExists, "%s already exists: choose another name, or import it to manage it", ref)
	case creating && count >= MaxResources:
		return api.Errorf(api.CodeLimit, "the gateway holds %d resources, which is its limit: delete some first", MaxResources)
	case creating:
		return nil
	case old == nil:
		return notFound(ref)
	}
	if err := w.Scope.Permits(old.Resource).Refuse(api.CodeForbidden); err != nil {
		return err
	}
	if !w.matches(old.Object) {
		return api.Errorf(api.CodeStale, "%s has changed since it was read: read it again, or plan again, and then retry", ref)
	}
	return nil
}

func prepare(resource api.Resource, old *item, w Write) (*item, error) {
	resource, problems, err := keepSecrets(resource, old)
	if err != nil {
		return nil, err
	}
	// Kept secrets can clash with the new attributes.
	if err := slices.Concat(problems, resource.Validate()).Refuse(api.CodeInvalid); err != nil {
		return nil, err
	}
	return newItem(resource, w.Request)
}

func inUse(ref api.Ref, broken api.Problems) error {
	const named = 10
	var referrers []string
	for _, p := range broken[:min(named, len(broken))] {
		referrers = append(referrers, p.Resource.String()+" ("+p.Attribute()+")")
	}
	if len(broken) > named {
		referrers = append(referrers, "others")
	}
	e := api.Errorf(api.CodeInUse, "%s is in use by %s: change or delete those first", ref, strings.Join(referrers, ", "))
	e.Problems = broken
	return e
}

func describe(action string, ref api.Ref, old, it *item, w Write) api.Change {
	change := api.Change{Actor: w.Actor, Action: action, Resource: ref}
	if old != nil {
		change.Before = api.AttributesOf(old.Resource).JSON()
	}
	if it != nil {
		change.After = api.AttributesOf(it.Resource).JSON()
	}
	if old != nil && it != nil {
		before, after := api.AttributesOf(old.unsealed), api.AttributesOf(it.unsealed)
		for _, f := range api.CollectionOf(ref.Kind).Fields {
			if !bytes.Equal(before[f.Name], after[f.Name]) {
				change.Changed = append(change.Changed, f.Name)
			}
		}
	}
	return change
}

// commit stores it, or deletes the changed resource if it is nil, provided that the head has not moved.
func (r *Registry) commit(ctx context.Context, change api.Change, it *item, head int64) (int64, error) {
	op := store.Op{Key: keyOf(change.Resource), Version: store.Any, Delete: it == nil}
	marker, err := store.Encode(struct{}{})
	if err == nil && it != nil {
		op.Value, err = r.encode(it)
	}
	if err != nil {
		return 0, err
	}
	return r.history.Commit(ctx, change, op, store.Op{Key: headKey, Value: marker, Version: head})
}
