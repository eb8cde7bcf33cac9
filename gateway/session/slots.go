package session

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"net/url"
	"strconv"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
)

const (
	slotPrefix  = "slots/"
	slotTimeout = time.Second
	slotPolling = 200 * time.Millisecond
	slotReclaim = 2 * time.Second
	// slotRetry is how long limits stay per node after the store failed to answer.
	slotRetry = 5 * time.Second
)

// slots makes a limit hold across nodes: a limit of n is n keys in the store, each held by at most
// one node and lost with it. While the store is out of reach, limits hold on each node alone.
type slots struct {
	m      *Manager
	failed usage
}

// slot is a key in the store, for as long as its lease lasts.
type slot struct {
	removal store.Op
	lease   store.Lease
}

// take returns the function that frees a slot, or nil if all are taken.
func (s *slots) take(ctx context.Context, name string, limit int) (free func()) {
	if limit == 0 || s.m.Shared == nil {
		return func() {}
	}
	held, full := s.claim(ctx, name, limit)
	if full {
		return nil
	}
	return s.keep(name, limit, held)
}

// insist is take for something that is already admitted. It gets its slot once one is free.
func (s *slots) insist(ctx context.Context, name string, limit int) (free func()) {
	if free = s.take(ctx, name, limit); free == nil {
		free = s.keep(name, limit, nil)
	}
	return free
}

// keep claims a slot whenever it has none, so that other nodes count it again after an outage.
func (s *slots) keep(name string, limit int, held *slot) (free func()) {
	ctx, cancel := context.WithCancel(s.m.ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() {
		for {
			if held != nil {
				select {
				case <-ctx.Done():
					return
				case <-held.lease.Done():
					held = nil
				}
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(slotReclaim):
				held, _ = s.claim(ctx, name, limit)
			}
		}
	})
	return func() {
		cancel()
		keeper.Wait()
		if held != nil {
			s.free(held.removal, held.lease)
		}
	}
}

// claim returns neither a slot nor full while the store is out of reach.
func (s *slots) claim(ctx context.Context, name string, limit int) (_ *slot, full bool) {
	lease := s.m.Engines.StoreLease()
	if lease == nil || !s.failed.idle(slotRetry) {
		return nil, false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), slotTimeout)
	defer cancel()
	dir := slotPrefix + url.PathEscape(name) + "/"
	// The value tells this claim from another node's, should the store's answer be lost.
	mark := []byte(strconv.FormatUint(rand.Uint64(), 36))
	for {
		held, err := s.m.Shared.List(ctx, dir)
		if err == nil && len(held) >= limit {
			return nil, true
		}
		key, version := dir+vacancy(held, len(dir), limit), int64(0)
		if err == nil {
			version, err = s.m.Shared.Commit(ctx, store.Op{Key: key, Value: mark, Lease: lease})
			if err != nil && !errors.Is(err, store.ErrConflict) {
				s.retry(lease, func(ctx context.Context) error { return s.disown(ctx, key, mark) })
			}
		}
		if err == nil {
			return &slot{store.Op{Key: key, Version: version, Delete: true}, lease}, false
		}
		if !errors.Is(err, store.ErrConflict) {
			s.m.Log.Warn("limits hold on this node alone until the store answers", "error", err)
			s.failed.touch()
			return nil, false
		}
	}
}

// await is take that waits for a slot.
func (s *slots) await(ctx context.Context, name string, limit int) (free func(), err error) {
	for {
		if free = s.take(ctx, name, limit); free != nil {
			return free, nil
		}
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(slotPolling):
		}
	}
}

// vacancy starts at random, so that nodes seldom go for the same slot.
func vacancy(held []store.Entry, dirLength, limit int) string {
	taken := make(map[string]bool, len(held))
	for _, entry := range held {
		taken[entry.Key[dirLength:]] = true
	}
	i := rand.IntN(limit)
	for taken[strconv.Itoa(i)] {
		i = (i + 1) % limit
	}
	return strconv.Itoa(i)
}

// free tries once in the caller's time, so that a client that reconnects finds its slot free, and
// then in the background.
func (s *slots) free(op store.Op, lease store.Lease) {
	remove := func(ctx context.Context) error {
		_, err := s.m.Shared.Commit(ctx, op)
		return err
	}
	if !s.failed.idle(slotRetry) || !s.settles(remove) {
		s.failed.touch()
		s.retry(lease, remove)
	}
}

// disown deletes a slot if a write whose outcome was unknown did take it.
func (s *slots) disown(ctx context.Context, key string, mark []byte) error {
	entry, err := s.m.Shared.Get(ctx, key)
	if err == nil && bytes.Equal(entry.Value, mark) {
		_, err = s.m.Shared.Commit(ctx, store.Op{Key: key, Version: entry.Version, Delete: true})
	}
	return err
}

// settles reports whether a removal leaves nothing more to do.
func (s *slots) settles(remove func(context.Context) error) bool {
	ctx, cancel := context.WithTimeout(s.m.ctx, slotTimeout)
	defer cancel()
	err := remove(ctx)
	return err == nil || errors.Is(err, store.ErrConflict) || errors.Is(err, store.ErrNotFound)
}

// retry goes on in the background until a removal settles, or the lease takes the slot with it.
func (s *slots) retry(lease store.Lease, remove func(context.Context) error) {
	s.m.workers.Go(func() {
		for {
			select {
			case <-s.m.ctx.Done():
				return
			case <-lease.Done():
				return
			case <-time.After(slotRetry):
			}
			if s.settles(remove) {
				return
			}
		}
	})
}
