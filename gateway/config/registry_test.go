package config

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/bolt"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// site is the store and the keyring that the nodes of one gateway share.
type site struct {
	t     testing.TB
	path  string
	store store.Store
	keys  *keyring.Keyring
	host  api.Host
}

func newSite(t testing.TB) *site {
	s := &site{t: t, path: filepath.Join(t.TempDir(), "store.db"), host: api.Host{
		Clusters: map[string]api.Cluster{"local": {Type: api.ClusterLocal}},
		Runtimes: map[string]string{"default": "4.1.2", "next": "4.2.0"},
	}}
	var err error
	s.store, err = bolt.Open(s.path)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.store.Close()) })
	s.newKeyring()
	return s
}

func (s *site) newKeyring() {
	var err error
	s.keys, err = keyring.Open(filepath.Join(s.t.TempDir(), "keyring"))
	require.NoError(s.t, err)
}

func (s *site) open() (*Registry, error) {
	return Open(s.t.Context(), s.store, s.host, s.keys, slog.New(slog.DiscardHandler))
}

func (s *site) node(resources ...api.Resource) *Registry {
	r, err := s.open()
	require.NoError(s.t, err)
	for _, resource := range resources {
		_, err := r.Create(s.t.Context(), resource, Write{})
		require.NoError(s.t, err)
	}
	return r
}

func requireCode(t *testing.T, err error, code api.Code, text string) {
	t.Helper()
	require.ErrorContains(t, err, text)
	require.True(t, api.HasCode(err, code), "%#v", err)
}

var (
	pool     = api.EnginePool{Name: "p"}
	everyone = api.SharePolicy{Name: "everyone", Pool: "p"}
)

func launchOf(t *testing.T, r *Registry) policy.Launch {
	t.Helper()
	placement, err := r.Snapshot().Decide(auth.Identity{User: "alice", Authenticated: "alice"}, policy.Request{})
	require.NoError(t, err)
	return placement.Engine.Launch
}

func TestETagsBelongToOneObject(t *testing.T) {
	ctx, r := t.Context(), newSite(t).node()
	first, err := r.Create(ctx, pool, Write{})
	require.NoError(t, err)
	_, err = r.Create(ctx, api.EnginePool{Name: "p", DriverMemory: "9g"}, Write{})
	requireCode(t, err, api.CodeExists, `engine pool "p" already exists`)
	_, err = r.Create(ctx, everyone, Write{})
	require.NoError(t, err)

	same, err := r.Update(ctx, pool, Write{IfMatch: first.ETag()})
	require.NoError(t, err)
	require.Equal(t, first, same, "a write that changes nothing keeps the ETag")

	second, err := r.Update(ctx, api.EnginePool{Name: "p", DriverMemory: "4096m"}, Write{IfMatch: `"0", ` + first.ETag()})
	require.NoError(t, err)
	require.Equal(t, "4096m", second.Resource.(api.EnginePool).DriverMemory)
	_, err = r.Update(ctx, pool, Write{IfMatch: first.ETag()})
	requireCode(t, err, api.CodeStale, "has changed since it was read")
	requireCode(t, r.Delete(ctx, pool.Ref(), Write{IfMatch: first.ETag()}), api.CodeStale, "has changed")
	_, err = r.Update(ctx, api.EnginePool{Name: "absent"}, Write{})
	requireCode(t, err, api.CodeNotFound, "does not exist")
}

func TestARepeatedWriteChangesNothing(t *testing.T) {
	ctx, s := t.Context(), newSite(t)
	first, err := s.node().Create(ctx, pool, Write{Request: "r1"})
	require.NoError(t, err)
	again, err := s.node().Create(ctx, pool, Write{Request: "r1"})
	require.NoError(t, err)
	require.Equal(t, first, again)
	_, err = s.node().Create(ctx, pool, Write{Request: "r2"})
	requireCode(t, err, api.CodeExists, "already exists")
}

func TestReferencesHold(t *testing.T) {
	ctx := t.Context()
	r := newSite(t).node(pool, everyone, api.QueueMapping{Name: "q", Queue: "a", Match: &api.Match{Pools: []string{"p"}}})
	_, err := r.Create(ctx, api.SharePolicy{Name: "s", Pool: "typo"}, Write{})
	requireCode(t, err, api.CodeInvalid, `pool: engine pool "typo" does not exist`)
	requireCode(t, r.Delete(ctx, pool.Ref(), Write{}), api.CodeInUse, `share policy "everyone" (pool), queue mapping "q" (match.pools[0])`)
}

func TestAResourceThatTheHostNoLongerFitsBlocksNoOther(t *testing.T) {
	ctx, s := t.Context(), newSite(t)
	old := api.EnginePool{Name: "old", Runtime: "next"}
	s.node(old)
	delete(s.host.Runtimes, "next")
	r := s.node(pool, everyone)
	_, err := r.Update(ctx, old, Write{})
	requireCode(t, err, api.CodeInvalid, `declares no runtime "next"`)
	require.NoError(t, r.Delete(ctx, old.Ref(), Write{}))
}

