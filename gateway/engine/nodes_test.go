package engine_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session/sessiontest"
)

// launching has alice wait on the second node, which does not lead, for a pool's only engine.
func launching(t *testing.T, test func(t *testing.T, leader, launcher *session.Manager)) {
	synctest.Test(t, func(t *testing.T) {
		cfg := sessiontest.Everyone()
		cfg.EnginePools[0].MaxEngines = new(1)
		cluster := enginetest.New(t, cfg)
		cluster.StartTime = time.Minute
		leader, launcher := sessiontest.Manager(t, cluster, "a"), sessiontest.Manager(t, cluster, "b")
		s, err := launcher.Open(t.Context(), auth.Principal{Name: "alice"}, nil, "")
		require.NoError(t, err)
		time.Sleep(10 * time.Second)
		test(t, leader, launcher)
		require.NoError(t, s.Launch().Wait(t.Context()).Err)
		assert.Len(t, cluster.Launched(), 1)
	})
}

func TestAnotherNodesLaunchIsNotTakenForIdle(t *testing.T) {
	launching(t, func(t *testing.T, leader, _ *session.Manager) {
		_, err := leader.Open(t.Context(), auth.Principal{Name: "bob"}, nil, "")
		require.ErrorContains(t, err, "all in use")
	})
}

func TestADrainingNodeCanAwaitItsLaunches(t *testing.T) {
	launching(t, func(t *testing.T, leader, launcher *session.Manager) {
		leader.Engines.AwaitLaunches(t.Context())
		assert.Equal(t, "starting", leader.Engines.Engines()[0].State, "it launches nothing itself")
		launcher.Engines.AwaitLaunches(t.Context())
		assert.Contains(t, []string{"idle", "active"}, launcher.Engines.Engines()[0].State)
	})
}
