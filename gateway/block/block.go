// Package block keeps the users and pools that an operator has shut out for a time. Blocks live in
// the store apart from the configuration, so Terraform neither sees nor undoes them.
package block

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

const (
	prefix    = "blocks/"
	longest   = 30 * 24 * time.Hour
	maxBlocks = 1000
)

// List is this node's copy of the blocks. It is safe for concurrent use.
type List struct {
	store   store.Store
	loading sync.Mutex
	blocks  atomic.Pointer[map[string]stored]
}

type stored struct {
	api.Block
	version int64
}

// key ignores case, since many directories let a user log in under any.
func key(kind, name string) string {
	return prefix + kind + "/" + url.QueryEscape(strings.ToLower(name))
}

// Open reads the blocks.
func Open(ctx context.Context, s store.Store) (*List, error) {
	l := &List{store: s}
	return l, l.load(ctx)
}

// Run follows other nodes' changes until ctx ends.
func (l *List) Run(ctx context.Context, log *slog.Logger) {
	changes := l.store.Watch(ctx, prefix)
	for open := true; open; {
		var retry <-chan time.Time
		if err := l.load(ctx); err != nil && ctx.Err() == nil {
			log.Warn("cannot read the blocks; the last ones read stay in force", "error", err)
			retry = time.After(10 * time.Second)
		}
		select {
		case _, open = <-changes:
		case <-retry:
		}
	}
}

func (l *List) load(ctx context.Context) error {
	l.loading.Lock()
	defer l.loading.Unlock()
	entries, err := l.store.List(ctx, prefix)
	if err != nil {
		return err
	}
	blocks := map[string]stored{}
	for _, e := range entries {
		b, err := store.Decode[api.Block](e)
		if err != nil {
			return err
		}
		blocks[e.Key] = stored{b, e.Version}
	}
	l.blocks.Store(&blocks)
	return nil
}

// Check says why a user may not use a pool now. It never calls the store.
func (l *List) Check(id auth.Identity, pool string) error {
	blocks := *l.blocks.Load()
	if len(blocks) == 0 {
		return nil
	}
	for _, k := range []string{key(api.BlockUser, id.User), key(api.BlockUser, id.Authenticated), key(api.BlockPool, pool)} {
		if b := blocks[k]; time.Now().Before(b.Until) {
			message := fmt.Sprintf("an administrator has blocked %s %q until %s", b.Kind, b.Name, b.Until.Format(time.RFC3339))
			if b.Reason != "" {
				message += ": " + b.Reason
			}
			return errors.New(message)
		}
	}
	return nil
}

// InForce lists the blocks that have not lapsed.
func (l *List) InForce() []api.Block {
	all := []api.Block{}
	for _, b := range *l.blocks.Load() {
		if time.Now().Before(b.Until) {
			all = append(all, b.Block)
		}
	}
	return all
}

// Add stores a block in place of any that its subject has, and clears away those that have lapsed.
func (l *List) Add(ctx context.Context, r api.BlockRequest, actor string) (api.Block, error) {
	d, err := units.ParseDuration(r.For)
	if err != nil || d < time.Second || d > longest {
		return api.Block{}, api.Errorf(api.CodeInvalid, "for: %q is not a time from 1s to 30d, such as 30m; to shut someone out for good, use a share policy", r.For)
	}
	blocks := *l.blocks.Load()
	for k, b := range blocks {
		if time.Now().After(b.Until) {
			_, _ = l.store.Commit(ctx, store.Op{Key: k, Version: b.version, Delete: true}) // or the next Add does
		}
	}
	if _, replaces := blocks[key(r.Kind, r.Name)]; !replaces && len(l.InForce()) >= maxBlocks {
		return api.Block{}, api.Errorf(api.CodeInvalid, "there are %d blocks already: lift some, or block the pool", maxBlocks)
	}
	b := api.Block{Kind: r.Kind, Name: r.Name, Until: time.Now().Add(d).UTC().Truncate(time.Millisecond), Reason: r.Reason, Actor: actor}
	value, err := store.Encode(b)
	if err != nil {
		return b, err
	}
	return b, l.commit(ctx, store.Op{Key: key(r.Kind, r.Name), Value: value, Version: store.Any})
}

// Lift removes a block.
func (l *List) Lift(ctx context.Context, kind, name string) error {
	if err := l.load(ctx); err != nil {
		return err
	}
	if !time.Now().Before((*l.blocks.Load())[key(kind, name)].Until) {
		return api.Errorf(api.CodeNotFound, "%s %q is not blocked", kind, name)
	}
	return l.commit(ctx, store.Op{Key: key(kind, name), Version: store.Any, Delete: true})
}

func (l *List) commit(ctx context.Context, op store.Op) error {
	if _, err := l.store.Commit(ctx, op); err != nil {
		return err
	}
	return l.load(ctx)
}
