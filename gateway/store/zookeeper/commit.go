package zookeeper

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync/atomic"

	"github.com/go-zookeeper/zk"
	"golang.org/x/sync/errgroup"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
)

const (
	// maxCommitBytes is under the default jute.maxbuffer, past which a server hangs up without a word.
	maxCommitBytes = 1_000_000
	opOverhead     = 150
	anyVersion     = -1
)

// Commit implements store.Store. It finds out what became of a commit whose answer was lost, so an
// election costs it only time.
func (s *Store) Commit(ctx context.Context, ops ...store.Op) (int64, error) {
	if err := errors.Join(ctx.Err(), store.CheckOps(ops)); err != nil {
		return 0, err
	}
	size := 0
	for _, op := range ops {
		size += len(op.Value) + 2*len(s.keyPath(op.Key)) + opOverhead
	}
	if size > maxCommitBytes {
		return 0, fmt.Errorf("a write of %d bytes is too large for ZooKeeper, which takes %d: make it smaller", size, maxCommitBytes)
	}
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	select {
	case s.writing <- struct{}{}:
		defer func() { <-s.writing }()
	case <-ctx.Done():
		return 0, s.interrupted(ctx)
	}
	if err := s.sweep(ctx); err != nil || len(ops) == 0 {
		return 0, err
	}
	return s.commit(ctx, ops)
}

// commit must be called with s.writing.
func (s *Store) commit(ctx context.Context, ops []store.Op) (int64, error) {
	c := &commit{Store: s, id: rand.Text(), ops: slices.Clone(ops)}
	version, err := call(ctx, s, c.run)
	unknown := err != nil && c.inDoubt.Load() != nil
	if err == nil || unknown {
		s.track(ops, *c.surveyed.Load(), unknown)
	}
	if unknown {
		return 0, fmt.Errorf("the write may or may not have been stored: %w", err)
	}
	return version, err
}

type commit struct {
	*Store
	id  string
	ops []store.Op

	surveyed atomic.Pointer[[]*zk.Stat] // the keys before the latest transaction
	inDoubt  atomic.Pointer[session]    // in which a transaction was sent and not answered
}

func (c *commit) run(ctx context.Context, n *session) (int64, error) {
	if sentIn := c.inDoubt.Load(); sentIn != nil && sentIn != n {
		return 0, fmt.Errorf("%w: its ZooKeeper session ended", store.ErrUnavailable)
	}
	for {
		guards, keys, err := c.survey(n)
		if err != nil {
			return 0, err
		}
		last, receipt, err := n.Get(n.receipt)
		switch {
		case errors.Is(err, zk.ErrNoNode):
			n.end(errors.New("its receipt node was deleted"))
			return 0, zk.ErrSessionExpired
		case err != nil:
			return 0, err
		case string(last) == c.id:
			return receipt.Mzxid, nil
		}
		c.inDoubt.Store(nil)
		requests, err := c.plan(n, guards, keys)
		if err != nil {
			return 0, err
		}
		c.surveyed.Store(&keys)
		// The order matters: a caller that gives up after this test finds the commit in doubt.
		if c.inDoubt.Store(n); ctx.Err() != nil {
			return 0, ctx.Err()
		}
		results, err := n.Multi(append(requests, &zk.SetDataRequest{Path: n.receipt, Data: []byte(c.id), Version: receipt.Version})...)
		if err == nil {
			return results[len(requests)].Stat.Mzxid, nil
		}
		if !transient(err) {
			c.inDoubt.Store(nil)
		}
		if err := c.repair(n, requests, err); err != nil {
			return 0, err
		}
	}
}

// repair returns nil if a failed transaction is worth planning again.
func (c *commit) repair(n *session, requests []any, failure error) error {
	if errors.Is(failure, zk.ErrBadVersion) || errors.Is(failure, zk.ErrNodeExists) {
		return nil
	} else if !errors.Is(failure, zk.ErrNoNode) {
		return failure
	}
	made := map[string]bool{}
	for _, request := range requests {
		if create, ok := request.(*zk.CreateRequest); ok && !made[path.Dir(create.Path)] {
			made[path.Dir(create.Path)] = true
			if err := c.makeContainers(n, path.Dir(create.Path)); err != nil {
				return err
			}
		}
	}
	return nil
}