func TestTwoNodesNeverLeaveADanglingReference(t *testing.T) {
	ctx, s := t.Context(), newSite(t)
	a, b := s.node(), s.node()
	for i := range 20 {
		p := api.EnginePool{Name: fmt.Sprint("p", i)}
		_, err := a.Create(ctx, p, Write{})
		require.NoError(t, err)
		var deleted, referred error
		var wg sync.WaitGroup
		wg.Go(func() { deleted = a.Delete(ctx, p.Ref(), Write{}) })
		wg.Go(func() { _, referred = b.Create(ctx, api.SharePolicy{Name: p.Name, Pool: p.Name}, Write{}) })
		wg.Wait()
		require.NotEqual(t, deleted == nil, referred == nil, "exactly one wins: %v, %v", deleted, referred)
	}
	changes, err := a.History().Read(ctx, 0, 100, func(api.Change) bool { return true })
	require.NoError(t, err)
	require.Len(t, changes, 40)
}

type flakyStore struct {
	store.Store
	down atomic.Bool
}

func (s *flakyStore) List(ctx context.Context, prefix string) ([]store.Entry, error) {
	if s.down.Load() {
		return nil, errors.New("the store is down")
	}
	return s.Store.List(ctx, prefix)
}

func TestANodeFollowsAnothersWritesThroughAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t)
		writer := s.node(pool, everyone)
		flaky := &flakyStore{Store: s.store}
		s.store = flaky
		follower := s.node()
		changed := follower.Changed()
		go follower.Run(t.Context())
		synctest.Wait()

		flaky.down.Store(true)
		_, err := writer.Update(t.Context(), api.EnginePool{Name: "p", DriverMemory: "2g"}, Write{})
		require.NoError(t, err)
		synctest.Wait()
		before := launchOf(t, follower).Fingerprint()
		require.NotEqual(t, launchOf(t, writer).Fingerprint(), before)

		flaky.down.Store(false)
		start := time.Now()
		<-changed
		require.LessOrEqual(t, time.Since(start), time.Second)
		require.Equal(t, launchOf(t, writer).Fingerprint(), launchOf(t, follower).Fingerprint())
	})
}

func TestSecretsAreSealedKeptAndCleared(t *testing.T) {
	const key, marker = "spark.hadoop.fs.s3a.secret.key", "marker-0451"
	ctx, s := t.Context(), newSite(t)
	s.node(api.EnginePool{Name: "p", SecretSparkConf: map[string]string{key: marker}, SecretSparkConfVersion: new(1)}, everyone)
	file, err := os.ReadFile(s.path)
	require.NoError(t, err)
	require.NotContains(t, string(file), marker)

	r := s.node()
	read, err := r.Get(ctx, pool.Ref())
	require.NoError(t, err)
	edited := read.Resource.(api.EnginePool)
	require.Nil(t, edited.SecretSparkConf)
	edited.DriverMemory = "2g"
	_, err = r.Update(ctx, edited, Write{})
	require.NoError(t, err)
	require.Equal(t, marker, launchOf(t, s.node()).Conf[key], "writing back what was read keeps the secret")

	edited.SecretSparkConfVersion = new(2)
	_, err = r.Update(ctx, edited, Write{})
	requireCode(t, err, api.CodeInvalid, "set secret_spark_conf and its version together")
	_, err = r.Update(ctx, api.EnginePool{Name: "p", SecretSparkConf: map[string]string{key: "x"}}, Write{})
	requireCode(t, err, api.CodeInvalid, "secret_spark_conf_version")

	s.newKeyring()
	_, err = s.open()
	require.ErrorContains(t, err, `cannot unseal the secrets of engine pool "p"; restore the keyring`)

	_, err = r.Update(ctx, pool, Write{})
	require.NoError(t, err)
	require.NotContains(t, launchOf(t, s.node()).Conf, key)
}

func TestRecordsFromANewerGatewayAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		`{"format":2,"data":{}}`: "is in format 2",
		`{"format":1,"data":{"kind":"teleporter","resource":{"name":"x"}}}`:                              `is of the kind "teleporter"`,
		`{"format":1,"data":{"kind":"share policy","resource":{"name":"x","match":{"weekdays":["a"]}}}}`: `unknown field "weekdays"`,
	} {
		s := newSite(t)
		s.node(pool)
		_, err := s.store.Commit(t.Context(), store.Op{Key: resourcePrefix + "any/x", Value: []byte(value)})
		require.NoError(t, err)
		_, err = s.open()
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, "run the newer version")
	}
}

func TestTheLimitRefusesOnlyNewResources(t *testing.T) {
	requireCode(t, admit(api.ActionCreate, pool.Ref(), nil, MaxResources, Write{}), api.CodeLimit, "10000 resources")
	require.NoError(t, admit(api.ActionUpdate, pool.Ref(), &item{Object: Object{Resource: pool}}, MaxResources, Write{}))
}
