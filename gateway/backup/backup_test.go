package backup_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/backup"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/bolt"
)

func holding(t *testing.T, keys ...string) store.Store {
	s, err := bolt.Open(filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	ops := make([]store.Op, len(keys))
	for i, key := range keys {
		ops[i].Key = key
		ops[i].Value, err = store.Encode([]string{key, strings.Repeat("<x>", 1000)})
		require.NoError(t, err)
	}
	_, err = s.Commit(t.Context(), ops...)
	require.NoError(t, err)
	return s
}

func export(t *testing.T, s store.Store) string {
	var out bytes.Buffer
	_, err := backup.Write(t.Context(), s, &out)
	require.NoError(t, err)
	return out.String()
}

func TestRunningStateStaysBehind(t *testing.T) {
	from, to := holding(t, "config/head", "tokens/ci", "registry/engines/e"), holding(t)
	n, err := backup.Restore(t.Context(), to, strings.NewReader("\ufeff"+strings.ReplaceAll(export(t, from), "\n", "\r\n")))
	require.NoError(t, err)
	assert.Equal(t, 2, n)
	want, _ := from.Get(t.Context(), "tokens/ci")
	got, _ := to.Get(t.Context(), "tokens/ci")
	assert.Equal(t, want.Value, got.Value)
	_, err = to.Get(t.Context(), "registry/engines/e")
	require.ErrorIs(t, err, store.ErrNotFound)
}

func TestABadFileChangesNothing(t *testing.T) {
	good, to := export(t, holding(t, "config/head", "tokens/a", "tokens/b")), holding(t)
	for text, want := range map[string]string{
		good[:len(good)-20]: "not a whole export",
		"":                  "not a whole export",
		"{}":                "not made by kitsune export",
		strings.Replace(good, `export": 1`, `export": 2`, 1):   "in format 2",
		strings.Replace(good, `"format": 1`, `"format": 0`, 1): "is damaged",
		strings.Replace(good, "tokens/b", "registry/b", 1):     "which no export does",
		strings.Replace(good, "tokens/b", "tokens/a", 1):       "appears twice",
	} {
		_, err := backup.Restore(t.Context(), to, strings.NewReader(text))
		require.ErrorContains(t, err, want)
		assert.JSONEq(t, `{"kitsune_export": 1, "records": []}`, export(t, to))
	}
}

type failing struct {
	store.Store
	commits int // that still succeed
}

func (f *failing) Commit(ctx context.Context, ops ...store.Op) (int64, error) {
	if f.commits--; f.commits < 0 {
		return 0, errors.New("the disk is full")
	}
	return f.Store.Commit(ctx, ops...)
}

func TestAnInterruptedRestoreIsNotServedAndCanBeRepeated(t *testing.T) {
	keys := []string{"config/head"}
	for i := range 100 {
		keys = append(keys, fmt.Sprint("config/resources/", i))
	}
	file, to := export(t, holding(t, keys...)), holding(t)
	_, err := backup.Restore(t.Context(), &failing{to, 2}, strings.NewReader(file))
	require.ErrorContains(t, err, "the disk is full")
	require.ErrorContains(t, backup.Check(t.Context(), to), "has not finished")
	_, err = to.Get(t.Context(), "config/head")
	require.ErrorIs(t, err, store.ErrNotFound)

	_, err = backup.Restore(t.Context(), to, strings.NewReader(file))
	require.NoError(t, err)
	assert.Equal(t, file, export(t, to))
}
