package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway"
)

// serverFlags name a gateway's file and directory, for the commands that run on its host.
type serverFlags struct{ file, dataDir string }

func (f *serverFlags) addTo(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.file, "config", "", "the server's YAML `file`")
	cmd.Flags().StringVar(&f.dataDir, "data-dir", "", "`directory` for the store, keys and local tables (default ~/.local/share/kitsune)")
}

func (f *serverFlags) settings() (s gateway.Settings, err error) {
	if f.file != "" {
		s, err = gateway.LoadSettings(f.file)
	}
	s.DataDir = cmp.Or(f.dataDir, s.DataDir)
	return s, err
}
