package audit

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type fields = map[string]any

func read(t *testing.T, dir string) (records []fields) {
	names, err := filepath.Glob(filepath.Join(dir, "*.jsonl"))
	require.NoError(t, err)
	for _, name := range names {
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		for line := range bytes.Lines(text) {
			var record fields
			require.NoError(t, json.Unmarshal(line, &record))
			records = append(records, record)
		}
	}
	return records
}

func TestRotationKeepsTheLatestLinesWholeAndInOrder(t *testing.T) {
	dir := t.TempDir()
	l, err := Open(Settings{Dir: dir, MaxSize: 1 << 10, MaxFiles: 3}, "", "node", slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	const name = "a\n{\"event\":\"forged\"}"
	for i := range 100 {
		l.Write("test", fields{"n": i}, struct{}{}, fields{"user": name})
	}
	require.NoError(t, l.Close())
	files, _ := os.ReadDir(dir)
	assert.Len(t, files, 4)
	records := read(t, dir)
	require.Greater(t, len(records), 20)
	for i, r := range records {
		assert.Equal(t, fields{"time": r["time"], "event": "test", "node": "node", "user": name, "n": float64(100 - len(records) + i)}, r)
	}
}

func TestHalfALineFromACrashStaysApart(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, File), []byte(`{"ti`), 0o600))
	l, err := Open(Settings{Dir: dir}, "", "node", slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	l.Write("test")
	require.NoError(t, l.Close())
	text, _ := os.ReadFile(filepath.Join(dir, File))
	assert.Regexp(t, `^\{"ti\n\{.*\}\n$`, string(text))
}

func TestAFailingDiskIsLoudAndTheGapIsRecorded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		var said bytes.Buffer
		l, err := Open(Settings{Dir: dir, Required: true}, "", "node", slog.New(slog.NewTextHandler(&said, nil)))
		require.NoError(t, err)
		path := filepath.Join(dir, File)
		require.NoError(t, os.Remove(path))
		require.NoError(t, os.Mkdir(path, 0o700))

		const sent = 40
		for range sent {
			l.Write("test", fields{"pad": strings.Repeat("x", 1<<20)})
		}
		time.Sleep(5 * time.Second)
		assert.ErrorContains(t, l.Refusal(), "cannot write its audit log")
		lost := l.Health().Lost
		assert.EqualValues(t, 9, lost)

		require.NoError(t, os.Remove(path))
		time.Sleep(5 * time.Second)
		assert.NoError(t, l.Refusal())
		require.NoError(t, l.Close())
		records := read(t, dir)
		require.Len(t, records, sent-int(lost)+1)
		assert.Subset(t, records[len(records)-1], fields{"event": "gap", "lost": float64(lost)})
		assert.Regexp(t, `(?s)ERROR msg="cannot write the audit log.*ERROR msg="the audit log has a gap`, said.String())
	})
}
