package provider

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// waitDocs describes wait_for_ready for the kinds that have it.
var waitDocs = map[api.Kind]string{
	api.KindEnginePool: "Whether a create or an update waits until an engine with these settings has started and has reached each catalog, and fails with the engine's own error if none can.",
	api.KindCatalog:    "Whether an update waits until each pool that attaches the catalog has an engine that reaches it, and fails with the hop that does not work. A new catalog is proven by its pool's `wait_for_ready`.",
}

// awaitReady proves a resource that asks for it, and reports whether all is well.
func (m *managed) awaitReady(ctx context.Context, plan tftypes.Value, diags *diag.Diagnostics) bool {
	if !members(plan)[waitAttribute].Equal(tftypes.NewValue(tftypes.Bool, true)) {
		return true
	}
	ref := m.ref(plan)
	err := m.prove(ctx, ref)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = errors.New("no engine was ready before the timeout; allow longer in the timeouts block, and see /v1/engines for how far the launch got")
	}
	if err != nil && ref.Kind == api.KindCatalog {
		err = fmt.Errorf("%w\n\nIf a secret is wrong, raise its _version again when you correct it", err)
	}
	if err != nil {
		diags.AddAttributeError(path.Root(waitAttribute), "The "+ref.String()+" is stored but not ready", err.Error())
	}
	return err == nil
}

// prove takes the pools one at a time and stops at the first that fails, since each costs an engine.
func (m *managed) prove(ctx context.Context, ref api.Ref) error {
	if ref.Kind == api.KindEnginePool {
		return m.gateway.Prove(ctx, ref.Name)
	}
	pools, err := api.For[api.EnginePool](m.gateway.Client).List(ctx, "")
	for _, pool := range pools {
		if err == nil && slices.Contains(pool.Attached(), ref) {
			err = m.gateway.Prove(ctx, pool.Name)
		}
	}
	return err
}
