package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func doctorCommand() *cobra.Command {
	var server serverFlags
	var endpoint string
	var pools []string
	var asJSON bool
	cmd := &cobra.Command{
		Use: "doctor", Short: "Check a gateway's set-up, and say how to fix what is wrong", Args: cobra.NoArgs, ValidArgsFunction: cobra.NoFileCompletions,
		Long: "Check the server's file, its certificates, keytab, store and Spark, and then have the running gateway launch an engine\n" +
			"for each pool that has none. Run it on the gateway's host, as its user and with its environment.",
		RunE: func(cmd *cobra.Command, _ []string) error {
			c := call{ctx: cmd.Context(), out: cmd.OutOrStdout(), json: asJSON}
			var findings []gateway.Finding
			report := func(f gateway.Finding) {
				if findings = append(findings, f); !asJSON {
					_, _ = fmt.Fprintf(c.out, "%-5s %s: %s\n", f.Status, f.Check, printable(f.Detail))
					if f.Fix != "" {
						_, _ = fmt.Fprintln(c.out, "      Fix:", f.Fix)
					}
				}
			}
			if s, ok := gateway.Examine(c.ctx, server.file, server.dataDir, report); ok {
				examineRunning(c.ctx, s, endpoint, pools, report)
			}
			err := c.show(findings, func() error { return nil })
			if slices.ContainsFunc(findings, func(f gateway.Finding) bool { return f.Status == gateway.Failed }) {
				err = errors.Join(err, errors.New("some checks failed"))
			}
			return err
		},
	}
	server.addTo(cmd)
	cmd.Flags().StringVar(&endpoint, "endpoint", "", "`URL` of its admin API (default $KITSUNE_ENDPOINT, or the file's admin.listen)")
	cmd.Flags().StringSliceVar(&pools, "pool", nil, "launch only in these pools")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

// endpointOf calls a listener on every interface by this host's name, as a certificate would.
func endpointOf(s admin.Settings) string {
	address := cmp.Or(s.Listen, admin.DefaultAddress)
	if s.TLS == nil {
		return "http://" + address
	}
	if host, port, err := net.SplitHostPort(address); err == nil && (host == "" || net.ParseIP(host).IsUnspecified()) {
		host, _ = os.Hostname() // without one, the check fails and asks for --endpoint
		address = net.JoinHostPort(host, port)
	}
	return "https://" + address
}

// examineRunning checks what only a running gateway can: engines must have one to register with.
func examineRunning(ctx context.Context, s gateway.Settings, endpoint string, only []string, report func(gateway.Finding)) {
	tokenFile := ""
	if os.Getenv("KITSUNE_TOKEN") == "" {
		tokenFile = filepath.Join(s.DataDir, admin.TokenFile)
	}
	if os.Getenv("KITSUNE_ENDPOINT") == "" {
		endpoint = cmp.Or(endpoint, endpointOf(s.Admin))
	}
	var pools []api.EnginePool
	client, err := dialAdmin(endpoint, tokenFile)
	if err == nil {
		defer client.Close()
		pools, err = api.For[api.EnginePool](client).List(ctx, "")
	}
	report(gateway.Judge("gateway", "it answers and reads its store", err,
		"start it with `kitsune serve`, or name it with --endpoint; then run doctor again to check clusters and launches"))
	if err != nil {
		return
	}
	if only == nil {
		for _, p := range pools {
			only = append(only, p.Name)
		}
	}
	if len(only) == 0 {
		report(gateway.Finding{Check: "launch", Status: gateway.Warned, Detail: "there is no pool", Fix: "apply a kitsune_engine_pool and a kitsune_share_policy"})
	}
	for _, pool := range only {
		report(gateway.Judge("launch in pool "+pool, "its cluster started an engine with the pool's settings, and the engine answered", client.Prove(ctx, pool),
			"correct the pool or its cluster as the message says; `kitsune engines --stopped` and `kitsune engines logs ID` show more"))
	}
}
