package audit

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// File is the name of the file being written. Older ones carry the time at which they were closed.
const File = "audit.jsonl"

// files is the current file and its predecessors. One goroutine uses it.
type files struct {
	dir      string
	maxSize  int64
	maxFiles int

	file *os.File // nil after a failure
	size int64
}

func (f *files) path() string { return filepath.Join(f.dir, File) }

func (f *files) open() error {
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path(), os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil {
		return errors.Join(err, file.Close())
	}
	f.file, f.size = file, info.Size()
	// A crash can leave half a line, which must not spoil the next.
	last := []byte{'\n'}
	if _, _ = file.ReadAt(last, f.size-1); last[0] != '\n' {
		if err := f.add([]byte{'\n'}); err != nil {
			return errors.Join(err, f.close())
		}
	}
	return nil
}

// write returns how many bytes of whole lines are on disk.
func (f *files) write(lines []byte) (written int, err error) {
	for written < len(lines) {
		if err := f.follow(); err != nil {
			return written, err
		}
		rest := lines[written:]
		n := bytes.LastIndexByte(rest[:max(0, min(int64(len(rest)), f.maxSize-f.size))], '\n') + 1
		if n == 0 && f.size == 0 {
			n = bytes.IndexByte(rest, '\n') + 1
		}
		if n == 0 {
			err = f.rotate()
		} else {
			err = f.add(rest[:n])
		}
		if err != nil {
			return written, errors.Join(err, f.close())
		}
		written += n
	}
	return written, nil
}

// follow opens the file anew if it was moved, cut or deleted, as happens when someone frees a disk.
func (f *files) follow() error {
	if f.file != nil {
		named, err := os.Stat(f.path())
		if open, openErr := f.file.Stat(); err == nil && openErr == nil && os.SameFile(named, open) {
			f.size = named.Size()
			return nil
		}
	}
	return errors.Join(f.close(), f.open())
}

// add writes all or nothing.
func (f *files) add(lines []byte) error {
	_, err := f.file.Write(lines)
	if err == nil {
		err = f.file.Sync()
	}
	if err != nil {
		_ = f.file.Truncate(f.size) // if this fails too, open ends the line
		return err
	}
	f.size += int64(len(lines))
	return nil
}

func (f *files) rotate() error {
	const prefix, suffix = "audit-", ".jsonl"
	name := prefix + time.Now().UTC().Format("20060102T150405.000000000Z") + suffix
	if err := errors.Join(f.close(), os.Rename(f.path(), filepath.Join(f.dir, name))); err != nil {
		return err
	}
	old, err := os.ReadDir(f.dir)
	old = slices.DeleteFunc(old, func(e os.DirEntry) bool {
		return !strings.HasPrefix(e.Name(), prefix) || !strings.HasSuffix(e.Name(), suffix)
	})
	for _, e := range old[:max(0, len(old)-f.maxFiles)] {
		err = errors.Join(err, os.Remove(filepath.Join(f.dir, e.Name())))
	}
	return err
}

func (f *files) close() error {
	file := f.file
	if f.file = nil; file == nil {
		return nil
	}
	return file.Close()
}
