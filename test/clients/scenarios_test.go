package clients

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

const endless = "SELECT sum(hash(id)) FROM range(0, 1e15, 1, 1)"

func onEachTransport(t *testing.T, test func(*testing.T, *hs2client.Session)) {
	for _, transport := range transports {
		t.Run(cmp.Or(string(transport), "binary"), func(t *testing.T) { test(t, connect(t, hs2client.Options{Transport: transport})) })
	}
}

func start(t *testing.T, s *hs2client.Session, sql string) *hs2client.Operation {
	t.Helper()
	op, err := s.Start(t.Context(), sql)
	require.NoError(t, err)
	return op
}

// The client's options leave out the configuration map, as Simba's ODBC driver is said to.
func TestASessionNeedsNoConfiguration(t *testing.T) {
	onEachTransport(t, func(t *testing.T, s *hs2client.Session) {
		assert.Equal(t, [][]any{{"alice", "default"}}, query(t, s, "SELECT current_user(), current_database()"))
		assert.NotEmpty(t, query(t, s, "set -v"))
	})
}

func TestASessionSpansConnectionsAndTransports(t *testing.T) {
	first := connect(t, hs2client.Options{})
	query(t, first, "CREATE TEMPORARY VIEW mine AS SELECT id FROM range(0, 3, 1, 1)")
	op := start(t, first, "SELECT * FROM mine")
	for i, transport := range transports {
		op.Conn = connect(t, hs2client.Options{Transport: transport}).Conn
		batch, err := op.Fetch(t.Context(), tcli.Orientation_NEXT, 1)
		require.NoError(t, err)
		assert.Equal(t, [][]any{{int64(i)}}, batch.Rows())
	}
}

func TestCursorsRewind(t *testing.T) {
	onEachTransport(t, func(t *testing.T, s *hs2client.Session) {
		op := start(t, s, "SELECT id, repeat('x', 200) FROM range(0, 60000, 1, 3)")
		fetch := func(orientation tcli.Orientation, rows int, wantFirst int64) int64 {
			batch, err := op.Fetch(t.Context(), orientation, rows)
			require.NoError(t, err)
			require.Equal(t, wantFirst, batch.Offset)
			if batch.Len() > 0 {
				require.Equal(t, wantFirst, batch.Vectors[0].Value(0))
			}
			return wantFirst + int64(batch.Len())
		}
		for at := int64(0); at < 60000; {
			at = fetch(tcli.Orientation_NEXT, 5000, at)
		}
		fetch(tcli.Orientation_NEXT, 10, 60000)
		fetch(tcli.Orientation_PRIOR, 10, 59990)
		for at := fetch(tcli.Orientation_FIRST, 10, 0); at < 60000; {
			at = fetch(tcli.Orientation_NEXT, 5000, at)
		}
	})
}

func TestOverlaysVariablesAndTimeouts(t *testing.T) {
	s := connect(t, hs2client.Options{Config: map[string]string{"set:hivevar:zone": "Asia/Tokyo", "set:hiveconf:spark.sql.session.timeZone": "UTC"}})
	execute := func(request tcli.ExecuteReq) outcome {
		op, err := s.Execute(t.Context(), request)
		return observe(t, op, err)
	}
	const epoch = "SELECT timestamp_seconds(id), '${zone}' FROM range(1)"
	tokyo := execute(tcli.ExecuteReq{Statement: epoch, ConfOverlay: map[string]string{"spark.sql.session.timeZone": "Asia/Tokyo"}})
	assert.Equal(t, [][]any{{"1970-01-01 09:00:00", "Asia/Tokyo"}}, tokyo.Rows, tokyo.message)
	assert.Equal(t, [][]any{{"1970-01-01 00:00:00", "Asia/Tokyo"}}, query(t, s, epoch))
	assert.Contains(t, execute(tcli.ExecuteReq{Statement: epoch, ConfOverlay: map[string]string{"spark.sql.caseSensitive": "true"}}).message, "spark.sql.caseSensitive")
	assert.NotContains(t, fmt.Sprint(run(t, s, "SELECT '${env:PATH}'").Rows), "/")

	for _, async := range []bool{false, true} {
		began := time.Now()
		assert.NotEmpty(t, execute(tcli.ExecuteReq{Statement: endless, QueryTimeout: 1, RunAsync: async}).message)
		assert.Less(t, time.Since(began), 5*time.Second)
	}
}

func TestARunningStatementHasProgressALogAndAnID(t *testing.T) {
	s := connect(t, hs2client.Options{})
	op := start(t, s, "SELECT sum(hash(id)) FROM range(0, 1e15, 1, 5)")
	require.Eventually(t, func() bool {
		status, err := op.Status(t.Context())
		return err == nil && status.ProgressUpdateResponse.FooterSummary == "TASKS: 0/5"
	}, 30*time.Second, time.Millisecond)
	lines, err := op.Logs(t.Context())
	require.NoError(t, err)
	assert.NotEmpty(t, lines)
	id, err := hs2client.Call(t.Context(), s.Conn, tcli.GetQueryID, &tcli.OperationReq{OperationHandle: op.Handle})
	require.NoError(t, err)
	assert.NotEmpty(t, id.QueryId)

	require.NoError(t, op.Cancel(t.Context()))
	_, err = op.Next(t.Context())
	assert.Error(t, err)
	assert.Equal(t, [][]any{{int64(45)}}, query(t, s, "SELECT sum(id) FROM range(10)"), "the canceled tasks have freed their cores")
}

