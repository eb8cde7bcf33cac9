package main

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const (
	user       = "alice"
	wideSchema = "wide"

	javaOptionsKey = "spark.driver.extraJavaOptions"
)

// server is one side of the comparison.
type server struct {
	name, address string
	session       *hs2client.Session
	crowd         []*hs2client.Session
}

func (s *server) open(ctx context.Context, fetchSize int) (*hs2client.Session, error) {
	return hs2client.Open(ctx, s.address, hs2client.Options{User: user, FetchSize: fetchSize})
}

// lab holds both servers. They share the gateway's metastore and warehouse, and each runs with its
// own defaults.
type lab struct {
	options
	gateway        *stack.Gateway
	peer           *stack.ThriftServer
	peerConf       map[string]string
	kitsune, spark server
	created        int // tables
	newcomers      int
}

// launchGateway starts Kitsune with a server's file, and an engine.
func (l *lab) launchGateway(ctx context.Context, config string) (err error) {
	if l.gateway, err = stack.Launch(ctx, stack.Options{Config: config}); err != nil {
		return err
	}
	if err := l.configure(ctx, 0); err != nil {
		return err
	}
	l.kitsune = server{name: "Kitsune", address: l.gateway.SQL}
	if l.kitsune.session, err = l.kitsune.open(ctx, 0); err != nil {
		return err
	}
	return l.awaitClassArchive(ctx)
}

// launch starts both servers, and returns the version of Spark.
func (l *lab) launch(ctx context.Context) (version string, err error) {
	if err := l.launchGateway(ctx, ""); err != nil {
		return "", err
	}
	if l.peerConf, err = stack.SharedCatalog(ctx, l.kitsune.session); err != nil {
		return "", err
	}
	l.peerConf["spark.driver.memory"], l.peerConf[javaOptionsKey] = l.memory, l.javaOptions
	if l.peer, err = stack.LaunchThriftServer(ctx, l.gateway.Dir, l.peerConf); err != nil {
		return "", err
	}
	l.spark = server{name: "Thrift Server", address: l.peer.Address}
	if l.spark.session, err = l.spark.open(ctx, 0); err != nil {
		return "", err
	}
	info, err := l.spark.session.Info(ctx, tcli.InfoType_DBMS_VER)
	if err != nil {
		return "", err
	}
	return info.GetStringValue(), nil
}

// awaitClassArchive lets the gateway finish the work that it does once, after its first query.
func (l *lab) awaitClassArchive(ctx context.Context) error {
	if _, err := l.kitsune.session.Query(ctx, "SELECT id FROM range(1)"); err != nil {
		return err
	}
	return l.await(ctx, func([]api.Engine) bool {
		archives, _ := filepath.Glob(filepath.Join(l.gateway.DataDir, "lib", "*.jsa"))
		return len(archives) > 0
	})
}

func (l *lab) configure(ctx context.Context, spares int) error {
	return l.gateway.Apply(ctx,
		api.EnginePool{Name: "bench", DriverMemory: l.memory, SpareEngines: &spares, SparkConf: map[string]string{javaOptionsKey: l.javaOptions}},
		api.SharePolicy{Name: "bench", Pool: "bench", AllowSparkConnect: new(true)})
}

func (l *lab) close() error {
	if l.peer != nil {
		l.peer.Close()
	}
	if l.gateway == nil {
		return nil
	}
	return l.gateway.Close()
}

// prepare runs a statement on both servers, so that neither is the warmer for it.
func (l *lab) prepare(ctx context.Context, sql string) error {
	for _, s := range []*server{&l.kitsune, &l.spark} {
		if _, err := s.session.Query(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// createTables has each server create half of the tables.
func (l *lab) createTables(ctx context.Context, count int) error {
	if err := l.prepare(ctx, "CREATE SCHEMA IF NOT EXISTS "+wideSchema); err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for side, s := range []*server{&l.kitsune, &l.spark} {
		group.Go(func() (err error) {
			for n := l.created + side; n < count && err == nil; n += 2 {
				_, err = s.session.Query(ctx, fmt.Sprintf(`CREATE TABLE %s.t%d (id BIGINT COMMENT 'key', name STRING, amount DECIMAL(12,2),
					day DATE, at TIMESTAMP, flag BOOLEAN, score DOUBLE, tags ARRAY<STRING>) USING parquet COMMENT 'table %[2]d'`, wideSchema, n))
			}
			return err
		})
	}
	err := group.Wait()
	l.created = count
	return err
}

// start times a user's first row when no Spark runs for them. Thrift Server has no spares, so its
// cold start, from the launch of its process, stands against both of Kitsune's times.
func (l *lab) start(ctx context.Context, s *server, a *answer) ([]time.Duration, error) {
	if s == &l.spark {
		began := time.Now()
		cold, err := stack.LaunchThriftServer(ctx, l.gateway.Dir, l.peerConf)
		if err != nil {
			return nil, err
		}
		defer cold.Close()
		first, err := firstRow(ctx, cold.Address, user, a)
		return []time.Duration{first.Sub(began), first.Sub(began)}, err
	}
	cold, err := l.newcomer(ctx, a)
	if err == nil {
		err = l.configure(ctx, 1)
	}
	if err == nil {
		err = l.await(ctx, func(engines []api.Engine) bool { return slices.ContainsFunc(engines, idleSpare) })
	}
	if err != nil {
		return nil, err
	}
	spare, err := l.newcomer(ctx, new(answer))
	return []time.Duration{cold, spare}, err
}

// newcomer times a new user's first row, and then stops all engines but the one for the other cases.
func (l *lab) newcomer(ctx context.Context, a *answer) (time.Duration, error) {
	l.newcomers++
	began := time.Now()
	first, err := firstRow(ctx, l.gateway.SQL, fmt.Sprint("newcomer", l.newcomers), a)
	if err == nil {
		err = l.configure(ctx, 0)
	}
	if err != nil {
		return 0, err
	}
	return first.Sub(began), l.stopEngines(ctx, func(e api.Engine) bool { return e.Owner != user })
}

func idleSpare(e api.Engine) bool { return e.Spare && e.State == "idle" }

func (l *lab) stopEngines(ctx context.Context, unwanted func(api.Engine) bool) error {
	return l.await(ctx, func(engines []api.Engine) bool {
		for _, e := range engines {
			if unwanted(e) {
				_ = l.gateway.API.StopEngine(ctx, e.ID) // The next listing tells whether it worked.
			}
		}
		return !slices.ContainsFunc(engines, unwanted)
	})
}

func (l *lab) await(ctx context.Context, done func([]api.Engine) bool) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	for ; ; time.Sleep(100 * time.Millisecond) {
		if engines, err := l.gateway.API.Engines(ctx, api.EngineFilter{}); err != nil || done(engines) {
			return err
		}
	}
}
