package engine_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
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
