package main

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

const (
	mixedColumns = `SELECT id, CAST(id % 1000 AS INT) AS bucket, id * 0.37D AS score, id % 3 = 0 AS flag,
		concat('customer-', id % 100003) AS name, CAST(id % 1000000 / 100 AS DECIMAL(12,2)) AS amount,
		date_add(DATE'2020-01-01', CAST(id % 2000 AS INT)) AS day,
		IF(id % 10 = 0, NULL, timestamp_millis(1600000000000 + id * 1237)) AS at
		FROM range(0, %d, 1, 8)`
	smallQuery = "SELECT 1"
	clients    = 16
)

// sizes scale the workloads.
type sizes struct {
	rows, tables int
	runs         int // of the slow workloads; the quick ones take a multiple
}

func workloads(lab *lab, z sizes) []workload {
	mixed := strings.Replace(mixedColumns, "%d", strconv.Itoa(z.rows), 1)
	sales := func(ctx context.Context) error {
		return lab.prepare(ctx, "CREATE TABLE IF NOT EXISTS sales USING parquet AS "+mixed)
	}
	catalog := func(ctx context.Context) error { return lab.createTables(ctx, z.tables) }
	quick := func(name, label, sql string, times int, prepare func(context.Context) error) workload {
		return workload{name, []string{label}, times * z.runs, times * z.runs, prepare, statement(sql)}
	}
	fetch := func(size int) workload {
		label := fmt.Sprintf("%d rows x 8 columns, fetch size %d", z.rows, size)
		return workload{fmt.Sprint("fetch-", size), []string{label, "First row of that"}, 2, z.runs, nil, fetchAll(mixed, size)}
	}
	return []workload{
		fetch(1000),
		fetch(10000),
		quick("small", "Warm "+smallQuery, smallQuery, 60, nil),
		quick("small-job", "Warm small query that runs a job", "SELECT id, id * 2 FROM range(0, 10, 1, 1)", 30, nil),
		{"clients", []string{fmt.Sprintf("%d clients, 10 of %s each", clients, smallQuery)}, 2, z.runs, nil, manyClients},
		{"connect", []string{"Connect, query, close"}, 5 * z.runs, 5 * z.runs, nil, connectQueryClose},
		quick("limit", "LIMIT 10 over 400 partitions", "SELECT id FROM range(0, 400000000, 1, 400) LIMIT 10", 10, nil),
		quick("aggregate", "Aggregate over Parquet", "SELECT bucket, count(*), sum(amount), max(at) FROM sales GROUP BY bucket", 1, sales),
		quick("join", "Join and aggregate over Parquet", `SELECT a.flag, count(*), sum(b.amount)
			FROM sales a JOIN sales b ON a.id = b.id + 1 WHERE a.bucket < 250 AND b.bucket < 250 GROUP BY a.flag`, 1, sales),
		{"insert", []string{"INSERT of 10000 rows", "CREATE and DROP TABLE"}, z.runs, 2 * z.runs, nil, insert},
		{"tables", []string{fmt.Sprintf("GetTables over %d tables", z.tables)}, 2, z.runs, catalog, getTables},
		{"columns", []string{fmt.Sprintf("GetColumns over %d tables", z.tables)}, 2, z.runs, catalog, getColumns},
		{"start", []string{"First row after a cold start", "First row from a spare, against a cold start"}, 0, min(z.runs, 3), nil, lab.start},
	}
}

type runner = func(context.Context, *server, *answer) ([]time.Duration, error)

func since(start time.Time) []time.Duration { return []time.Duration{time.Since(start)} }

func statement(sql string) runner {
	return func(ctx context.Context, s *server, a *answer) ([]time.Duration, error) {
		start := time.Now()
		_, err := a.query(ctx, s.session, sql)
		return since(start), err
	}
}

func fetchAll(sql string, fetchSize int) runner {
	return func(ctx context.Context, s *server, a *answer) ([]time.Duration, error) {
		session, err := s.open(ctx, fetchSize)
		if err != nil {
			return nil, err
		}
		start := time.Now()
		first, err := a.query(ctx, session, sql)
		return append(since(start), first.Sub(start)), errors.Join(err, session.Close(ctx))
	}
}

func manyClients(ctx context.Context, s *server, a *answer) ([]time.Duration, error) {
	for len(s.crowd) < clients {
		session, err := s.open(ctx, 0)
		if err != nil {
			return nil, err
		}
		s.crowd = append(s.crowd, session)
	}
	var group errgroup.Group
	answers := make([]answer, clients)
	start := time.Now()
	for n, session := range s.crowd {
		answers[n].hashed = a.hashed
		group.Go(func() (err error) {
			for i := 0; i < 10 && err == nil; i++ {
				_, err = answers[n].query(ctx, session, smallQuery)
			}
			return err
		})
	}
	err := group.Wait()
	for _, each := range answers {
		a.rows, a.sum = a.rows+each.rows, a.sum+each.sum
	}
	return since(start), err
}

func connectQueryClose(ctx context.Context, s *server, a *answer) ([]time.Duration, error) {
	start := time.Now()
	_, err := firstRow(ctx, s.address, user, a)
	return since(start), err
}

// firstRow connects, runs the small query and closes, and returns when the row came.
func firstRow(ctx context.Context, address, user string, a *answer) (time.Time, error) {
	session, err := hs2client.Open(ctx, address, hs2client.Options{User: user})
	if err != nil {
		return time.Time{}, err
	}
	first, err := a.query(ctx, session, smallQuery)
	return first, errors.Join(err, session.Close(ctx))
}

func insert(ctx context.Context, s *server, a *answer) ([]time.Duration, error) {
	var took [4]time.Duration
	for i, sql := range []string{
		"CREATE TABLE events (id BIGINT, name STRING) USING parquet",
		"INSERT INTO events SELECT id, concat('event-', id) FROM range(0, 10000, 1, 2)",
		"SELECT count(*), sum(hash(id, name)) FROM events",
		"DROP TABLE events",
	} {
		start := time.Now()
		if _, err := a.query(ctx, s.session, sql); err != nil {
			return nil, err
		}
		took[i] = time.Since(start)
	}
	return []time.Duration{took[1], took[0] + took[3]}, nil
}

func getTables(ctx context.Context, s *server, a *answer) ([]time.Duration, error) {
	start := time.Now()
	request := &tcli.GetTablesReq{SessionHandle: s.session.Handle, SchemaName: new(wideSchema), TableName: new("%")}
	op, err := s.session.Operation(hs2client.Call(ctx, s.session.Conn, tcli.GetTables, request))
	if err == nil {
		_, err = a.read(ctx, op, 1, 2, 3, 4) // schema, name, type, comment
	}
	return since(start), err
}

func getColumns(ctx context.Context, s *server, a *answer) ([]time.Duration, error) {
	start := time.Now()
	request := &tcli.GetColumnsReq{SessionHandle: s.session.Handle, SchemaName: new(wideSchema), TableName: new("%")}
	op, err := s.session.Operation(hs2client.Call(ctx, s.session.Conn, tcli.GetColumns, request))
	if err == nil {
		_, err = a.read(ctx, op, 1, 2, 3, 4, 5, 11) // schema, table, name, type code, type name, comment
	}
	return since(start), err
}
