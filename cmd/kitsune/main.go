// Command kitsune is the gateway, and the command line that operates and queries one.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/local"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/release"
)

var version = release.Version()

func main() {
	root := &cobra.Command{
		Use:           "kitsune",
		Short:         "A multi-tenant SQL gateway for Spark",
		Version:       release.Describe(),
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(sqlCommand(), enginesCommand(), sessionsCommand(), statementsCommand(), routeCommand(),
		blockCommand(), unblockCommand(), capacityCommand(), doctorCommand())
	root.AddCommand(serveCommand(), drainCommand(), exportCommand(), importCommand(), &cobra.Command{
		Use:                local.ConfineCommand,
		Hidden:             true,
		DisableFlagParsing: true,
		RunE:               func(_ *cobra.Command, args []string) error { return local.Confine(args) },
	})
	root.SetVersionTemplate("kitsune {{.Version}}\n")
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version",
		Args:  cobra.NoArgs,
		Run:   func(*cobra.Command, []string) { fmt.Println("kitsune", root.Version) },
	})
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "Error:", printableLines(err.Error()))
		os.Exit(1)
	}
}
