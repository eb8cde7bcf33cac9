package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

// withdrawLimit bounds the delay that an unreachable ensemble adds to a stop.
const withdrawLimit = 3 * time.Second

type advertisement struct {
	*Store
	dir, name string
	data      []byte
	sessions  sync.Map // ids of those in which it may have been posted
}

// Advertise keeps an ephemeral sequential node, which anyone may read, in a directory outside the
// chroot, and makes it again in each new session. The node is gone when withdraw returns, or else
// goes with its session.
func (s *Store) Advertise(ctx context.Context, dir, name string, data []byte) (withdraw func(), err error) {
	if Within(dir, s.root) || Within(s.root, dir) {
		return nil, fmt.Errorf("%s overlaps the store's chroot %s, and clients take every node in it for a server: choose another", dir, s.root)
	}
	a := &advertisement{Store: s, dir: dir, name: name, data: data}
	posted, err := call(ctx, s, a.post)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(s.ctx)
	var keeper sync.WaitGroup
	keeper.Go(func() { a.keep(ctx, posted) })
	return sync.OnceFunc(func() {
		cancel()
		keeper.Wait()
		ctx, cancel := context.WithTimeout(s.ctx, withdrawLimit)
		defer cancel()
		if _, err := call(ctx, s, a.remove); err != nil {
			s.log.Warn("cannot withdraw from discovery; the entry goes when the session does", "namespace", dir, "error", err)
		}
	}), nil
}

func (a *advertisement) keep(ctx context.Context, posted *session) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-posted.ctx.Done():
		}
		if n, err := call(ctx, a.Store, a.post); err == nil {
			posted = n
			a.log.Info("registered for discovery again", "namespace", a.dir)
		} else if !wait.For(ctx, time.Second) {
			return
		}
	}
}

// post first removes what an earlier session, or an attempt whose answer was lost, has left.
func (a *advertisement) post(ctx context.Context, n *session) (*session, error) {
	a.sessions.Store(n.id, true)
	err := a.makeDirs(n, a.dir)
	if err == nil {
		_, err = a.remove(ctx, n)
	}
	if err = errors.Join(err, ctx.Err()); err == nil {
		_, err = n.Create(a.dir+"/"+a.name, a.data, zk.FlagEphemeralSequential, a.public)
	}
	return n, err
}

func (a *advertisement) remove(_ context.Context, n *session) (none struct{}, err error) {
	if _, err := n.Sync(a.dir); err != nil {
		return none, err
	}
	names, _, err := n.Children(a.dir)
	for _, name := range names {
		if !strings.HasPrefix(name, a.name) {
			continue
		}
		stat, err := n.stat(a.dir + "/" + name)
		if stat != nil {
			if _, ours := a.sessions.Load(stat.EphemeralOwner); ours {
				err = n.Delete(a.dir+"/"+name, anyVersion)
			}
		}
		if err != nil && !errors.Is(err, zk.ErrNoNode) {
			return none, err
		}
	}
	return none, err
}
