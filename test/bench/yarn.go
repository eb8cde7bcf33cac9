package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/cluster"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// yarn times starts on the kerberized test cluster, and each quality of protection.
func yarn(ctx context.Context, o options) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c, err := cluster.Start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close(err != nil)) }()
	g, err := c.StartGateway(ctx)
	if err != nil {
		return err
	}
	defer g.API.Close()
	l := &lab{options: o, gateway: g}
	configure := func(spares int) error {
		return g.Apply(ctx,
			api.EnginePool{Name: "bench", Cluster: "hadoop", ExecutorMemory: "1g", MaxExecutors: new(1), SpareEngines: &spares},
			api.SharePolicy{Name: "bench", Pool: "bench", ShareLevel: api.LevelServer, RunAs: "svc-analysts"})
	}
	// start stops the pool's engine, and times a first row once the pool has that many spares.
	start := func(spares int) side {
		return side{fmt.Sprint(spares, " spares"), func(ctx context.Context, a *answer) ([]time.Duration, error) {
			err := errors.Join(configure(0), l.stopEngines(ctx, func(api.Engine) bool { return true }), configure(spares))
			if err == nil && spares > 0 {
				err = l.await(ctx, func(engines []api.Engine) bool { return slices.ContainsFunc(engines, idleSpare) })
			}
			if err != nil {
				return nil, err
			}
			began := time.Now()
			first, err := firstRow(ctx, g.SQL, user, a)
			return []time.Duration{first.Sub(began)}, errors.Join(err, configure(0))
		}}
	}
	samples, err := rounds{timed: min(o.runs, 2)}.measure(ctx, start(0), start(1))
	if err != nil {
		return err
	}
	cold, spare := samples[0][0], samples[1][0]
	printHeading("First row on YARN", "Cold start", "From a spare", "Ratio")
	printRow(smallQuery, cold, spare, ratio(cold.median(), spare.median()))

	ticket, err := c.As(ctx, user, "sh", "-c", `cat "$KRB5CCNAME"`)
	cache, conf := filepath.Join(c.Dir, "ticket"), filepath.Join(c.Dir, "conf")
	if err = errors.Join(err, os.WriteFile(cache, []byte(ticket), 0o600)); err != nil {
		return err
	}
	jdbc, err := startJDBC(ctx, tools.Spark,
		[]string{"KRB5CCNAME=" + cache, "JDK_JAVA_OPTIONS=-Djava.security.krb5.conf=" + filepath.Join(conf, "krb5.conf")}, filepath.Join(conf, "hadoop"))
	if err != nil {
		return err
	}
	ways := []way{{"Hive JDBC 2.3, password", jdbc.to(g.URL(""))}}
	for _, qop := range []string{"auth", "auth-int", "auth-conf"} {
		ways = append(ways, way{"Hive JDBC 2.3, Kerberos " + qop, jdbc.to(g.URL(";principal=kitsune/localhost@KITSUNE.TEST;saslQop=" + qop))})
	}
	return printWays(ctx, o.rows/40, o.runs, ways)
}
