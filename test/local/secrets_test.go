package local

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func TestAnEnginesLogHasNoSecret(t *testing.T) {
	g := stack.Start(t, stack.Options{})
	// fail runs a statement in a pool whose one secret Spark will quote.
	fail := func(name, key, secret, sql string) {
		require.NoError(t, g.Apply(t.Context(),
			api.EnginePool{
				Name: name, LaunchRetries: new(0), SparkConf: map[string]string{"spark.sql.catalogImplementation": "in-memory"},
				SecretSparkConf: map[string]string{key: secret}, SecretSparkConfVersion: new(1),
			},
			api.SharePolicy{Name: name, Pool: name, Match: forUsers(name)}))
		s, err := g.Open(t.Context(), name, nil)
		if err == nil {
			_, err = s.Query(t.Context(), sql)
		}
		require.ErrorContains(t, err, "(secret)")
		assert.NotContains(t, err.Error(), "marker-0451")
	}
	fail("submitting", "spark.driver.extraJavaOptions", "-Xmx1g -Dkey=marker-0451", "SELECT 1")
	fail("starting", "spark.driver.port", "marker-0451", "SELECT 1")
	fail("running", "spark.vendor.licence", "marker-0451", "SELECT raise_error(concat('marker-', id, '451')) FROM range(1)")

	logs, _ := filepath.Glob(filepath.Join(g.DataDir, "logs", "engines", "*.log"))
	require.Len(t, logs, 3)
	for _, path := range logs {
		log, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Contains(t, string(log), "(secret)")
		assert.NotContains(t, string(log), "marker-0451")
	}
	assert.NotContains(t, fmt.Sprint(stack.Query(t, g.Session(t, "running", nil), "SET")), "marker-0451")
	assert.NotContains(t, g.Log(), "marker-0451")
}
