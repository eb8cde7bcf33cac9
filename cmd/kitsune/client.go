package main

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// call is one run of a command that uses the admin API.
type call struct {
	*api.Client
	ctx      context.Context
	args     []string
	out, err io.Writer
	json     bool
}

// remote gives a command the flags and the client of the admin API.
func remote(cmd *cobra.Command, run func(call) error) *cobra.Command {
	cmd.Flags().String("endpoint", "", "`URL` of the admin API (default $KITSUNE_ENDPOINT, or "+api.DefaultEndpoint+")")
	cmd.Flags().String("token-file", "", "`file` with the API token (default $KITSUNE_TOKEN, or the local gateway's)")
	asJSON := cmd.Flags().Bool("json", false, "print JSON")
	if cmd.Args == nil {
		cmd.Args, cmd.ValidArgsFunction = cobra.NoArgs, cobra.NoFileCompletions
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := connect(cmd)
		if err != nil {
			return err
		}
		defer client.Close()
		return run(call{client, cmd.Context(), args, cmd.OutOrStdout(), cmd.ErrOrStderr(), *asJSON})
	}
	return cmd
}

func connect(cmd *cobra.Command) (*api.Client, error) {
	endpoint, _ := cmd.Flags().GetString("endpoint")
	tokenFile, _ := cmd.Flags().GetString("token-file")
	return dialAdmin(endpoint, tokenFile)
}

func dialAdmin(endpoint, tokenFile string) (*api.Client, error) {
	var once sync.Once // every page repeats it
	conn := api.Connection{UserAgent: "kitsune/" + version}
	if endpoint != "" {
		conn.Endpoints = []string{endpoint}
	}
	conn.Warn = func(warning string) { once.Do(func() { fmt.Fprintln(os.Stderr, "Warning:", printable(warning)) }) }
	conn, err := conn.WithEnvironment()
	if err != nil {
		return nil, err
	}
	if tokenFile != "" {
		token, err := os.ReadFile(tokenFile)
		if err != nil {
			return nil, fmt.Errorf("read the API token: %w", err)
		}
		conn.Token = string(token)
	} else if dir, err := gateway.DefaultDataDir(); err == nil && slices.Equal(conn.Endpoints, []string{api.DefaultEndpoint}) {
		// The local gateway's token goes nowhere else.
		token, _ := os.ReadFile(filepath.Join(dir, admin.TokenFile))
		conn.Token = cmp.Or(conn.Token, string(token))
	}
	return api.NewClient(conn)
}

// show prints a value as JSON, or else as people read it.
func (c call) show(value any, forPeople func() error) error {
	if !c.json {
		return forPeople()
	}
	encoder := json.NewEncoder(c.out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// say reports what was done.
func (c call) say(value any, format string, args ...any) error {
	return c.show(value, func() error {
		_, err := fmt.Fprintln(c.out, printable(fmt.Sprintf(format, args...)))
		return err
	})
}

// names lists what an argument may be, each with a description after a tab if it has one.
type names func(context.Context, *api.Client) ([]string, error)

func namesOf[T any](list func(context.Context, *api.Client) ([]T, error), name func(T) string) names {
	return func(ctx context.Context, c *api.Client) (all []string, err error) {
		items, err := list(ctx, c)
		for _, item := range items {
			all = append(all, name(item))
		}
		return all, err
	}
}

func (n names) complete(cmd *cobra.Command, _ []string, _ string) (all []string, _ cobra.ShellCompDirective) {
	if client, err := connect(cmd); err == nil {
		defer client.Close()
		all, _ = n(cmd.Context(), client)
	}
	return all, cobra.ShellCompDirectiveNoFileComp
}

// resolve finds the one id that begins or ends with what was typed. The console shows ends.
func (n names) resolve(c call, what, typed string) (string, error) {
	all, err := n(c.ctx, c.Client)
	if err != nil {
		return "", err
	}
	var found []string
	typed = strings.ToLower(typed)
	for _, name := range all {
		if id, _, _ := strings.Cut(name, "\t"); typed != "" && (strings.HasPrefix(id, typed) || strings.HasSuffix(id, typed)) {
			found = append(found, id)
		}
	}
	switch len(found) {
	case 0:
		return "", api.Errorf(api.CodeNotFound, "there is no %s %q", what, typed)
	case 1:
		return found[0], nil
	}
	return "", fmt.Errorf("the ids of %d %ss match %q: give more of it", len(found), what, typed)
}

var poolNames = namesOf(func(ctx context.Context, c *api.Client) ([]api.EnginePool, error) {
	return api.For[api.EnginePool](c).List(ctx, "")
}, func(p api.EnginePool) string { return p.Name })

// checkPool explains a list that is empty because --pool is mistyped. What is left of a pool that
// has been deleted is still listed.
func (c call) checkPool(pool string, found int) error {
	if pool == "" || found > 0 {
		return nil
	}
	known, err := poolNames(c.ctx, c.Client)
	if err != nil || slices.Contains(known, pool) {
		return err
	}
	return fmt.Errorf("there is no engine pool %q; the pools are: %s", pool, clip(cmp.Or(strings.Join(known, ", "), "none"), 500))
}

func poolFlag(cmd *cobra.Command, pool *string) {
	cmd.Flags().StringVar(pool, "pool", "", "only in this `pool`")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("pool", poolNames.complete))
}
