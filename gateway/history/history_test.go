package history

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/bolt"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestOnlyCommittedChangesAreKeptAndTheOldestGo(t *testing.T) {
	ctx := t.Context()
	s, err := bolt.Open(filepath.Join(t.TempDir(), "store.db"))
	require.NoError(t, err)
	defer s.Close()
	log := New(s)
	ids := func(before int64) (ids []int64) {
		changes, err := log.Read(ctx, before, 10, func(api.Change) bool { return true })
		require.NoError(t, err)
		for _, c := range changes {
			ids = append(ids, c.ID)
		}
		return ids
	}
	for range 2 {
		_, err = log.Commit(ctx, api.Change{})
		require.NoError(t, err)
	}
	_, err = log.Commit(ctx, api.Change{}, store.Op{Key: "k", Version: 99})
	require.ErrorIs(t, err, store.ErrConflict)
	require.Equal(t, []int64{2, 1}, ids(0))

	full, err := store.Encode(Kept)
	require.NoError(t, err)
	_, err = s.Commit(ctx, store.Op{Key: headKey, Value: full, Version: store.Any})
	require.NoError(t, err)
	_, err = log.Commit(ctx, api.Change{})
	require.NoError(t, err)
	require.Equal(t, []int64{Kept + 1}, ids(0))
	require.Equal(t, []int64{2}, ids(3))
}
