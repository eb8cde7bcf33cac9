package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const (
	smallQuery = "SELECT 1"
	clients    = 16
)

// A workload is one piece of work, done the same way on both servers.
type workload struct {
	name   string   // of its case, which neighbours may share
	rows   []string // what each of a run's times measures
	warmUp int
	runs   int
	// prepare, if set, runs once before anything else.
	prepare func(context.Context) error
	run     runner
}

func workloads(lab *lab, o options) []workload {
	sales := func(ctx context.Context) error {
		return lab.prepare(ctx, "CREATE TABLE IF NOT EXISTS sales USING parquet AS "+mixed.query(o.rows))
	}
	catalog := func(ctx context.Context) error { return lab.createTables(ctx, o.tables) }
	quick := func(name, label, sql string, times int, prepare func(context.Context) error) workload {
		return workload{name, []string{label}, times * o.runs, times * o.runs, prepare, statement(sql)}
	}
	fetch := func(size int) workload {
		label := fmt.Sprintf("%d rows x %s, fetch size %d", o.rows, mixed.name, size)
		return workload{fmt.Sprint("fetch-", size), []string{label, "First row of that"}, 2, o.runs, nil, fetchAll(mixed.query(o.rows), size)}
	}
	all := []workload{
		fetch(1000),
		fetch(10000),
		quick("small", "Warm "+smallQuery, smallQuery, 60, nil),
		quick("small-job", "Warm small query that runs a job", "SELECT id, id * 2 FROM range(0, 10, 1, 1)", 30, nil),
		{"clients", []string{fmt.Sprintf("%d clients, 10 of %s each", clients, smallQuery)}, 2, o.runs, nil, manyClients},
		{"connect", []string{"Connect, query, close"}, 5 * o.runs, 5 * o.runs, nil, connectQueryClose},
		quick("limit", "LIMIT 10 over 400 partitions", "SELECT id FROM range(0, 400000000, 1, 400) LIMIT 10", 10, nil),
		quick("aggregate", "Aggregate over Parquet", "SELECT bucket, count(*), sum(amount), max(at) FROM sales GROUP BY bucket", 2, sales),
		quick("join", "Join and aggregate over Parquet", `SELECT a.flag, count(*), sum(b.amount)
			FROM sales a JOIN sales b ON a.id = b.id + 1 WHERE a.bucket < 250 AND b.bucket < 250 GROUP BY a.flag`, 1, sales),
		{"insert", []string{"INSERT of 10000 rows", "CREATE and DROP TABLE"}, o.runs, 2 * o.runs, nil, insert},
		{"tables", []string{fmt.Sprintf("GetTables over %d tables", o.tables)}, 2, o.runs, catalog, getTables},
		{"columns", []string{fmt.Sprintf("GetColumns over %d tables", o.tables)}, 2, o.runs, catalog, getColumns},
	}
	for _, s := range otherShapes {
		rows := o.rows / s.share
		all = append(all,
			workload{"shapes", []string{fmt.Sprintf("%d rows of %s", rows, s.name)}, 2, o.runs, nil, statement(s.query(rows))},
			quick("shapes", "100 rows of that", s.query(100), 4, nil))
	}
	jdbc := func(driver tools.Tool) func(context.Context) (*program, error) {
		return func(ctx context.Context) (*program, error) { return startJDBC(ctx, driver, nil) }
	}
	pyHive := func(ctx context.Context) (*program, error) {
		return startPython(ctx, "fetch_pyhive.py", tools.PythonClients)
	}
	return slices.Concat(all,
		through("Hive JDBC 2.3.10", jdbc(tools.Spark), "jdbc:hive2://", o.rows/40, o.runs),
		through("Hive JDBC 4.1.0", jdbc(hive4), "jdbc:hive2://", o.rows/4, o.runs),
		through("PyHive", pyHive, "", o.rows/40, o.runs),
		[]workload{{"start", []string{"First row after a cold start", "First row from a spare, against a cold start"}, 0, min(o.runs, 3), nil, lab.start}})
}

// through reads a large result and a small one with a real driver.
func through(name string, start func(context.Context) (*program, error), scheme string, rows, runs int) []workload {
	var driver *program
	prepare := func(ctx context.Context) (err error) {
		driver, err = start(ctx)
		return err
	}
	run := func(sql string) runner {
		return func(ctx context.Context, s *server, a *answer) ([]time.Duration, error) {
			start := time.Now()
			err := driver.to(scheme+s.address)(ctx, sql, false, a)
			return since(start), err
		}
	}
	return []workload{
		{"drivers", []string{fmt.Sprintf("%d rows x %s through %s", rows, mixed.name, name)}, 2, runs, prepare, run(mixed.query(rows))},
		{"drivers", []string{"100 rows of that"}, 4 * runs, 4 * runs, nil, run(mixed.query(100))},
	}
}

type runner = func(context.Context, *server, *answer) ([]time.Duration, error)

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
	session, err := hs2client.Open(ctx, address, hs2client.Options{User: user, Password: user + "-pw"})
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
