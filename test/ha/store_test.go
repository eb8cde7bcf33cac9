package ha

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/storetest"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/zookeeper"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

var discard = slog.New(slog.DiscardHandler)

// settings name a new, empty store.
func (e *ensemble) settings() zookeeper.Settings {
	return zookeeper.Settings{Servers: e.addresses(), Chroot: "/tests/" + rand.Text(), PasswordFile: e.path("password")}
}

// open reaches the store through the given servers, if any.
func open(t *testing.T, settings zookeeper.Settings, through ...string) *zookeeper.Store {
	t.Helper()
	if through != nil {
		settings.Servers = through
	}
	s, err := zookeeper.Open(t.Context(), settings, discard)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func put(t *testing.T, s store.Store, key, value string) int64 {
	t.Helper()
	version, err := s.Commit(t.Context(), store.Op{Key: key, Value: []byte(value), Version: store.Any})
	require.NoError(t, err)
	return version
}

func leaseKey(t *testing.T, s store.Store, key string) store.Lease {
	t.Helper()
	l, err := s.Lease(t.Context())
	require.NoError(t, err)
	_, err = s.Commit(t.Context(), store.Op{Key: key, Lease: l})
	require.NoError(t, err)
	return l
}

func ended(l store.Lease) bool {
	select {
	case <-l.Done():
		return true
	default:
		return false
	}
}

func lacks(t *testing.T, s store.Store, key string) bool {
	_, err := s.Get(t.Context(), key)
	return errors.Is(err, store.ErrNotFound)
}

// follow keeps a copy of a prefix that is read again only when a watch signals.
func follow(t *testing.T, s store.Store, prefix string) (shows func(want string)) {
	var copied atomic.Value
	changes := s.Watch(t.Context(), prefix)
	go func() {
		for range changes {
			if entries, err := s.List(t.Context(), prefix); err == nil {
				var pairs []string
				for _, e := range entries {
					pairs = append(pairs, e.Key+"="+string(e.Value))
				}
				copied.Store(strings.Join(pairs, " "))
			}
		}
	}()
	return func(want string) {
		t.Helper()
		eventually(t, "the watcher saw "+strconv.Quote(want), func() bool { return copied.Load() == want })
	}
}

// increment reports a conflict as no error and no change.
func increment(ctx context.Context, s store.Store, key string) (done bool, err error) {
	e, err := s.Get(ctx, key)
	if err == nil {
		n, _ := strconv.Atoi(string(e.Value))
		_, err = s.Commit(ctx, store.Op{Key: key, Value: []byte(strconv.Itoa(n + 1)), Version: e.Version})
	}
	if errors.Is(err, store.ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

func TestStoreContract(t *testing.T) {
	e := zooKeeper(t)
	storetest.Run(t, func(*testing.T) storetest.Opener {
		settings := e.settings()
		return func() (store.Store, error) { return zookeeper.Open(t.Context(), settings, discard) }
	})
}

func TestStoreOverTLS(t *testing.T) {
	e := zooKeeper(t)
	settings := e.settings()
	settings.TLS = &zookeeper.TLSSettings{CAFile: e.tls.ca, CertFile: e.tls.cert, KeyFile: e.tls.key}
	put(t, open(t, settings, e.servers[0].secure), "a/k", "v")
	follow(t, open(t, settings, "localhost:"+portOf(e.servers[1].secure)), "a/")("a/k=v")

	settings.Servers, settings.TLS.CAFile = []string{e.servers[0].secure}, tlstest.NewAuthority(t).CertFile
	_, err := zookeeper.Open(t.Context(), settings, discard)
	require.ErrorContains(t, err, "certificate signed by unknown authority")
}

func TestStoreIsClosedToOthers(t *testing.T) {
	e := zooKeeper(t)
	settings := e.settings()
	put(t, open(t, settings), "a/k", "v")

	visitor := e.visitor(t)
	_, err := visitor.Sync("/")
	require.NoError(t, err)
	for _, node := range []string{"", "/keys", "/keys/a", "/keys/a/k.key"} {
		_, _, err := visitor.Get(settings.Chroot + node)
		require.ErrorIs(t, err, zk.ErrNoAuth, node)
	}
	require.ErrorIs(t, visitor.Delete(settings.Chroot+"/keys/a/k.key", -1), zk.ErrNoAuth)

	wrong := settings
	wrong.PasswordFile = write(t, t.TempDir()+"/password", "another")
	_, err = zookeeper.Open(t.Context(), wrong, discard)
	require.ErrorContains(t, err, "denies access: check that username and password_file")

	settings.Chroot, err = visitor.Create("/open-"+rand.Text(), nil, 0, zk.WorldACL(zk.PermAll))
	require.NoError(t, err)
	_, err = zookeeper.Open(t.Context(), settings, discard)
	require.ErrorContains(t, err, "anyone may change "+settings.Chroot)
}

func TestStoreReadsAnotherServersCommitAtOnce(t *testing.T) {
	e := zooKeeper(t)
	settings := e.settings()
	writer, reader := open(t, settings, e.servers[0].plain), open(t, settings, stack.FreeAddress(t), e.servers[1].plain)
	for i := range 100 {
		version := put(t, writer, "a/b/k", strconv.Itoa(i))
		entries, err := reader.List(t.Context(), "a/")
		require.NoError(t, err)
		require.Equal(t, []store.Entry{{Key: "a/b/k", Value: []byte(strconv.Itoa(i)), Version: version}}, entries)
	}
}

func TestStoreListsOnlyWhatChanged(t *testing.T) {
	const keys = 2000
	e := zooKeeper(t)
	settings, link := e.settings(), e.link(t)
	writer, reader := open(t, settings), open(t, settings, link.addresses...)
	ops := make([]store.Op, keys)
	for i := range ops {
		ops[i].Key = fmt.Sprintf("a/%d/%d", i%4, i)
	}
	_, err := writer.Commit(t.Context(), ops...)
	require.NoError(t, err)
	cost := func(want int) int64 {
		before := link.requests.Load()
		entries, err := reader.List(t.Context(), "a/")
		require.NoError(t, err)
		require.Len(t, entries, want)
		return link.requests.Load() - before
	}
	require.Greater(t, cost(keys), int64(keys))
	assert.LessOrEqual(t, cost(keys), int64(2), "a sync, and perhaps a ping")
	put(t, writer, "a/0/0", "changed")
	put(t, writer, "a/1/new", "")
	assert.LessOrEqual(t, cost(keys+1), int64(5))

	_, err = writer.Commit(t.Context(), store.Op{Key: "big", Value: make([]byte, 1<<20)})
	require.ErrorContains(t, err, "too large for ZooKeeper")
}

func TestStoreFindsOutWhatBecameOfALostAnswer(t *testing.T) {
	e := zooKeeper(t)
	link := e.link(t)
	s := open(t, e.settings(), link.addresses...)
	l, version := leaseKey(t, s, "held"), int64(0)
	for i := range 3 {
		link.loseAnswers.Store(1)
		var err error
		version, err = s.Commit(t.Context(), store.Op{Key: "k", Value: []byte{byte(i)}, Version: version})
		require.NoError(t, err, "a commit that is sent twice conflicts with itself")
		require.LessOrEqual(t, link.loseAnswers.Load(), int64(0))
		got, err := s.Get(t.Context(), "k")
		require.NoError(t, err)
		require.Equal(t, store.Entry{Key: "k", Value: []byte{byte(i)}, Version: version}, got)
	}
	assert.False(t, ended(l))
}

func TestStoreTellsAKeyFromItsSuccessor(t *testing.T) {
	e := zooKeeper(t)
	settings, link := e.settings(), e.link(t)
	s, other := open(t, settings, link.addresses...), open(t, settings)
	version := put(t, s, "a/k", "first")
	link.beforeTransaction.Store(new(func() {
		for _, op := range []store.Op{{Key: "a/k", Version: version, Delete: true}, {Key: "a/k"}} {
			_, err := other.Commit(t.Context(), op)
			assert.NoError(t, err)
		}
	}))
	_, err := s.Commit(t.Context(), store.Op{Key: "a/k", Version: version})
	require.ErrorIs(t, err, store.ErrConflict)
}

func TestStoreLeavesNoEmptyDirectory(t *testing.T) {
	e := zooKeeper(t)
	settings, visitor := e.settings(), e.visitor(t)
	settings.PasswordFile = ""
	settings.Chroot = "/unguarded-" + rand.Text()
	s := open(t, settings)
	shows := follow(t, s, "a/")
	for range 2 {
		l := leaseKey(t, s, "a/b/c/k")
		shows("a/b/c/k=")
		require.NoError(t, l.Release(t.Context()))
		shows("")
		eventually(t, "the directories went", func() bool {
			exists, _, err := visitor.Exists(settings.Chroot + "/keys/a")
			return err == nil && !exists
		})
	}
}

func TestStoreRidesOutALeaderChange(t *testing.T) {
	e := zooKeeper(t)
	settings := e.settings()
	settings.SessionTimeout = units.Duration(30 * time.Second)
	stores := []store.Store{open(t, settings), open(t, settings), open(t, settings)}
	l, shows := leaseKey(t, stores[0], "a/held"), follow(t, stores[1], "a/")
	put(t, stores[0], "n", "0")

	var acknowledged atomic.Int64
	var writers sync.WaitGroup
	writing, stop := context.WithTimeout(t.Context(), patient)
	defer writers.Wait()
	defer stop()
	for _, s := range stores {
		writers.Go(func() {
			for writing.Err() == nil {
				done, err := increment(t.Context(), s, "n")
				if !assert.NoError(t, err) {
					return
				}
				if done {
					acknowledged.Add(1)
				}
			}
		})
	}
	progress := func() {
		goal := acknowledged.Load() + 30
		eventually(t, "writes go on", func() bool { return acknowledged.Load() >= goal || t.Failed() })
	}
	progress()
	e.leader(t).kill()
	progress()
	stop()
	writers.Wait()

	n, err := stores[2].Get(t.Context(), "n")
	require.NoError(t, err)
	assert.Equal(t, strconv.FormatInt(acknowledged.Load(), 10), string(n.Value), "each acknowledged write counts once")
	assert.False(t, ended(l))
	put(t, stores[2], "a/later", "1")
	shows("a/held= a/later=1")
}

func TestStoreAfterItsSessionExpires(t *testing.T) {
	e := zooKeeper(t)
	settings, link := e.settings(), e.link(t)
	s, other := open(t, settings, link.addresses...), open(t, settings)
	l, shows, otherShows := leaseKey(t, s, "a/held"), follow(t, s, "a/"), follow(t, other, "a/")
	shows("a/held=")
	otherShows("a/held=")

	link.expire(t)
	otherShows("")
	put(t, other, "a/b/k", "1")
	eventually(t, "the lease ended", func() bool { return ended(l) })
	shows("a/b/k=1")
	put(t, other, "a/b/k", "2")
	shows("a/b/k=2")

	_, err := s.Commit(t.Context(), store.Op{Key: "a/late", Lease: l})
	require.ErrorIs(t, err, store.ErrLeaseEnded)
	leaseKey(t, s, "a/held")
	otherShows("a/b/k=2 a/held=")
}

func TestStoreWhileCutOff(t *testing.T) {
	e := zooKeeper(t)
	settings, link := e.settings(), e.link(t)
	settings.SessionTimeout = units.Duration(6 * time.Second)
	s, other := open(t, settings, link.addresses...), open(t, settings)
	l, shows := leaseKey(t, s, "a/held"), follow(t, s, "a/")

	link.partitioned.Store(true)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	start := time.Now()
	_, err := s.Commit(ctx, store.Op{Key: "a/lost"})
	require.ErrorIs(t, err, store.ErrUnavailable)
	assert.Less(t, time.Since(start), 2*time.Second, "a call ends with its context")

	_, err = s.List(t.Context(), "a/")
	require.ErrorContains(t, err, "the store is unavailable: no connection to ZooKeeper at "+link.addresses[0])
	start = time.Now()
	_, err = s.Get(t.Context(), "a/held")
	require.ErrorIs(t, err, store.ErrUnavailable)
	assert.Less(t, time.Since(start), time.Second, "once the outage is known, calls do not wait")
	eventually(t, "both sides ended the lease", func() bool { return ended(l) && lacks(t, other, "a/held") })

	put(t, other, "a/k", "1")
	link.partitioned.Store(false)
	shows("a/k=1")
}

func TestStoreFinishesAReleaseThatFailed(t *testing.T) {
	e := zooKeeper(t)
	settings := e.settings()
	s, other := open(t, settings), open(t, settings)
	released, kept := leaseKey(t, s, "released"), leaseKey(t, s, "kept")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.Error(t, released.Release(ctx))
	eventually(t, "the key went", func() bool { return lacks(t, other, "released") })
	assert.False(t, ended(kept) || lacks(t, other, "kept"))
}
