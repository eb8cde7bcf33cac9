package config

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// BenchmarkWrite times one durable update among many resources, half of them pools.
func BenchmarkWrite(b *testing.B) {
	for _, n := range []int{10, 1000, MaxResources} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			s := newSite(b)
			r := s.node(pool, everyone)
			var ops []store.Op
			for i := range n/2 - 1 {
				name := fmt.Sprint("team-", i)
				for _, resource := range []api.Resource{
					api.EnginePool{Name: name, SparkConf: map[string]string{"spark.sql.session.timeZone": "UTC"}},
					api.SharePolicy{Name: name, Pool: name, Match: &api.Match{Groups: []string{name}}},
				} {
					it, err := newItem(resource, "")
					require.NoError(b, err)
					value, err := r.encode(it)
					require.NoError(b, err)
					ops = append(ops, store.Op{Key: keyOf(it.ref), Value: value})
				}
			}
			_, err := s.store.Commit(b.Context(), ops...)
			require.NoError(b, err)
			r = s.node()
			for i := 1; b.Loop(); i++ {
				_, err := r.Update(b.Context(), api.EnginePool{Name: "p", MaxEngines: &i}, Write{})
				require.NoError(b, err)
			}
		})
	}
}
