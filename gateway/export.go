package gateway

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/backup"
)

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
