package engine_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine/enginetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/enginelog"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestTheLogOfAnEngineOnAClusterOutlivesItsCrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := enginetest.New(t, config(api.EnginePool{}, api.SharePolicy{}))
		c.Logs = enginelog.In(t.TempDir())
		w := world{t, c, c.Manager()}
		_, _, err := w.connect("alice")
		require.NoError(t, err)
		id := w.Launched()[0].ID
		copied := func() string {
			log, err := c.Logs.Tail(id, 10)
			require.NoError(t, err)
			return log.Text
		}
		w.Engine(id).Print("one\n")
		assert.Contains(t, w.m.RefreshLog(t.Context(), id), `Cluster "local"`)
		assert.Equal(t, "one\n", copied())

		w.m.Close()
		w.m = c.Manager()
		w.Engine(id).Print("two\n")
		time.Sleep(10 * time.Second)
		w.Engine(id).Print("three\n")
		time.Sleep(10 * time.Second)
		w.Engine(id).Crash("out of memory")
		time.Sleep(time.Minute)
		assert.Equal(t, "one\ntwo\nthree\n", copied(), "each line once, though the gateway restarted")
	})
}
