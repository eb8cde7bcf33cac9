package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/backup"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/bolt"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/zookeeper"
)

const (
	boltFile = "store.db"
	// keyringKey holds the ids of the keys of the node that started last, its signing key first.
	keyringKey = "keyring"
)

// StoreSettings is the `store` section. Without it the store is a file in the data directory.
type StoreSettings struct {
	ZooKeeper *zookeeper.Settings `yaml:"zookeeper"`
}

func (s Settings) openStore(ctx context.Context, log *slog.Logger) (store.Store, error) {
	if s.Store.ZooKeeper != nil {
		return zookeeper.Open(ctx, *s.Store.ZooKeeper, log)
	}
	return bolt.Open(filepath.Join(s.DataDir, boltFile))
}

// openStore also keeps a second gateway out of the data directory, so it comes first.
func (g *Gateway) openStore(ctx context.Context) (err error) {
	if g.shared = g.settings.Store.ZooKeeper != nil; g.shared {
		for name, c := range g.settings.Clusters {
			if strings.EqualFold(cmp.Or(c.Type, name), localType) {
				return fmt.Errorf("cluster %q is local, which cannot work with store.zookeeper, since each node would have its own metastore and engines: declare clusters, and none of type local", name)
			}
		}
	}
	dir, err := os.Open(g.settings.DataDir)
	if err != nil {
		return err
	}
	g.onClose(dir.Close)
	if err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("the data directory %s is in use: stop the other gateway, or give this one its own data directory", dir.Name())
	} else if err != nil {
		return fmt.Errorf("lock the data directory: %w", err)
	}
	if g.store, err = g.settings.openStore(ctx, g.log); err == nil {
		g.onClose(g.store.Close)
	}
	return err
}

// checkKeyring refuses a node that could not check what the others sign, or they what it signs.
// Each step of a rotation passes.
func (g *Gateway) checkKeyring(ctx context.Context, keys *keyring.Keyring) error {
	mine := keys.IDs()
	value, err := store.Encode(mine)
	if err != nil || !g.shared {
		return err
	}
	for {
		theirs := mine
		entry, err := g.store.Get(ctx, keyringKey)
		if err == nil {
			theirs, err = store.Decode[[]string](entry)
		}
		switch {
		case err != nil && !errors.Is(err, store.ErrNotFound):
			return fmt.Errorf("compare the keyring with the other nodes': %w", err)
		case len(theirs) > 0 && !slices.Contains(mine, theirs[0]):
			return fmt.Errorf("the keyring %s differs from the other nodes': it lacks the key that they sign with, so replace it with a copy of theirs", g.settings.Keyring)
		case len(theirs) > 0 && !slices.Contains(theirs, mine[0]):
			return fmt.Errorf("the keyring %s differs from the other nodes': they lack its first key, so restart every node with that key in second place before it goes first", g.settings.Keyring)
		}
		if _, err = g.store.Commit(ctx, store.Op{Key: keyringKey, Value: value, Version: entry.Version}); !errors.Is(err, store.ErrConflict) {
			return err
		}
	}
}

// Export writes a backup of the store that the settings name, and returns the number of records.
func Export(ctx context.Context, s Settings, w io.Writer, log *slog.Logger) (int, error) {
	s, err := s.complete()
	if err == nil && s.Store.ZooKeeper == nil {
		_, err = os.Stat(filepath.Join(s.DataDir, boltFile))
	}
	if err != nil {
		return 0, fmt.Errorf("find the store; name it with --config or --data-dir: %w", err)
	}
	from, err := s.openStore(ctx, log)
	if err != nil {
		return 0, err
	}
	n, err := backup.Write(ctx, from, w)
	return n, errors.Join(err, from.Close())
}

// Import fills the store that the settings name from a backup, and returns the number of records.
func Import(ctx context.Context, s Settings, r io.Reader, log *slog.Logger) (int, error) {
	s, err := s.complete()
	if err != nil {
		return 0, err
	}
	to, err := s.openStore(ctx, log)
	if err != nil {
		return 0, err
	}
	n, err := backup.Restore(ctx, to, r)
	return n, errors.Join(err, to.Close())
}
