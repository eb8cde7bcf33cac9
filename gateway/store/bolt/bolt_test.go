package bolt_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/bolt"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/storetest"
)

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Opener {
		path := filepath.Join(t.TempDir(), "store.db")
		return func() (store.Store, error) { return bolt.Open(path) }
	})
}

func TestSecondGatewayIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "store.db")
	s, err := bolt.Open(path)
	require.NoError(t, err)
	_, err = bolt.Open(path)
	require.ErrorContains(t, err, "is in use: stop the gateway")
	require.NoError(t, s.Close())
}

func TestForeignFileIsRefusedAndKept(t *testing.T) {
	path, content := filepath.Join(t.TempDir(), "store.db"), bytes.Repeat([]byte("text"), 8192)
	require.NoError(t, os.WriteFile(path, content, 0o600))
	_, err := bolt.Open(path)
	require.ErrorContains(t, err, path)
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, content, kept)
}