// survey reads each key's guard and then the key, which is nil if it is missing.
func (c *commit) survey(n *session) (guards []int32, keys []*zk.Stat, err error) {
	if _, err := n.Sync(c.root); err != nil {
		return nil, nil, err
	}
	guards, keys = make([]int32, len(c.ops)), make([]*zk.Stat, len(c.ops))
	var reads errgroup.Group
	reads.SetLimit(pipelined)
	for i, op := range c.ops {
		reads.Go(func() error {
			_, guard, err := n.Get(c.guardPath(op.Key))
			if errors.Is(err, zk.ErrNoNode) {
				guard, err = &zk.Stat{}, c.makeDirs(n, c.guardPath(op.Key))
			}
			if err == nil {
				guards[i] = guard.Version
				keys[i], err = n.stat(c.keyPath(op.Key))
			}
			return err
		})
	}
	return guards, keys, reads.Wait()
}

// makeContainers creates a directory of keys, and those above it. ZooKeeper deletes them once they
// are empty again, so that keys named after users or engines leave nothing behind.
func (c *commit) makeContainers(n *session, dir string) error {
	_, err := n.CreateContainer(dir, nil, zk.FlagContainer, c.private)
	if errors.Is(err, zk.ErrNoNode) && Within(path.Dir(dir), c.root+"/"+keysDir) {
		if err = c.makeContainers(n, path.Dir(dir)); err == nil {
			return c.makeContainers(n, dir)
		}
	}
	if errors.Is(err, zk.ErrNodeExists) {
		return nil
	}
	return err
}

func (n *session) stat(path string) (*zk.Stat, error) {
	exists, stat, err := n.Exists(path)
	if !exists || err != nil {
		return nil, err
	}
	return stat, nil
}

// plan makes a transaction that holds only while the keys are as surveyed. ZooKeeper compares a
// node's own count of writes, which starts again when the node is deleted and made anew. So whoever
// creates a key also writes to its guard, and whoever relies on a key checks the guard too.
func (c *commit) plan(n *session, guards []int32, keys []*zk.Stat) ([]any, error) {
	var checks, writes, marks []any
	for i, op := range c.ops {
		node, stat := c.keyPath(op.Key), keys[i]
		count, version := int32(anyVersion), int64(0)
		if stat != nil {
			version = stat.Mzxid
		}
		if op.Version != store.Any {
			if op.Version != version {
				return nil, fmt.Errorf("%s: %w", op.Key, store.ErrConflict)
			} else if stat != nil {
				count = stat.Version
			}
		}
		flags, writing := int32(zk.FlagPersistent), !op.CheckOnly && !op.Delete
		if op.Lease != nil && writing {
			if l, ours := op.Lease.(*lease); !ours || l.session != n || l.ctx.Err() != nil {
				return nil, fmt.Errorf("%s: %w", op.Key, store.ErrLeaseEnded)
			}
			flags = zk.FlagEphemeral
		}
		switch {
		case stat == nil && writing:
			writes = append(writes, &zk.CreateRequest{Path: node, Data: op.Value, Acl: c.private, Flags: flags})
			marks = append(marks, &zk.SetDataRequest{Path: c.guardPath(op.Key), Version: anyVersion})
			continue
		case stat == nil:
		case op.CheckOnly:
			writes = append(writes, &zk.CheckVersionRequest{Path: node, Version: count})
		case op.Delete:
			writes = append(writes, &zk.DeleteRequest{Path: node, Version: count})
		default:
			writes = append(writes, &zk.SetDataRequest{Path: node, Data: op.Value, Version: count})
		}
		if op.Version != store.Any || stat == nil {
			checks = append(checks, &zk.CheckVersionRequest{Path: c.guardPath(op.Key), Version: guards[i]})
		}
	}
	return slices.Concat(checks, writes, marks), nil
}
