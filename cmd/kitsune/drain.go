package main

import (
	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func drainCommand() *cobra.Command {
	drain := &cobra.Command{Use: "drain", Short: "Stop something once its running work has finished"}
	drain.AddCommand(drainGatewayCommand())
	return drain
}

func drainGatewayCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "gateway [ENDPOINT]",
		Short: "Stop one node, as SIGTERM does",
		Long: "Stop the node whose admin API is at ENDPOINT (default $KITSUNE_ENDPOINT), with the token in $KITSUNE_TOKEN.\n" +
			"It leaves discovery, fails /readyz, finishes its running work and exits. The command does not wait for that.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var conn api.Connection
			conn.Endpoints, conn.UserAgent = append(conn.Endpoints, args...), "kitsune/"+version
			conn, err := conn.WithEnvironment()
			if err != nil {
				return err
			}
			client, err := api.NewClient(conn)
			if err != nil {
				return err
			}
			defer client.Close()
			if err = client.DrainGateway(cmd.Context()); err == nil {
				cmd.Println(conn.Endpoints[0], "is draining.")
			}
			return err
		},
	}
}
