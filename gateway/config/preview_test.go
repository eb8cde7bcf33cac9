package config

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestACatalogsChangeRelaunchesThePoolsThatAttachIt(t *testing.T) {
	cat := api.Catalog{Name: "c", Type: "in_memory"}
	attaching := api.EnginePool{Name: "attaching", Catalogs: []string{"c"}}
	r := newSite(t).node(cat, attaching, api.EnginePool{Name: "other"})
	relaunches := func(resource api.Resource) map[string]string {
		p, err := r.Preview(t.Context(), resource, nil)
		require.NoError(t, err)
		return p.Relaunches
	}
	attaching.MaxEngines = new(3)
	assert.Empty(t, relaunches(attaching))
	assert.Empty(t, relaunches(cat))
	assert.Contains(t, relaunches(api.EnginePool{Name: "other", Catalogs: []string{"planned"}}), "other")

	cat.Warehouse = "hdfs:///elsewhere"
	foreseen := relaunches(cat)
	_, err := r.Update(t.Context(), cat, Write{})
	require.NoError(t, err)
	changed, _ := r.Snapshot().Pool("attaching")
	assert.Equal(t, map[string]string{"attaching": changed.Revision}, foreseen)

	requireCode(t, r.Delete(t.Context(), cat.Ref(), Write{}), api.CodeInUse, `in use by engine pool "attaching"`)
}

func TestJarsAreCheckedWhicheverWriteBringsThemToAPool(t *testing.T) {
	s := newSite(t)
	s.host.Clusters["local"] = api.Cluster{Type: api.ClusterLocal, Paths: []string{"/opt"}}
	s.host.CheckJars = func(runtime string, jars []string) error { return errors.New(jars[0] + " misfits " + runtime) }
	r := s.node(api.Catalog{Name: "loose", Type: "delta", Jars: []string{"/opt/a.jar"}},
		api.Catalog{Name: "c", Type: "delta"}, api.EnginePool{Name: "p", Catalogs: []string{"c"}})

	_, err := r.Update(t.Context(), api.Catalog{Name: "c", Type: "delta", Jars: []string{"/opt/b.jar"}}, Write{})
	requireCode(t, err, api.CodeInvalid, `engine pool "p": /opt/b.jar misfits default`)
	_, err = r.Create(t.Context(), api.EnginePool{Name: "q", Runtime: "next", Catalogs: []string{"loose"}}, Write{})
	requireCode(t, err, api.CodeInvalid, "/opt/a.jar misfits next")
}
