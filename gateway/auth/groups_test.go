package auth

import (
	"context"
	"errors"
	"os/user"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type slowDirectory struct {
	lookups atomic.Int64
	down    atomic.Bool
}

func (d *slowDirectory) Groups(context.Context, string) ([]string, error) {
	d.lookups.Add(1)
	time.Sleep(time.Second)
	if d.down.Load() {
		return nil, errors.New("directory is down")
	}
	return []string{"analysts"}, nil
}

func TestGroupsAreNeverServedPastTheCachesLife(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &slowDirectory{}
		cache := cacheGroups(source, time.Minute)
		member := func() error {
			id, err := Identify(t.Context(), cache, Principal{Name: "alice"}, "")
			assert.Equal(t, err == nil, len(id.Groups) == 1)
			return err
		}
		require.NoError(t, member())
		source.down.Store(true)
		time.Sleep(58 * time.Second)
		require.NoError(t, member())
		time.Sleep(time.Second)
		require.ErrorContains(t, member(), "directory is down")
		require.Error(t, member())
		assert.EqualValues(t, 2, source.lookups.Load())

		source.down.Store(false)
		time.Sleep(errorLife)
		assert.NoError(t, member())
	})
}

func TestConcurrentMissesShareALookupThatOutlivesItsCaller(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &slowDirectory{}
		cache := cacheGroups(source, time.Minute)
		impatient, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := cache.Groups(impatient, "alice")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		var callers sync.WaitGroup
		for range 20 {
			callers.Go(func() {
				groups, _ := cache.Groups(t.Context(), "alice")
				assert.Equal(t, []string{"analysts"}, groups)
			})
		}
		callers.Wait()
		assert.EqualValues(t, 1, source.lookups.Load())
	})
}

func TestGroupCacheIsBounded(t *testing.T) {
	cache := cacheGroups(StaticGroups(nil), time.Minute)
	for i := range groupCacheSize + 10 {
		_, err := cache.Groups(t.Context(), strconv.Itoa(i))
		require.NoError(t, err)
	}
	assert.Equal(t, groupCacheSize, cache.answers.Len())
}

func TestGroupSources(t *testing.T) {
	a, _ := newAuthenticator(t, Settings{})
	groupsOf := func(s GroupSettings, name string) []string {
		dir, err := NewDirectory(s, a)
		require.NoError(t, err)
		groups, err := dir.Groups(t.Context(), name)
		require.NoError(t, err)
		return groups
	}
	static := map[string][]string{"etl": {"alice", "alice"}, "analysts": {"bob", "alice"}}
	assert.Equal(t, []string{"analysts", "etl"}, groupsOf(GroupSettings{Static: static}, "alice"))

	root, err := user.LookupGroupId("0")
	require.NoError(t, err)
	assert.Contains(t, groupsOf(GroupSettings{}, "root"), root.Name)
	assert.Empty(t, groupsOf(GroupSettings{Source: "OS"}, "no such user"))

	for want, s := range map[string]GroupSettings{
		"needs authentication.ldap": {Source: "ldap"}, "remove one": {Source: "os", Static: static}, "not one of": {Source: "nis"},
	} {
		_, err := NewDirectory(s, a)
		assert.ErrorContains(t, err, want)
	}
}

func BenchmarkGroupCacheHit(b *testing.B) {
	cache := cacheGroups(StaticGroups(nil), time.Hour)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := cache.Groups(b.Context(), "alice"); err != nil {
			b.Fatal(err)
		}
	}
}
