// Package storetest holds the contract that every store passes. It asks only for what
// store.Store promises, so a store on a remote service can pass it too.
package storetest

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
)

// Opener opens the same data each time that it is called. The contract closes a store before it
// opens the next.
type Opener func() (store.Store, error)

// Run tests a store. Each call of empty gives access to new, empty data.
func Run(t *testing.T, empty func(*testing.T) Opener) {
	for name, test := range map[string]func(*subject){
		"compare and swap":   compareAndSwap,
		"commits are atomic": atomicCommits,
		"malformed commits":  malformedCommits,
		"list":               list,
		"no update is lost":  noLostUpdate,
		"watch":              watch,
		"lease":              leases,
		"reopening":          reopen,
	} {
		t.Run(name, func(t *testing.T) {
			s := &subject{t: t, opener: empty(t)}
			s.open()
			t.Cleanup(func() { assert.NoError(t, s.Close()) })
			test(s)
		})
	}
}

type subject struct {
	store.Store
	t      *testing.T
	opener Opener
}

func (s *subject) open() {
	var err error
	s.Store, err = s.opener()
	require.NoError(s.t, err)
}

func (s *subject) commit(ops ...store.Op) int64 {
	s.t.Helper()
	version, err := s.Commit(s.t.Context(), ops...)
	require.NoError(s.t, err)
	return version
}

func (s *subject) refuses(want error, ops ...store.Op) {
	s.t.Helper()
	_, err := s.Commit(s.t.Context(), ops...)
	require.ErrorIs(s.t, err, want)
}

func (s *subject) holds(key, value string, version int64) {
	s.t.Helper()
	e, err := s.Get(s.t.Context(), key)
	require.NoError(s.t, err)
	require.Equal(s.t, []any{key, value, version}, []any{e.Key, string(e.Value), e.Version})
}

func (s *subject) lacks(key string) {
	s.t.Helper()
	_, err := s.Get(s.t.Context(), key)
	require.ErrorIs(s.t, err, store.ErrNotFound)
}

func (s *subject) lease() store.Lease {
	l, err := s.Lease(s.t.Context())
	require.NoError(s.t, err)
	return l
}

// receive waits for ch, and reports whether it is still open.
func (s *subject) receive(ch <-chan struct{}) (open bool) {
	s.t.Helper()
	select {
	case _, open = <-ch:
	case <-time.After(10 * time.Second):
		require.Fail(s.t, "no signal came")
	}
	return open
}

func (s *subject) awaitClose(ch <-chan struct{}) {
	s.t.Helper()
	for open := true; open; {
		open = s.receive(ch)
	}
}

func put(key, value string, version int64) store.Op {
	return store.Op{Key: key, Value: []byte(value), Version: version}
}

func compareAndSwap(s *subject) {
	s.lacks("a/k")
	s.refuses(store.ErrConflict, put("a/k", "", 7))
	first := s.commit(put("a/k", "1", 0))
	require.Positive(s.t, first)
	s.holds("a/k", "1", first)
	s.lacks("a")
	s.refuses(store.ErrConflict, put("a/k", "2", 0))

	second := s.commit(put("a/k", "", first))
	require.Greater(s.t, second, first)
	s.holds("a/k", "", second)
	s.refuses(store.ErrConflict, store.Op{Key: "a/k", Version: first, Delete: true})
	s.commit(store.Op{Key: "a/k", Version: second, Delete: true})
	s.commit(store.Op{Key: "a/k", Version: store.Any, Delete: true})
	s.lacks("a/k")

	third := s.commit(put("a/k", "3", store.Any))
	require.Greater(s.t, third, second, "a version must not repeat after a delete")
	s.refuses(store.ErrConflict, put("a/k", "4", first))
}

func atomicCommits(s *subject) {
	v := s.commit(put("a/x", "x", 0), put("b/y", "y", 0))
	s.refuses(store.ErrConflict, put("a/new", "", 0), store.Op{Key: "a/x", Version: v, Delete: true}, put("b/y", "", 0))
	s.refuses(store.ErrConflict, put("a/new", "", 0), store.Op{Key: "b/y", CheckOnly: true})
	s.lacks("a/new")
	s.holds("a/x", "x", v)

	s.commit(put("a/new", "", 0), store.Op{Key: "b/y", Version: v, CheckOnly: true}, store.Op{Key: "b/z", CheckOnly: true})
	s.holds("b/y", "y", v)
	s.lacks("b/z")
}

