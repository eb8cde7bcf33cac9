// Package clients runs real HiveServer2 clients against the gateway, and compares the gateway's
// answers with those of Spark Thrift Server. Its tests share one gateway and one engine.
package clients

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const config = `
listeners:
  - address: 127.0.0.1:0
  - address: 127.0.0.1:0
    allow_nosasl: true
  - address: 127.0.0.1:0
    transport: http
`

var (
	transports = []hs2client.Transport{hs2client.Binary, hs2client.NoSASL, hs2client.HTTP}

	gateway   *stack.Gateway
	addresses = map[hs2client.Transport]string{}
	catalog   map[string]string // Spark settings that reach the gateway's tables
	peer      *stack.ThriftServer
)

func TestMain(m *testing.M) {
	code, err := 1, setUp(context.Background())
	if err == nil {
		code = m.Run()
	}
	if peer != nil {
		peer.Close()
	}
	if gateway != nil {
		if code != 0 {
			fmt.Println(gateway.Log())
		}
		err = errors.Join(err, gateway.Close())
	}
	if err != nil {
		fmt.Println(err)
		code = 1
	}
	os.Exit(code)
}

func setUp(ctx context.Context) (err error) {
	if gateway, err = stack.Launch(ctx, stack.Options{Config: config}); err != nil {
		return err
	}
	about, err := gateway.API.Gateway(ctx)
	if err != nil {
		return err
	}
	for i, transport := range transports {
		u, err := url.Parse(strings.TrimPrefix(about.JDBCURLs[i], "jdbc:"))
		if err != nil {
			return err
		}
		addresses[transport] = u.Host
	}
	err = gateway.Apply(ctx,
		api.EnginePool{Name: "shared", DriverMemory: "2g", SparkConf: map[string]string{
			"spark.sql.catalog.store":     "org.apache.spark.sql.execution.datasources.v2.jdbc.JDBCTableCatalog",
			"spark.sql.catalog.store.url": "jdbc:derby:memory:store;create=true",
			"spark.sql.timeType.enabled":  "true",
		}},
		api.SharePolicy{Name: "everyone", Pool: "shared", ShareLevel: "SERVER"},
		api.ConfigAllowlist{Name: "tuning", Settings: map[string]api.SettingRule{
			"spark.sql.session.timeZone": {}, "spark.sql.shuffle.partitions": {}, "spark.sql.binaryOutputStyle": {},
		}})
	if err != nil {
		return err
	}
	s, err := gateway.Open(ctx, "alice", nil)
	if err != nil {
		return err
	}
	script, err := os.ReadFile(filepath.Join("testdata", "shop.sql"))
	for sql := range strings.SplitSeq(strings.TrimSuffix(string(script), ";\n"), ";\n") {
		if err == nil {
			_, err = s.Query(ctx, sql)
		}
	}
	if err == nil {
		catalog, err = stack.SharedCatalog(ctx, s)
	}
	return errors.Join(err, s.Close(ctx))
}

var launchPeer = sync.OnceValue(func() (err error) {
	conf := map[string]string{"spark.sql.timeType.enabled": "true"}
	maps.Copy(conf, catalog)
	peer, err = stack.LaunchThriftServer(context.Background(), gateway.Dir, conf)
	return err
})

// thriftServer returns the address of a Spark Thrift Server that has the gateway's tables.
func thriftServer(t *testing.T) string {
	require.NoError(t, launchPeer())
	return peer.Address
}

// connect opens a session on the gateway.
func connect(t *testing.T, o hs2client.Options) *hs2client.Session {
	t.Helper()
	return open(t, addresses[o.Transport], o)
}

func open(t *testing.T, address string, o hs2client.Options) *hs2client.Session {
	t.Helper()
	o.User = cmp.Or(o.User, "alice")
	s, err := hs2client.Open(t.Context(), address, o)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close(context.WithoutCancel(t.Context())) }) // The test may have closed it.
	return s
}

var query = stack.Query
