package block_test

import (
	"context"
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/block"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/bolt"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestABlockReachesOtherNodesAndLapses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := bolt.Open(filepath.Join(t.TempDir(), "store.db"))
		require.NoError(t, err)
		defer s.Close()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		here, err := block.Open(ctx, s)
		require.NoError(t, err)
		there, err := block.Open(ctx, s)
		require.NoError(t, err)
		go there.Run(ctx, slog.New(slog.DiscardHandler))

		for _, bad := range []string{"", "soon", "0s", "31d"} {
			_, err = here.Add(ctx, api.BlockRequest{Kind: api.BlockUser, Name: "bob", For: bad}, "me")
			assert.True(t, api.HasCode(err, api.CodeInvalid), bad)
		}
		_, err = here.Add(ctx, api.BlockRequest{Kind: api.BlockUser, Name: "bi/Host", For: "PT30M", Reason: "runaway"}, "me")
		require.NoError(t, err)
		_, err = here.Add(ctx, api.BlockRequest{Kind: api.BlockPool, Name: "etl", For: "2h"}, "me")
		require.NoError(t, err)
		synctest.Wait()

		proxy, bob := auth.Identity{Authenticated: "bi/host", User: "bob"}, auth.Identity{Authenticated: "bob", User: "bob"}
		assert.ErrorContains(t, there.Check(proxy, "adhoc"), "runaway")
		assert.ErrorContains(t, there.Check(bob, "etl"), `pool "etl"`)
		assert.NoError(t, there.Check(bob, "adhoc"))

		time.Sleep(31 * time.Minute)
		assert.NoError(t, there.Check(proxy, "adhoc"))
		assert.Len(t, there.InForce(), 1)
		require.NoError(t, there.Lift(ctx, api.BlockPool, "etl"))
		assert.NoError(t, there.Check(bob, "etl"))
		assert.True(t, api.HasCode(here.Lift(ctx, api.BlockPool, "etl"), api.CodeNotFound))
	})
}
