package main

import (
	"github.com/spf13/cobra"
)

func drainCommand() *cobra.Command {
	drain := &cobra.Command{Use: "drain", Short: "Stop something once its running work has finished"}
	drain.AddCommand(drainGatewayCommand(), drainPoolCommand())
	return drain
}

func drainGatewayCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "gateway [ENDPOINT]",
		Short: "Stop one node, as SIGTERM does",
		Long: "Stop the node whose admin API is at ENDPOINT.\n" +
			"It leaves discovery, fails /readyz, finishes its running work and exits. The command does not wait for that.",
		Args: cobra.MaximumNArgs(1),
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return cmd.Flags().Set("endpoint", args[0])
		},
	}, func(c call) error {
		if err := c.DrainGateway(c.ctx); err != nil {
			return err
		}
		return c.say(map[string]bool{"draining": true}, "The node is draining.")
	})
}

func drainPoolCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "pool NAME",
		Short: "Stop a pool's engines once their sessions have closed",
		Long:  "Stop a pool's engines once their sessions have closed. New sessions get new engines, unless you also block the pool.",
		Args:  cobra.ExactArgs(1), ValidArgsFunction: poolNames.complete,
	}, func(c call) error {
		drained, err := c.Recycle(c.ctx, c.args[0])
		if err != nil {
			return err
		}
		return c.say(drained, "Engines now draining: %d.", drained.Engines)
	})
}
