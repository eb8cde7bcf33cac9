// Package bolt is the store of a gateway that runs alone: one bbolt file, and no set-up.
package bolt

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

var (
	// entries maps a key to its version (8 bytes, big-endian) followed by its value. The bucket's
	// sequence is the last version given out.
	entries = []byte("entries")
	// leased maps a key to the id of its lease. No lease outlives the process, so Open deletes these keys.
	leased = []byte("leased")
)

const versionSize = 8

// Store implements store.Store.
type Store struct {
	db *bbolt.DB

	mu        sync.Mutex // held across each write, so that a lease cannot end in the middle of one
	lastLease uint64
	leases    map[*lease]struct{}
	watchers  map[chan struct{}]string // to the prefix; nil once closed
}

var _ store.Store = (*Store)(nil)

// Open opens or creates the file. One process at a time may hold it.
func Open(path string) (*Store, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	if errors.Is(err, bolterrors.ErrTimeout) {
		return nil, fmt.Errorf("the store %s is in use: stop the gateway that has it open", path)
	}
	if err == nil {
		if err = db.Update(prepare); err != nil {
			err = errors.Join(err, db.Close())
		}
	}
	if err != nil {
		return nil, fmt.Errorf("open the store %s: %w", path, err)
	}
	return &Store{db: db, leases: map[*lease]struct{}{}, watchers: map[chan struct{}]string{}}, nil
}

func prepare(tx *bbolt.Tx) error {
	for _, name := range [][]byte{entries, leased} {
		if _, err := tx.CreateBucketIfNotExists(name); err != nil {
			return err
		}
	}
	_, err := dropLeased(tx, nil)
	return err
}

// Get implements store.Store.
func (s *Store) Get(ctx context.Context, key string) (e store.Entry, err error) {
	err = s.view(ctx, func(b *bbolt.Bucket) error {
		raw := b.Get([]byte(key))
		if raw == nil {
			return fmt.Errorf("%s: %w", key, store.ErrNotFound)
		}
		e = entry(key, raw)
		return nil
	})
	return e, err
}

// List implements store.Store.
func (s *Store) List(ctx context.Context, prefix string) (list []store.Entry, err error) {
	if err := store.CheckPrefix(prefix); err != nil {
		return nil, err
	}
	err = s.view(ctx, func(b *bbolt.Bucket) error {
		c, start := b.Cursor(), []byte(prefix)
		for k, raw := c.Seek(start); bytes.HasPrefix(k, start); k, raw = c.Next() {
			list = append(list, entry(string(k), raw))
		}
		return nil
	})
	return list, err
}

func (s *Store) view(ctx context.Context, read func(*bbolt.Bucket) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return s.db.View(func(tx *bbolt.Tx) error { return read(tx.Bucket(entries)) })
}

func entry(key string, raw []byte) store.Entry {
	return store.Entry{Key: key, Version: versionOf(raw), Value: bytes.Clone(raw[versionSize:])}
}

func versionOf(raw []byte) int64 {
	if raw == nil {
		return 0
	}
	return int64(binary.BigEndian.Uint64(raw))
}

// Commit implements store.Store.
func (s *Store) Commit(ctx context.Context, ops ...store.Op) (int64, error) {
	if err := errors.Join(ctx.Err(), store.CheckOps(ops)); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	var version uint64
	err := s.db.Update(func(tx *bbolt.Tx) (err error) {
		version, err = tx.Bucket(entries).NextSequence()
		for i := 0; err == nil && i < len(ops); i++ {
			err = s.apply(tx, ops[i], version)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	for _, op := range ops {
		if !op.CheckOnly {
			s.signal(op.Key)
		}
	}
	return int64(version), nil
}

func (s *Store) apply(tx *bbolt.Tx, op store.Op, version uint64) error {
	key := []byte(op.Key)
	current := versionOf(tx.Bucket(entries).Get(key))
	switch {
	case op.Version != store.Any && op.Version != current:
		return fmt.Errorf("%s: %w", op.Key, store.ErrConflict)
	case op.CheckOnly:
		return nil
	case op.Delete:
		return remove(tx, key)
	case op.Lease != nil:
		l, _ := op.Lease.(*lease)
		if _, live := s.leases[l]; !live {
			return fmt.Errorf("%s: %w", op.Key, store.ErrLeaseEnded)
		}
		if current == 0 {
			if err := tx.Bucket(leased).Put(key, l.id); err != nil {
				return err
			}
		}
	}
	return tx.Bucket(entries).Put(key, append(binary.BigEndian.AppendUint64(nil, version), op.Value...))
}

func remove(tx *bbolt.Tx, key []byte) error {
	return errors.Join(tx.Bucket(entries).Delete(key), tx.Bucket(leased).Delete(key))
}

// Watch implements store.Store.
func (s *Store) Watch(ctx context.Context, prefix string) <-chan struct{} {
	ch := make(chan struct{}, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.watchers == nil {
		close(ch)
		return ch
	}
	s.watchers[ch] = prefix
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if _, open := s.watchers[ch]; open {
			delete(s.watchers, ch)
			close(ch)
		}
	})
	return ch
}

// signal wakes the watchers of a key. The caller holds mu.
func (s *Store) signal(key string) {
	for ch, prefix := range s.watchers {
		if strings.HasPrefix(key, prefix) {
			wait.Signal(ch)
		}
	}
}

// Close implements store.Store.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for ch := range s.watchers {
		close(ch)
	}
	for l := range s.leases {
		close(l.done)
	}
	s.watchers, s.leases = nil, nil
	return s.db.Close()
}
