package proof_test

import (
	"context"
	"io"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/proof"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// silentMetastore is an engine in which only a listing of schemas never ends.
type silentMetastore struct{ spark.Agent }

func (silentMetastore) Execute(ctx context.Context, s spark.Statement) (spark.Execution, error) {
	if s.SQL == "SHOW NAMESPACES IN `spark_catalog`" {
		<-ctx.Done()
		return nil, spark.ErrUnreachable
	}
	return nil, io.EOF
}

func TestAHopThatNeverAnswersIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		err := proof.All(t.Context(), silentMetastore{}, spark.Ref{}, []api.Resource{
			api.Catalog{Name: "silent", Type: "delta", Warehouse: "/w"}, api.KafkaCluster{Name: "sound"},
		})
		assert.EqualError(t, err, `catalog "silent" failed at the hop "metastore": the engine cannot list the schemas: there was no answer within 1m30s`)
	})
}
