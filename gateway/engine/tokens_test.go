package engine_test

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestOneNodeReplacesTokensWhenDueAndOutlastsAnOutage(t *testing.T) {
	inWorld(t, config(api.EnginePool{}, api.SharePolicy{}), func(w world) {
		var tries atomic.Int32
		var down atomic.Bool
		w.Issue = func(policy.Launch) ([]byte, error) {
			if tries.Add(1); down.Load() {
				return nil, errors.New("the NameNode is down")
			}
			return []byte("fresh"), nil
		}
		w.Manager()
		_, _, err := w.connect("alice")
		require.NoError(w, err)
		e := w.Engine(w.Launched()[0].ID)
		pass := func(d time.Duration) int32 {
			time.Sleep(d)
			synctest.Wait()
			return tries.Swap(0)
		}
		assert.Zero(w, pass(time.Minute))

		down.Store(true)
		e.AgeTokens()
		assert.InDelta(w, 6, pass(10*time.Minute), 1, "the pause doubles")
		down.Store(false)
		assert.EqualValues(w, 1, pass(time.Hour))
		assert.Equal(w, "fresh", e.Tokens())

		e.AgeTokens()
		assert.EqualValues(w, 1, pass(time.Minute))
	})
}

func TestADeploymentIsItsStore(t *testing.T) {
	ours, theirs := enginetest.New(t, api.Config{}), enginetest.New(t, api.Config{})
	name := func(c *enginetest.Cluster) string {
		id, err := engine.Deployment(t.Context(), c.Store)
		require.NoError(t, err)
		return id
	}
	first := name(ours)
	assert.Equal(t, first, name(ours))
	assert.NotEqual(t, first, name(theirs))
}
