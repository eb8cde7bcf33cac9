// Package reload keeps a value in step with the files that it is parsed from, so that
// certificates, keytabs and password files change without a restart. It knows no file format.
package reload

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"time"
)

const interval = time.Second

// Value is the latest good parse of some files. It compares contents rather than timestamps, so
// it also sees a swapped symbolic link, as Kubernetes makes when it updates a secret.
type Value[T any] struct {
	paths []string
	parse func(contents [][]byte) (T, error)
	log   *slog.Logger

	mu        sync.Mutex
	value     T
	contents  [][]byte
	checked   time.Time
	complaint string // the last error logged
}

// Files parses the files at paths, which must be good now.
func Files[T any](log *slog.Logger, parse func(contents [][]byte) (T, error), paths ...string) (*Value[T], error) {
	v := &Value[T]{paths: paths, parse: parse, log: log}
	if _, err := v.refresh(); err != nil {
		return nil, err
	}
	return v, nil
}

// Get returns the value, reading the files again if a second has passed. While they are missing or
// broken, as they may be halfway through a rotation, the last good value stands.
func (v *Value[T]) Get() T {
	v.mu.Lock()
	defer v.mu.Unlock()
	if time.Since(v.checked) < interval {
		return v.value
	}
	changed, err := v.refresh()
	if err != nil {
		if err.Error() != v.complaint {
			v.complaint = err.Error()
			v.log.Error("reload failed; the previous contents stay in use", "error", err)
		}
		return v.value
	}
	v.complaint = ""
	if changed {
		v.log.Info("reloaded", "files", strings.Join(v.paths, ", "))
	}
	return v.value
}

func (v *Value[T]) refresh() (changed bool, err error) {
	v.checked = time.Now()
	contents := make([][]byte, len(v.paths))
	for i, path := range v.paths {
		if contents[i], err = os.ReadFile(path); err != nil {
			return false, err
		}
	}
	if slices.EqualFunc(contents, v.contents, bytes.Equal) {
		return false, nil
	}
	value, err := v.parse(contents)
	if err != nil {
		return false, fmt.Errorf("%s: %w", strings.Join(v.paths, ", "), err)
	}
	v.value, v.contents = value, contents
	return true, nil
}
