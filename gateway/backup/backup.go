// Package backup copies what people put in a store to a file, and from a file to an empty store of
// any kind: the configuration, the tokens and the history. It leaves out what describes running
// nodes and engines, so that a restored copy never takes over the original's. Sealed secrets stay sealed.
package backup

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
)

const (
	// Every write to the configuration rewrites configHead, and until it exists gateways see none.
	configHead = "config/head"
	// unfinishedKey exists while a restore is under way, and after one that was interrupted.
	unfinishedKey = "import"

	batchBytes = 256 << 10
	attempts   = 20
)

var prefixes = []string{"config/", "history/", "tokens/"}

type file struct {
	Format  int      `json:"kitsune_export"`
	Records []record `json:"records"`
}

type record struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

func list(ctx context.Context, s store.Store) (all []store.Entry, err error) {
	for _, prefix := range prefixes {
		entries, err := s.List(ctx, prefix)
		if err != nil {
			return nil, err
		}
		all = append(all, entries...)
	}
	return all, nil
}

// snapshot lists until two lists agree, since one may show part of a commit.
func snapshot(ctx context.Context, s store.Store) ([]store.Entry, error) {
	var last []store.Entry
	for i := range attempts {
		entries, err := list(ctx, s)
		if err != nil || i > 0 && slices.EqualFunc(last, entries, func(a, b store.Entry) bool { return a.Key == b.Key && a.Version == b.Version }) {
			return entries, err
		}
		last = entries
	}
	return nil, errors.New("the store keeps changing: export again when no apply is running")
}

// Check fails for a store that holds only part of a backup.
func Check(ctx context.Context, s store.Store) error {
	_, err := s.Get(ctx, unfinishedKey)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.New("an import into the store has not finished: wait for it, or run kitsune import again")
}

// Write writes the store as it was at one moment, and returns the number of records.
func Write(ctx context.Context, s store.Store, w io.Writer) (int, error) {
	if err := Check(ctx, s); err != nil {
		return 0, err
	}
	entries, err := snapshot(ctx, s)
	if err != nil {
		return 0, err
	}
	f := file{Format: store.Format, Records: make([]record, len(entries))}
	for i, e := range entries {
		if _, err := store.Decode[json.RawMessage](e); err != nil {
			return 0, err
		}
		f.Records[i] = record{e.Key, e.Value}
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return len(entries), encoder.Encode(f)
}

// parse checks a whole file, so that a bad one changes nothing.
func parse(r io.Reader) ([]store.Op, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	var f file
	switch err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &f); {
	case err != nil:
		return nil, fmt.Errorf("the file is not a whole export: %w", err)
	case f.Format < 1:
		return nil, errors.New("the file was not made by kitsune export")
	case f.Format > store.Format:
		return nil, fmt.Errorf("the file is in format %d, and this version of Kitsune reads up to format %d: import with the version that exported it", f.Format, store.Format)
	}
	ops := make([]store.Op, len(f.Records))
	for i, rec := range f.Records {
		if !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(rec.Key, prefix) }) {
			return nil, fmt.Errorf("the file holds %q, which no export does", rec.Key)
		}
		value, err := json.Marshal(rec.Value)
		if err == nil {
			_, err = store.Decode[json.RawMessage](store.Entry{Key: rec.Key, Value: value})
		}
		if err != nil {
			return nil, fmt.Errorf("in the file: %w", err)
		}
		ops[i] = store.Op{Key: rec.Key, Value: value}
	}
	return ops, store.CheckOps(ops)
}

// Restore fills a store that is empty, or that an interrupted Restore left, and returns the number
// of records. The configuration takes effect with the last commit.
func Restore(ctx context.Context, s store.Store, r io.Reader) (int, error) {
	ops, err := parse(r)
	if err != nil {
		return 0, err
	}
	total := len(ops)
	existing, err := list(ctx, s)
	if err != nil {
		return 0, err
	}
	if _, err := s.Get(ctx, unfinishedKey); errors.Is(err, store.ErrNotFound) && len(existing) > 0 {
		return 0, fmt.Errorf("the store already holds %d records, and import overwrites none: use a new data directory or chroot", len(existing))
	} else if err != nil && !errors.Is(err, store.ErrNotFound) {
		return 0, err
	}
	// The store may also have been written to since, by a gateway that was already running.
	mark, err := s.Commit(ctx, store.Op{Key: unfinishedKey, Version: store.Any}, store.Op{Key: configHead, CheckOnly: true})
	if err != nil {
		return 0, explain(err)
	}
	leftovers := make([]store.Op, len(existing))
	for i, e := range existing {
		leftovers[i] = store.Op{Key: e.Key, Version: e.Version, Delete: true}
	}
	last := []store.Op{{Key: unfinishedKey, Version: mark, Delete: true}}
	if i := slices.IndexFunc(ops, func(op store.Op) bool { return op.Key == configHead }); i >= 0 {
		last = append(last, ops[i])
		ops = slices.Delete(ops, i, i+1)
	}
	for _, batch := range slices.Concat(batches(leftovers), batches(ops)) {
		if _, err := s.Commit(ctx, append(batch, store.Op{Key: unfinishedKey, Version: mark, CheckOnly: true})...); err != nil {
			return 0, explain(err)
		}
	}
	_, err = s.Commit(ctx, last...)
	return total, explain(err)
}

func explain(err error) error {
	if errors.Is(err, store.ErrConflict) {
		return fmt.Errorf("something else has written to the store during the import; use a new data directory or chroot: %w", err)
	}
	return err
}

func batches(ops []store.Op) (all [][]store.Op) {
	const overhead = 256 // of one op, beyond its key and value
	size := batchBytes
	for _, op := range ops {
		cost := len(op.Key) + len(op.Value) + overhead
		if size += cost; size > batchBytes {
			all, size = append(all, nil), cost
		}
		all[len(all)-1] = append(all[len(all)-1], op)
	}
	return all
}
