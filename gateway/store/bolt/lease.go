package bolt

import (
	"bytes"
	"context"
	"encoding/binary"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
)

type lease struct {
	store *Store
	id    []byte
	done  chan struct{}
}

// Lease implements store.Store.
func (s *Store) Lease(context.Context) (store.Lease, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.leases == nil {
		return nil, bolterrors.ErrDatabaseNotOpen
	}
	s.lastLease++
	l := &lease{store: s, id: binary.BigEndian.AppendUint64(nil, s.lastLease), done: make(chan struct{})}
	s.leases[l] = struct{}{}
	return l, nil
}

func (l *lease) Done() <-chan struct{} { return l.done }

func (l *lease) Release(context.Context) error {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, live := s.leases[l]; !live {
		return nil
	}
	var keys []string
	err := s.db.Update(func(tx *bbolt.Tx) (err error) {
		keys, err = dropLeased(tx, l.id)
		return err
	})
	if err != nil {
		return err
	}
	delete(s.leases, l)
	close(l.done)
	for _, key := range keys {
		s.signal(key)
	}
	return nil
}

// dropLeased deletes the keys of one lease, or of every lease if id is nil, and returns them.
func dropLeased(tx *bbolt.Tx, id []byte) (keys []string, err error) {
	c := tx.Bucket(leased).Cursor()
	for key, owner := c.First(); key != nil; key, owner = c.Next() {
		if id == nil || bytes.Equal(owner, id) {
			keys = append(keys, string(key))
		}
	}
	for _, key := range keys {
		if err := remove(tx, []byte(key)); err != nil {
			return nil, err
		}
	}
	return keys, nil
}
