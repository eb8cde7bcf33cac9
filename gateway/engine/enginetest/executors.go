package enginetest

import (
	"context"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// Executors implements spark.Agent. A fake engine wants none.
func (e *Engine) Executors(ctx context.Context, _ spark.Supply) (spark.Demand, error) {
	return spark.Demand{}, e.call(ctx, func() {})
}
