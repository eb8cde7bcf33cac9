package local

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// A restarted gateway is a new node, so this is the engine's side of a takeover between nodes.
func TestRestartsKeepAnHTTPSession(t *testing.T) {
	g := startOwnEngines(t, stack.Options{Config: `
listeners: [{address: "127.0.0.1:0", transport: http}]
peers: {listen: "127.0.0.1:0"}
`}, api.EnginePool{Name: "pool", SparkConf: map[string]string{"spark.sql.catalogImplementation": "in-memory"}})
	require.NoError(t, g.Apply(t.Context(), api.ConfigAllowlist{
		Name: "all", AllowCode: new(true), Settings: map[string]api.SettingRule{"spark.sql.shuffle.partitions": {}},
	}))
	open := func() *hs2client.Session {
		s, err := hs2client.Open(t.Context(), g.SQL, hs2client.Options{User: "alice", Transport: hs2client.HTTP})
		require.NoError(t, err)
		return s
	}
	s := open()
	for _, sql := range []string{
		"CREATE DATABASE shop", "USE shop", "CREATE TABLE sales (n BIGINT) USING parquet",
		"CREATE TEMPORARY VIEW three AS SELECT id FROM range(3)", "SET spark.sql.shuffle.partitions = 7", "SET day = monday",
	} {
		stack.Query(t, s, sql)
	}
	unread, halfRead := start(t, s, "SELECT id FROM range(2000000)"), start(t, s, "SELECT id FROM range(2000000)")
	require.NoError(t, unread.Wait(t.Context()))
	new(sequence).begin(t, halfRead)
	insert := start(t, s, "INSERT INTO sales SELECT id FROM range(0, 1, 1, 1) WHERE java_method('java.lang.Thread', 'sleep', 5000L) IS NOT NULL")
	_, err := insert.Status(t.Context()) // the long poll lets it start
	require.NoError(t, err)

	g.Kill()
	require.NoError(t, g.Restart(t.Context()))
	s.Conn = open().Conn
	unread.Conn, halfRead.Conn, insert.Conn = s.Conn, s.Conn, s.Conn

	require.NoError(t, insert.Wait(t.Context()))
	var seq sequence
	require.NoError(t, unread.Each(t.Context(), seq.visit))
	assert.Equal(t, sequence{next: 2000000}, seq)
	_, err = halfRead.Next(t.Context())
	require.ErrorContains(t, err, "how many of its rows were received is unknown")
	assert.Equal(t, [][]any{{"shop", "monday", int64(3), int64(1)}},
		stack.Query(t, s, "SELECT current_database(), '${day}', (SELECT count(*) FROM three), (SELECT count(*) FROM sales)"))
	assert.Equal(t, "7", stack.Query(t, s, "SET spark.sql.shuffle.partitions")[0][1])
}
