package config

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Preview is what a write would do, as far as the configuration knows.
type Preview struct {
	Problems api.Problems
	// Relaunches holds the pools whose engines would be replaced, except those that already run at
	// the revision given for it. That is empty if it cannot be known yet.
	Relaunches map[string]string
}

// Preview tries a write without storing it. It reports no missing references, since the same apply may
// create them. It ignores the secrets in resource, or it would confirm a guess at the stored ones.
func (r *Registry) Preview(ctx context.Context, resource api.Resource, scope *api.Scope) (Preview, error) {
	st, err := r.fresh(ctx)
	if err != nil {
		return Preview{}, err
	}
	ref := resource.Ref()
	old := st.find(ref)
	it, err := newItem(resource, "")
	if err != nil {
		return Preview{}, err
	}
	var newSecrets api.Problems
	if it.unsealed, newSecrets, err = keepSecrets(it.Resource, old); err != nil {
		return Preview{}, err
	}
	p := Preview{Problems: slices.Concat(it.Resource.Validate(), scope.Permits(it.unsealed)), Relaunches: map[string]string{}}
	if pool, ok := it.Resource.(api.EnginePool); ok {
		p.Problems = append(p.Problems, pool.Check(r.host)...)
	}
	if old == nil {
		return p, nil
	}
	before := policy.Compile(st.launching(ref), r.host)
	after := policy.Compile(newState(st.with(ref, it), r.host).launching(ref), r.host)
	for _, pool := range after.Pools() {
		// A pool cannot launch yet if it attaches something that the same apply creates.
		if _, launches := after.Spare(pool.Name); !launches || len(newSecrets) > 0 {
			p.Relaunches[pool.Name] = ""
		} else if was, _ := before.Pool(pool.Name); was.Revision != pool.Revision {
			p.Relaunches[pool.Name] = pool.Revision
		}
	}
	return p, nil
}

// launching returns the pools whose launch settings ref is part of, with all that they attach.
func (st *state) launching(ref api.Ref) (cfg api.Config) {
	added := map[api.Ref]bool{}
	for _, it := range st.items {
		pool, ok := it.unsealed.(api.EnginePool)
		if !ok || it.ref != ref && !slices.Contains(pool.Attached(), ref) {
			continue
		}
		cfg.Add(pool)
		for _, attached := range pool.Attached() {
			if found := st.find(attached); found != nil && !added[attached] {
				cfg.Add(found.unsealed)
				added[attached] = true
			}
		}
	}
	return cfg
}

// checkJars refuses a write that leaves a pool with jars that are missing or do not fit its Spark.
// Files change without any write, so unlike other problems this is no part of a snapshot.
func (r *Registry) checkJars(next *state, ref api.Ref) error {
	if r.host.CheckJars == nil {
		return nil
	}
	var errs []error
	snapshot := policy.Compile(next.launching(ref), r.host)
	for _, pool := range snapshot.Pools() {
		if launch, ok := snapshot.Spare(pool.Name); ok && len(launch.Jars) > 0 {
			if err := r.host.CheckJars(launch.Runtime, launch.Jars); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", api.Ref{Kind: api.KindEnginePool, Name: pool.Name}, err))
			}
		}
	}
	if errs != nil {
		return api.Errorf(api.CodeInvalid, "%v", errors.Join(errs...))
	}
	return nil
}