// dbt sleeps for five seconds after each poll that finds a statement unfinished.
func TestTheFirstPollWaitsForAShortStatement(t *testing.T) {
	s := connect(t, hs2client.Options{Protocol: tcli.Protocol_V6})
	status, err := start(t, s, "SELECT sum(id) FROM range(1e6)").Status(t.Context())
	require.NoError(t, err)
	assert.Equal(t, tcli.OperationState_FINISHED, status.GetOperationState())
}

func TestSchemasCanBeDropped(t *testing.T) {
	s := connect(t, hs2client.Options{})
	for _, sql := range []string{
		"CREATE SCHEMA scratch", "DROP SCHEMA scratch",
		"CREATE SCHEMA scratch", "CREATE TABLE scratch.t (n INT)", "DROP SCHEMA scratch CASCADE",
	} {
		query(t, s, sql)
	}
	assert.Empty(t, query(t, s, "SHOW SCHEMAS LIKE 'scratch'"))
}

func TestHugeRowsAndBatches(t *testing.T) {
	onEachTransport(t, func(t *testing.T, s *hs2client.Session) {
		rows := query(t, s, "SELECT repeat('x', 100000000 + CAST(id AS INT)) FROM range(0, 1, 1, 1)")
		assert.Len(t, rows[0][0], 100_000_000)

		total := 0
		require.NoError(t, start(t, s, "SELECT repeat('x', 40000 + CAST(id AS INT)) FROM range(0, 1000, 1, 1)").Each(t.Context(), func(b *hs2client.Batch) {
			assert.Less(t, b.Len()*40000, 16_000_000)
			total += b.Len()
		}))
		assert.Equal(t, 1000, total)
	})
}

func TestANoSASLClientIsRefusedAtOnceOnASASLPort(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	_, err := hs2client.Open(ctx, addresses[hs2client.Binary], hs2client.Options{User: "alice", Transport: hs2client.NoSASL})
	assert.ErrorContains(t, err, "SASL")
	assert.Eventually(t, func() bool { return strings.Contains(gateway.Log(), "allow_nosasl") }, 5*time.Second, 20*time.Millisecond)
}

// relay forwards connections to a service, and can stall or end them.
type relay struct {
	net.Listener
	stall sync.RWMutex // locked while nothing may pass
	end   context.CancelFunc
}

func newRelay(t *testing.T, target string) *relay {
	ctx, end := context.WithCancel(t.Context())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	r := &relay{Listener: listener, end: end}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	pipe := func(to, from net.Conn) {
		defer to.Close()
		defer context.AfterFunc(ctx, func() { _ = from.Close() })()
		_, _ = io.Copy(to, io.TeeReader(from, r))
	}
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := new(net.Dialer).DialContext(ctx, "tcp", target); assert.NoError(t, err) {
				running.Go(func() { pipe(server, client) })
				running.Go(func() { pipe(client, server) })
			}
		}
	})
	return r
}

func (r *relay) Write(p []byte) (int, error) {
	r.stall.RLock()
	defer r.stall.RUnlock()
	return len(p), nil
}

func TestATroubledMetastore(t *testing.T) {
	const key = "spark.hadoop.hive.metastore.uris"
	metastore := newRelay(t, strings.TrimPrefix(catalog[key], "thrift://"))
	require.NoError(t, gateway.Apply(t.Context(),
		api.EnginePool{Name: "relayed", SparkConf: map[string]string{
			key: "thrift://" + metastore.Addr().String(), "spark.sql.catalogImplementation": "hive",
			"spark.hadoop.hive.metastore.connect.retries": "1", "spark.hadoop.hive.metastore.client.connect.retry.delay": "0s",
		}},
		api.SharePolicy{Name: "relayed", Priority: new(1), Match: &api.Match{Users: []string{"bob"}}, Pool: "relayed"}))
	s := connect(t, hs2client.Options{User: "bob", Protocol: tcli.Protocol_V6})
	list := tables(nil, new("shop"), nil)
	require.NotEmpty(t, list.on(t, s).Rows)

	// The silence outlasts the handshake timeout and every poll. A unit test makes it last an hour.
	t.Run("a synchronous INSERT completes after a long silence", func(t *testing.T) {
		query(t, s, "CREATE TABLE slow (n INT) USING parquet")
		metastore.stall.Lock()
		time.AfterFunc(35*time.Second, metastore.stall.Unlock)
		_, err := s.Execute(t.Context(), tcli.ExecuteReq{Statement: "INSERT INTO slow VALUES (1)"})
		require.NoError(t, err)
		assert.Equal(t, [][]any{{int64(1)}}, query(t, s, "SELECT * FROM slow"))
		query(t, s, "DROP TABLE slow")
	})

	t.Run("listings fail while it is down", func(t *testing.T) {
		metastore.end()
		assert.NotEmpty(t, list.on(t, s).message)
		assert.NotEmpty(t, run(t, s, "SHOW TABLES IN shop").message)
		assert.NotEmpty(t, run(t, s, "SHOW TABLE EXTENDED IN shop LIKE '*'").message)
	})
}
