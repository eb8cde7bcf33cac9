package main

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/safefile"
)

// standardStream, as a file name, means standard input or output.
const standardStream = "-"

func exportCommand() *cobra.Command {
	return storeCommand(&cobra.Command{
		Use:   "export FILE",
		Short: "Back up the configuration, tokens and history",
		Long: "Write the store's configuration, tokens and history to FILE, or to standard output if it is -.\n" +
			"Secrets stay sealed, so back up the keyring too. A gateway that uses the embedded store must be stopped first.",
	}, func(cmd *cobra.Command, s gateway.Settings, path string, log *slog.Logger) (string, error) {
		var out bytes.Buffer
		n, err := gateway.Export(cmd.Context(), s, &out, log)
		if err == nil && path == standardStream {
			_, err = out.WriteTo(cmd.OutOrStdout())
		} else if err == nil {
			err = safefile.Write(path, out.Bytes())
		}
		return fmt.Sprintf("Exported %d records.", n), err
	})
}

func importCommand() *cobra.Command {
	return storeCommand(&cobra.Command{
		Use:   "import FILE",
		Short: "Fill an empty store from a backup",
		Long: "Fill an empty store, of either kind, from what export wrote to FILE, or from standard input if it is -.\n" +
			"Gateways on it need the keyring of the store that was exported.",
	}, func(cmd *cobra.Command, s gateway.Settings, path string, log *slog.Logger) (string, error) {
		in := cmd.InOrStdin()
		if path != standardStream {
			file, err := os.Open(path)
			if err != nil {
				return "", err
			}
			defer file.Close()
			in = file
		}
		n, err := gateway.Import(cmd.Context(), s, in, log)
		return fmt.Sprintf("Imported %d records.", n), err
	})
}

// storeCommand finds the store as serve does, and prints what run reports.
func storeCommand(cmd *cobra.Command, run func(*cobra.Command, gateway.Settings, string, *slog.Logger) (string, error)) *cobra.Command {
	var server serverFlags
	server.addTo(cmd)
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		s, err := server.settings()
		if err != nil {
			return err
		}
		report, err := run(cmd, s, args[0], slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})))
		if err == nil {
			cmd.PrintErrln(report)
		}
		return err
	}
	return cmd
}
