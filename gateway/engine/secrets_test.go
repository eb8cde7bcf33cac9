package engine_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/enginelog"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestALaunchThatQuotesASecretDoesNotPassItOn(t *testing.T) {
	pool := api.EnginePool{
		SecretSparkConf: map[string]string{"spark.a": "marker", "spark.b": "marker-0451", "spark.c": ""}, SecretSparkConfVersion: new(1),
		LaunchTimeout: "30s",
	}
	for _, phase := range []engine.Phase{engine.Running, engine.Ended} {
		inWorld(t, config(pool, api.SharePolicy{}), func(w world) {
			w.Fate = func(spec engine.Spec) *engine.Status {
				return &engine.Status{Phase: phase, Detail: "spark.b should be long, but was " + spec.Conf["spark.b"] + "."}
			}
			_, log, err := w.connect("alice")
			require.ErrorContains(w, err, "spark.b should be long, but was (secret).")
			assert.NotContains(w, log, "marker")
			assert.NotContains(w, fmt.Sprint(w.m.Engines(), w.m.StoppedEngines()), "marker")
		})
	}
}

func secretPool(secret string, version int) api.Config {
	return config(api.EnginePool{SecretSparkConf: map[string]string{"spark.a": secret}, SecretSparkConfVersion: &version}, api.SharePolicy{})
}

func TestASubmissionThatQuotesASecretDoesNotPassItOn(t *testing.T) {
	inWorld(t, secretPool("marker", 1), func(w world) {
		w.m.Close()
		w.Logs = enginelog.In(t.TempDir())
		w.m = w.Manager()
		var ids []string
		w.Refuse = func(spec engine.Spec) error {
			ids = append(ids, spec.ID)
			return engine.Final(errors.Join(errors.New("bad option marker"), w.Logs.Replace(spec.ID, "Error: marker\nmore")))
		}
		_, _, err := w.connect("alice")
		require.ErrorContains(w, err, "bad option (secret)")
		require.Len(w, ids, 1, "the error is still final")
		log, err := w.Logs.Tail(ids[0], 10)
		require.NoError(w, err)
		assert.Equal(w, "Error: (secret)\nmore", log.Text)
	})
}

func TestAStopReasonHidesASecretThatOnlyTheEngineStillHas(t *testing.T) {
	inWorld(t, secretPool("{\n  \"key\": \"marker\"\n}", 1), func(w world) {
		id := w.visit("alice")
		w.m.Close()
		w.Apply(secretPool("rotated", 2))
		w.m = w.Manager()
		w.Engine(id).Crash(`cannot parse "key": "marker" {`)
		time.Sleep(10 * time.Second)
		assert.Equal(w, "cannot parse (secret) {", w.stopReason(id))
	})
}
