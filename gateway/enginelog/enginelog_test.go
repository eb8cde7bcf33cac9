package enginelog

import (
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACopyStaysBoundedAndKeepsItsEnd(t *testing.T) {
	d := In(t.TempDir())
	require.NoError(t, d.Replace("a", "first\n"))
	for range 10 {
		require.NoError(t, d.Append("a", strings.Repeat("fifteen letters\n", 1<<16)+"last\n"))
		info, err := os.Stat(d.Path("a"))
		require.NoError(t, err)
		require.LessOrEqual(t, info.Size(), int64(2*maxTail))
	}
	end, err := d.Tail("a", 2)
	require.NoError(t, err)
	assert.Equal(t, "fifteen letters\nlast\n", end.Text)
}

func TestOnlyOldLogsOfStoppedEnginesAreSwept(t *testing.T) {
	d, live := In(t.TempDir()), func(id string) bool { return id == "live" }
	require.NoError(t, d.Sweep(live), "before any log")
	for id, age := range map[string]time.Duration{"live": 2 * retention, "old": 2 * retention, "recent": retention / 2} {
		require.NoError(t, d.Replace(id, ""))
		require.NoError(t, os.Chtimes(d.Path(id), time.Time{}, time.Now().Add(-age)))
	}
	require.NoError(t, d.Sweep(live))
	assert.FileExists(t, d.Path("live"))
	assert.FileExists(t, d.Path("recent"))
	_, err := d.Tail("old", 1)
	assert.ErrorIs(t, err, fs.ErrNotExist)
}
