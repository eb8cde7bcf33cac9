package main

import (
	"errors"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func routeCommand() *cobra.Command {
	var client api.RouteRequest
	cmd := remote(&cobra.Command{
		Use: "route USER", Short: "Say what a client would get, and why", Long: "Say what a client would get, and why. It fails if the client would be refused.",
		Args: cobra.ExactArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
	}, func(c call) error {
		client.User = c.args[0]
		route, err := c.Route(c.ctx, client)
		if err == nil {
			err = c.show(route, func() error { return printRoute(c, route) })
		}
		if err == nil && !route.Allowed {
			err = errors.New("refused: " + route.Refusal)
		}
		return err
	})
	cmd.Flags().StringSliceVar(&client.Groups, "groups", nil, "the user's groups (default: looked up)")
	cmd.Flags().StringVar(&client.Address, "address", "", "the client's IP `address`")
	cmd.Flags().StringVar(&client.URL, "url", "", "the client's JDBC `URL`")
	return cmd
}

func printRoute(c call, r api.Route) error {
	t := newTable(c.out)
	for _, fact := range [][2]string{
		{"User", r.EffectiveUser},
		{"Policy", r.Policy},
		{"Pool", r.Pool},
		{"Fallback pool", r.FallbackPool},
		{"Cluster", r.Cluster},
		{"Queue", r.Queue},
		{"Share level", r.ShareLevel},
		{"Owner", r.Owner},
		{"Subdomain", r.Subdomain},
	} {
		if fact[1] != "" {
			t.row(fact[0], fact[1])
		}
	}
	for _, key := range slices.Sorted(maps.Keys(r.Settings)) {
		t.row("Setting", key+"="+r.Settings[key])
	}
	for _, rule := range r.Rules {
		t.row(map[bool]string{true: "Matched", false: "Passed over"}[rule.Matched], api.Ref{Kind: rule.Kind, Name: rule.Name}.String()+": "+rule.Reason)
	}
	for _, note := range r.Notes {
		t.row("Note", note)
	}
	return t.Flush()
}
