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
		dirs, keys, err := c.survey(n)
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
		requests, err := c.plan(n, dirs, keys)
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
		if !errors.Is(err, zk.ErrBadVersion) && !errors.Is(err, zk.ErrNodeExists) && !errors.Is(err, zk.ErrNoNode) {
			return 0, err
		}
	}
}

// survey reads the keys' directories, which it creates if need be, and then the keys. A missing key is nil.
func (c *commit) survey(n *session) (dirs map[string]int32, keys []*zk.Stat, err error) {
	if _, err := n.Sync(c.root); err != nil {
		return nil, nil, err
	}
	dirs, keys = map[string]int32{}, make([]*zk.Stat, len(c.ops))
	for _, op := range c.ops {
		dir := path.Dir(c.keyPath(op.Key))
		if _, seen := dirs[dir]; seen {
			continue
		}
		stat, err := n.stat(dir)
		if err == nil && stat == nil {
			stat, err = &zk.Stat{}, n.makeDirs(dir, c.private, c.private)
		}
		if err != nil {
			return nil, nil, err
		}
		dirs[dir] = stat.Version
	}
	var reads errgroup.Group
	reads.SetLimit(pipelined)
	for i, op := range c.ops {
		reads.Go(func() (err error) {
			keys[i], err = n.stat(c.keyPath(op.Key))
			return err
		})
	}
	return dirs, keys, reads.Wait()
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
// creates a key also writes to its directory, and whoever relies on a key checks the directory too.
func (c *commit) plan(n *session, dirs map[string]int32, keys []*zk.Stat) ([]any, error) {
	var checks, writes, marks []any
	checked, marked := map[string]bool{}, map[string]bool{}
	for i, op := range c.ops {
		node, stat := c.keyPath(op.Key), keys[i]
		dir, count, version := path.Dir(node), int32(anyVersion), int64(0)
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
			if !marked[dir] {
				marked[dir], marks = true, append(marks, &zk.SetDataRequest{Path: dir, Version: anyVersion})
			}
			continue
		case stat == nil:
		case op.CheckOnly:
			writes = append(writes, &zk.CheckVersionRequest{Path: node, Version: count})
		case op.Delete:
			writes = append(writes, &zk.DeleteRequest{Path: node, Version: count})
		default:
			writes = append(writes, &zk.SetDataRequest{Path: node, Data: op.Value, Version: count})
		}
		if !checked[dir] && (op.Version != store.Any || stat == nil) {
			checked[dir], checks = true, append(checks, &zk.CheckVersionRequest{Path: dir, Version: dirs[dir]})
		}
	}
	return slices.Concat(checks, writes, marks), nil
}
