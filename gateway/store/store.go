// Package store declares the small key-value store that holds everything a gateway must remember,
// and the versioned form of its records. It knows nothing of what the records mean.
package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
)

var (
	// ErrNotFound means that a key does not exist.
	ErrNotFound = errors.New("not found in the store")
	// ErrConflict means that a key was not at the version that a commit expected. Nothing was written.
	ErrConflict = errors.New("changed by another writer")
	// ErrLeaseEnded means that a commit named a lease that has ended. Nothing was written.
	ErrLeaseEnded = errors.New("the store lease has ended")
	// ErrUnavailable means that a store on other hosts cannot be reached for now.
	ErrUnavailable = errors.New("the store is unavailable")
)

// Any is the version with which an Op accepts the key at any version, or absent.
const Any int64 = -1

// Entry is a key as last written. Keys are paths: non-empty segments of any text, joined by "/".
type Entry struct {
	Key   string
	Value []byte
	// Version is positive, grows with each write, and does not repeat if the key is deleted and made again.
	Version int64
}

// Op is one part of a commit. It writes Value unless Delete or CheckOnly is set.
type Op struct {
	Key   string
	Value []byte
	// Version is what the key must be at: 0 if it must not exist, or Any.
	Version   int64
	Delete    bool
	CheckOnly bool
	// Lease, on the write that creates a key, makes the key vanish when the lease ends. It stays
	// with the key through later writes.
	Lease Lease
}

// Lease ties keys to the life of their writer. The store keeps it alive until it is released, the
// store is closed, or the process dies or is cut off.
type Lease interface {
	// Done is closed once the lease has ended.
	Done() <-chan struct{}
	// Release ends the lease and deletes its keys. It may be called again.
	Release(ctx context.Context) error
}

// Store is safe for concurrent use. A read sees every commit that returned before it began, on
// whichever node. A prefix is a directory: it ends in "/".
type Store interface {
	// Get returns a key, or ErrNotFound.
	Get(ctx context.Context, key string) (Entry, error)
	// List returns the keys at any depth under prefix, sorted. It may show part of a concurrent commit.
	List(ctx context.Context, prefix string) ([]Entry, error)
	// Commit applies all the ops or none, durably, and returns the version of the keys that it wrote.
	// A key may appear once. After an error other than ErrConflict or ErrLeaseEnded the outcome is unknown.
	Commit(ctx context.Context, ops ...Op) (version int64, err error)
	// Watch signals after every later change under prefix. Signals merge and may be spurious, so the
	// receiver reads the store again. The channel is closed when ctx ends or the store closes.
	Watch(ctx context.Context, prefix string) <-chan struct{}
	// Lease starts a lease.
	Lease(ctx context.Context) (Lease, error)
	// Close ends all leases and watches.
	Close() error
}

// CheckOps reports a commit that no store accepts, whatever it holds.
func CheckOps(ops []Op) error {
	seen := make(map[string]bool, len(ops))
	for _, op := range ops {
		switch {
		case slices.Contains(strings.Split(op.Key, "/"), ""):
			return fmt.Errorf("store key %q has an empty segment", op.Key)
		case seen[op.Key]:
			return fmt.Errorf("store key %q appears twice in one commit", op.Key)
		case op.Delete && op.CheckOnly:
			return fmt.Errorf("store key %q is both deleted and only checked", op.Key)
		}
		seen[op.Key] = true
	}
	return nil
}

// CheckPrefix reports a prefix that is not a directory.
func CheckPrefix(prefix string) error {
	if !strings.HasSuffix(prefix, "/") {
		return fmt.Errorf(`store prefix %q does not end in "/"`, prefix)
	}
	return nil
}
