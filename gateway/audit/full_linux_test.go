package audit

import (
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestClosingOnAFullDiskSaysWhatIsLost(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Symlink("/dev/full", filepath.Join(dir, File)))
	l, err := Open(Settings{Dir: dir}, "", "node", slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	l.Write("test")
	err = l.Close()
	assert.ErrorIs(t, err, syscall.ENOSPC)
	assert.ErrorContains(t, err, "bytes of the audit log are lost")
}
