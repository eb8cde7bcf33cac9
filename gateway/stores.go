package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/bolt"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/zookeeper"
)

const boltFile = "store.db"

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

var errInUse = errors.New("is in use: stop the other gateway, or give this one its own data directory")

// lockDataDir holds the data directory until the file is closed.
func (s Settings) lockDataDir() (*os.File, error) {
	dir, err := os.Open(s.DataDir)
	if err != nil {
		return nil, err
	}
	switch err := syscall.Flock(int(dir.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); {
	case errors.Is(err, syscall.EWOULDBLOCK):
		return nil, errors.Join(fmt.Errorf("the data directory %s %w", s.DataDir, errInUse), dir.Close())
	case err != nil:
		return nil, errors.Join(fmt.Errorf("lock the data directory: %w", err), dir.Close())
	}
	return dir, nil
}

// openStore also keeps a second gateway out of the data directory, so it comes first.
func (g *Gateway) openStore(ctx context.Context) (err error) {
	if g.shared = g.settings.Store.ZooKeeper != nil; g.shared {
		for name, c := range g.settings.Clusters {
			if c.kind(name) == localType {
				return fmt.Errorf("cluster %q is local, which cannot work with store.zookeeper, since each node would have its own metastore and engines: declare clusters, and none of type local", name)
			}
		}
	}
	lock, err := g.settings.lockDataDir()
	if err != nil {
		return err
	}
	g.onClose(lock.Close)
	if g.store, err = g.settings.openStore(ctx, g.log); err == nil {
		g.onClose(g.store.Close)
	}
	return err
}
