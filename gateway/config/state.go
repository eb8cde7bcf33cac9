package config

import (
	"cmp"
	"slices"
	"sync"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// state is the whole configuration at one moment. It does not change once it is published.
type state struct {
	head  int64   // version of headKey
	items []*item // by kind, then name
	host  api.Host

	// These are worked out on first use, so a burst of writes compiles few snapshots.
	snapshot func() *policy.Snapshot
	whole    func() api.Config

	replaced chan struct{}
}

func newState(items []*item, host api.Host) *state {
	whole := sync.OnceValue(func() (cfg api.Config) {
		for _, it := range items {
			cfg.Add(it.unsealed)
		}
		return cfg
	})
	return &state{
		items:    items,
		host:     host,
		snapshot: sync.OnceValue(func() *policy.Snapshot { return policy.Compile(whole(), host) }),
		whole:    whole,
		replaced: make(chan struct{}),
	}
}

func compare(it *item, ref api.Ref) int {
	return cmp.Or(cmp.Compare(it.ref.Kind, ref.Kind), cmp.Compare(it.ref.Name, ref.Name))
}

func sorted(items []*item) []*item {
	slices.SortFunc(items, func(a, b *item) int { return compare(a, b.ref) })
	return items
}

func (st *state) find(ref api.Ref) *item {
	if i, found := slices.BinarySearchFunc(st.items, ref, compare); found {
		return st.items[i]
	}
	return nil
}

// with returns the items after ref is set to it, or removed if it is nil.
func (st *state) with(ref api.Ref, it *item) []*item {
	i, found := slices.BinarySearchFunc(st.items, ref, compare)
	before, after := st.items[:i], st.items[i:]
	if found {
		after = after[1:]
	}
	if it == nil {
		return slices.Concat(before, after)
	}
	return slices.Concat(before, []*item{it}, after)
}

// brokenSince returns the errors that a write to ref is to blame for. Another resource that was
// already broken, say by an edit to the server's file, blocks nothing.
func (st *state) brokenSince(before *state, ref api.Ref) api.Problems {
	broken := st.whole().CheckAfter(ref, st.host).Errors()
	if len(broken) == 0 {
		return nil
	}
	known := map[string]bool{}
	for _, p := range before.whole().CheckAfter(ref, st.host).Errors() {
		known[p.String()] = p.Resource != ref
	}
	return slices.DeleteFunc(broken, func(p api.Problem) bool { return known[p.String()] })
}
