package session_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session/sessiontest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// mute stores one commit and reports that it failed.
type mute struct {
	store.Store
	spent atomic.Bool
}

func (m *mute) Commit(ctx context.Context, ops ...store.Op) (int64, error) {
	version, err := m.Store.Commit(ctx, ops...)
	if !m.spent.Swap(true) {
		return 0, store.ErrUnavailable
	}
	return version, err
}

func TestASlotWhoseAnswerWasLostIsNotHeldForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := sessiontest.Everyone()
		cfg.SharePolicies[0].Limits = &api.Limits{MaxSessionsPerUser: new(1)}
		cluster := enginetest.New(t, cfg)
		m := sessiontest.Manager(t, cluster, "a")
		m.Shared = &mute{Store: cluster.Store}
		for range 2 {
			s, err := m.Open(t.Context(), auth.Principal{Name: "alice"}, nil, "")
			require.NoError(t, err)
			s.Close()
			time.Sleep(time.Minute)
		}
	})
}

func TestASessionIsCountedAgainAfterItsNodesLeaseEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := sessiontest.Everyone()
		cfg.SharePolicies[0].Limits = &api.Limits{MaxSessionsPerUser: new(1)}
		cluster, alice := enginetest.New(t, cfg), auth.Principal{Name: "alice"}
		a, b := sessiontest.Manager(t, cluster, "a"), sessiontest.Manager(t, cluster, "b")
		s, err := a.Open(t.Context(), alice, nil, "")
		require.NoError(t, err)
		time.Sleep(time.Minute)
		require.NoError(t, a.Engines.StoreLease().Release(t.Context()))
		time.Sleep(time.Minute)

		_, err = b.Open(t.Context(), alice, nil, "")
		require.ErrorContains(t, err, "max_sessions_per_user")
		s.Close()
		_, err = b.Open(t.Context(), alice, nil, "")
		require.NoError(t, err)
	})
}
