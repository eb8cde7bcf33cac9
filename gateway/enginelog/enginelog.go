// Package enginelog owns the directory in which a gateway keeps engines' output: its layout, its
// bounds and its retention. It knows nothing of where the output comes from or who may read it.
package enginelog

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/safefile"
)

const (
	// retention is how long a stopped engine's log outlives its last line.
	retention = 7 * 24 * time.Hour
	// maxTail is the most that is ever read of a log.
	maxTail = 2 << 20
	suffix  = ".log"
)

// Dir holds a file for each engine.
type Dir string

// In returns the Dir of a data directory.
func In(dataDir string) Dir { return Dir(filepath.Join(dataDir, "logs", "engines")) }

// Path is an engine's file, which may not exist.
func (d Dir) Path(id string) string { return filepath.Join(string(d), id+suffix) }

// Replace starts an engine's file afresh.
func (d Dir) Replace(id, text string) error {
	if err := os.MkdirAll(string(d), 0o700); err != nil {
		return err
	}
	return safefile.Write(d.Path(id), []byte(text))
}

// Append adds to a file that Replace has started, and drops what Tail could no longer reach.
func (d Dir) Append(id, text string) error {
	f, err := os.OpenFile(d.Path(id), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	size, _ := f.Seek(0, io.SeekCurrent)
	if err = errors.Join(err, f.Close()); err != nil || size <= 2*maxTail {
		return err
	}
	end, err := d.Tail(id, maxTail)
	if err != nil {
		return err
	}
	return d.Replace(id, end.Text)
}

// Rewrite passes an engine's file, if it has one, through a function, and keeps what Tail could reach.
func (d Dir) Rewrite(id string, change func(string) string) error {
	end, err := d.Tail(id, maxTail)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return d.Replace(id, change(end.Text))
}

// Tail returns an engine's last lines. Its error is fs.ErrNotExist if there is no file.
func (d Dir) Tail(id string, lines int) (api.EngineLog, error) {
	f, err := os.Open(d.Path(id))
	if err != nil {
		return api.EngineLog{}, err
	}
	defer f.Close()
	start, _ := f.Seek(-maxTail, io.SeekEnd) // fails, and so stays at the start, in a short file
	text, err := io.ReadAll(io.LimitReader(f, maxTail))
	all := slices.Collect(bytes.Lines(text))
	if start > 0 && len(all) > 1 {
		all = all[1:]
	}
	kept := bytes.Join(all[max(0, len(all)-lines):], nil)
	return api.EngineLog{Text: string(kept), Omitted: start + int64(len(text)-len(kept))}, err
}

// Sweep deletes the old logs of engines that are not live.
func (d Dir) Sweep(live func(id string) bool) error {
	files, err := os.ReadDir(string(d))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, file := range files {
		id, isLog := strings.CutSuffix(file.Name(), suffix)
		if info, gone := file.Info(); isLog && gone == nil && time.Since(info.ModTime()) > retention && !live(id) {
			err = errors.Join(err, os.RemoveAll(d.Path(id)))
		}
	}
	return err
}
