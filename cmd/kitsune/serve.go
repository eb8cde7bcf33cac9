package main

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2/transport"
)

func serveCommand() *cobra.Command {
	var server serverFlags
	var listen, adminListen, advertise string
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: "Run the gateway. It needs no file: by default it listens on loopback and runs engines on this host.\n" +
			"The first SIGTERM or Ctrl-C lets running statements finish; a second stops at once.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			s, err := server.settings()
			if err != nil {
				return err
			}
			s.Admin.Listen = cmp.Or(adminListen, s.Admin.Listen)
			if listen != "" {
				if len(s.Listeners) == 0 {
					s.Listeners = make([]transport.Settings, 1)
				}
				s.Listeners[0].Address = listen
			}
			return serve(cmd.Context(), s.Advertising(advertise))
		},
	}
	server.addTo(cmd)
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", "", "`address` of the first listener for SQL clients (default "+gateway.DefaultAddress+")")
	flags.StringVar(&adminListen, "admin-listen", "", "`address` of the admin API (default "+admin.DefaultAddress+")")
	flags.StringVar(&advertise, "advertise", "", "the `host` that engines, other nodes and discovery's clients dial, where the file names none")
	return cmd
}

func serve(ctx context.Context, s gateway.Settings) error {
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	serving, stop := context.WithCancel(ctx)
	draining, hurry := context.WithCancel(ctx)
	go func() {
		<-signals
		stop()
		<-signals
		hurry()
	}()

	log, err := s.Logger(os.Stderr)
	if err != nil {
		return err
	}
	g, err := gateway.New(serving, s, version, log)
	if err != nil {
		return err
	}
	if _, err := daemon.SdNotify(true, daemon.SdNotifyReady); err != nil {
		log.Warn("systemd cannot be told that the gateway is ready", "error", err)
	}
	return g.Run(serving, draining)
}
