package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/capacity"
)

func capacityCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use: "capacity", Short: "Show the most memory that drivers could take, by pool and by queue",
		Long: "Show the memory, heap and overhead, that drivers would take with every pool at max_engines.\n" +
			"A pool counts in full towards each queue that it can reach. Executors are not counted.",
	}, func(c call) error {
		var cfg api.Config
		var errs [5]error
		cfg.EnginePools, errs[0] = api.For[api.EnginePool](c.Client).List(c.ctx, "")
		if errs[0] != nil {
			return errs[0]
		}
		var gateway api.Gateway
		var engines []api.Engine
		cfg.QueueMappings, errs[1] = api.For[api.QueueMapping](c.Client).List(c.ctx, "")
		cfg.ConfigAllowlists, errs[2] = api.For[api.ConfigAllowlist](c.Client).List(c.ctx, "")
		gateway, errs[3] = c.Gateway(c.ctx)
		engines, errs[4] = c.Engines(c.ctx, api.EngineFilter{})
		if err := errors.Join(errs[:]...); err != nil {
			return err
		}
		all := capacity.Of(cfg, gateway.Clusters, engines)
		return c.show(all, func() error {
			err := list(c, all.Pools, "POOL CLUSTER ENGINES MAX DRIVER WORST_CASE NOTE", func(d capacity.Demand) []any {
				return []any{d.Name, d.Cluster, d.Engines, d.MaxEngines, gibibytes(d.DriverBytes), gibibytes(d.WorstBytes), d.Note}
			})
			_, _ = fmt.Fprintln(c.out)
			return errors.Join(err, list(c, all.Queues, "QUEUE CLUSTER ENGINES MAX WORST_CASE", func(d capacity.Demand) []any {
				return []any{d.Name, d.Cluster, d.Engines, d.MaxEngines, gibibytes(d.WorstBytes)}
			}))
		})
	})
}

func gibibytes(n int64) string { return fmt.Sprintf("%.1f GiB", float64(n)/(1<<30)) }
