package provider

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// outlook is the gateway's configuration as it will be after the changes planned so far. Terraform
// plans resources one by one, and this is how the second of two new rules sees the first.
type outlook struct {
	unreachable atomic.Bool

	mu        sync.Mutex
	listed    map[api.Kind]bool
	resources map[api.Ref]api.Resource // nil: removed, or not known yet
}

func (o *outlook) expect(ref api.Ref, r api.Resource) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.resources == nil {
		o.resources, o.listed = map[api.Ref]api.Resource{}, map[api.Kind]bool{}
	}
	o.resources[ref] = r
}

// all returns the resources of some kinds, asking the gateway once. It follows a call of expect.
func (o *outlook) all(ctx context.Context, client *api.Client, kinds ...api.Kind) ([]api.Resource, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, kind := range kinds {
		if o.listed[kind] {
			continue
		}
		stored, err := client.In(api.CollectionOf(kind)).List(ctx, "")
		if err != nil {
			return nil, err
		}
		for _, r := range stored {
			if _, planned := o.resources[r.Ref()]; !planned {
				o.resources[r.Ref()] = r
			}
		}
		o.listed[kind] = true
	}
	var all []api.Resource
	for ref, r := range o.resources {
		if slices.Contains(kinds, ref.Kind) && r != nil {
			all = append(all, r)
		}
	}
	return all, nil
}

// planBesideOthers warns of what a change means among the other resources.
func (m *managed) planBesideOthers(ctx context.Context, d draft, state tftypes.Value, diags *diag.Diagnostics) error {
	o, client := &m.gateway.outlook, m.gateway.Client
	var expected api.Resource
	if d.knows("match") && d.knows("priority") && d.knows("settings") {
		expected = d.Resource
	}
	o.expect(d.Ref(), expected)
	peers, err := o.all(ctx, client, m.collection.Kind)
	if err != nil {
		return err
	}
	var warnings api.Problems
	if expected != nil {
		warnings = abridged(api.Conflicts(expected, peers))
	}
	planned, prior := members(d.value), members(state)
	changes := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return !planned[name].Equal(prior[name]) })
	}
	switch r := d.Resource.(type) {
	case api.EnginePool:
		var source string
		if slices.ContainsFunc(m.collection.Secrets, func(f api.Field) bool { return rotates(f, d.value, state) }) {
			source = "secret_spark_conf"
		} else if len(r.Attached()) > 0 && changes("catalogs", "kafka_clusters") {
			attachable, err := o.all(ctx, client, api.KindCatalog, api.KindKafkaCluster)
			if err != nil {
				return err
			}
			source = r.AttachesSecrets(attachable)
		}
		if source != "" {
			policies, err := o.all(ctx, client, api.KindSharePolicy)
			if err != nil {
				return err
			}
			warnings = append(warnings, r.SecretReaders(source, policies))
		}
	case api.SharePolicy:
		if changes("pool", "fallback_pool", "match") {
			resources, err := o.all(ctx, client, api.KindEnginePool, api.KindCatalog, api.KindKafkaCluster)
			if err != nil {
				return err
			}
			warnings = append(warnings, r.SecretsReached(resources)...)
		}
	}
	report(diags, d.value, warnings)
	return nil
}

// abridged joins the conflicts of one rule into one warning, since a catch-all can shadow hundreds.
func abridged(conflicts api.Problems) api.Problems {
	const shown = 5
	if len(conflicts) == 0 {
		return nil
	}
	slices.SortFunc(conflicts, func(a, b api.Problem) int { return cmp.Compare(a.Message, b.Message) })
	joined := conflicts[0]
	for _, p := range conflicts[1:min(shown, len(conflicts))] {
		joined.Message += "\n\n" + p.Message
	}
	if len(conflicts) > shown {
		joined.Message += fmt.Sprintf("\n\nand %d more", len(conflicts)-shown)
	}
	return api.Problems{joined}
}