func malformedCommits(s *subject) {
	for _, bad := range []store.Op{{Key: ""}, {Key: "/a"}, {Key: "a//b"}, {Key: "a/"}, {Key: "a/k"}, {Key: "b", Delete: true, CheckOnly: true}} {
		_, err := s.Commit(s.t.Context(), put("a/k", "", 0), bad)
		require.Error(s.t, err, bad.Key)
		s.lacks("a/k")
	}
}

func list(s *subject) {
	want := []string{"a/..", "a/b", "a/b/c", "a/z %2F\x00é"}
	s.commit(put(want[3], "", 0), put(want[2], "", 0), put("ab/c", "", 0), put(want[0], "", 0), put(want[1], "", 0))
	got, err := s.List(s.t.Context(), "a/")
	require.NoError(s.t, err)
	require.Len(s.t, got, len(want))
	for i, e := range got {
		s.holds(want[i], string(e.Value), e.Version)
		require.Equal(s.t, want[i], e.Key)
	}
	got, err = s.List(s.t.Context(), "none/")
	require.NoError(s.t, err)
	require.Empty(s.t, got)
	_, err = s.List(s.t.Context(), "a")
	require.Error(s.t, err)
}

func noLostUpdate(s *subject) {
	const writers = 16
	ctx := s.t.Context()
	s.commit(put("n", "0", 0))
	increment := func() error {
		e, err := s.Get(ctx, "n")
		if err != nil {
			return err
		}
		n, _ := strconv.Atoi(string(e.Value))
		_, err = s.Commit(ctx, put("n", strconv.Itoa(n+1), e.Version))
		return err
	}
	var wg sync.WaitGroup
	for range writers {
		wg.Go(func() {
			err := increment()
			for tries := 1; tries < writers && errors.Is(err, store.ErrConflict); tries++ {
				err = increment()
			}
			assert.NoError(s.t, err, "each conflict means that another writer finished")
		})
	}
	wg.Wait()
	e, err := s.Get(ctx, "n")
	require.NoError(s.t, err)
	require.Equal(s.t, strconv.Itoa(writers), string(e.Value))
}

func watch(s *subject) {
	for _, op := range []store.Op{put("a/b/k", "1", 0), put("a/b/k", "2", store.Any), {Key: "a/b/k", Version: store.Any, Delete: true}} {
		ctx, cancel := context.WithCancel(s.t.Context())
		ch := s.Watch(ctx, "a/")
		s.commit(op)
		require.True(s.t, s.receive(ch))
		s.commit(put("a/other", "", store.Any))
		require.True(s.t, s.receive(ch), "a watch fires more than once")
		cancel()
		s.awaitClose(ch)
	}
}

func leases(s *subject) {
	mine, other := s.lease(), s.lease()
	v := s.commit(store.Op{Key: "l/mine", Lease: mine}, store.Op{Key: "l/other", Lease: other}, store.Op{Key: "l/remade", Lease: mine})
	s.commit(put("l/mine", "rewritten", v), store.Op{Key: "l/remade", Version: v, Delete: true})
	remade := s.commit(put("l/remade", "", 0))

	ch := s.Watch(s.t.Context(), "l/")
	require.NoError(s.t, mine.Release(s.t.Context()))
	require.NoError(s.t, mine.Release(s.t.Context()))
	require.True(s.t, s.receive(ch))
	s.awaitClose(mine.Done())
	s.lacks("l/mine")
	s.holds("l/other", "", v)
	s.holds("l/remade", "", remade)
	s.refuses(store.ErrLeaseEnded, store.Op{Key: "l/late", Lease: mine})
}

func reopen(s *subject) {
	l, ch := s.lease(), s.Watch(s.t.Context(), "a/")
	v := s.commit(put("a/kept", "x", 0), store.Op{Key: "a/leased", Lease: l})
	require.NoError(s.t, s.Close())
	s.awaitClose(ch)
	s.awaitClose(l.Done())

	s.open()
	s.holds("a/kept", "x", v)
	s.lacks("a/leased")
	require.Greater(s.t, s.commit(put("a/kept", "y", v)), v)
}
