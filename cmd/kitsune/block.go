package main

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func blockCommand() *cobra.Command {
	block := remote(&cobra.Command{Use: "block", Aliases: []string{"blocks"}, Short: "List blocks, or block a user or a pool for a time"}, func(c call) error {
		blocks, err := c.Blocks(c.ctx)
		if err != nil {
			return err
		}
		return list(c, blocks, "KIND NAME LEFT BY REASON", func(b api.Block) []any { return []any{b.Kind, b.Name, -since(b.Until), b.Actor, b.Reason} })
	})
	users := namesOf(sessionsOf, func(s api.Session) string { return printable(s.User) })
	for kind, known := range map[string]names{api.BlockUser: users, api.BlockPool: poolNames} {
		request := api.BlockRequest{Kind: kind}
		cmd := remote(&cobra.Command{
			Use: kind + " NAME", Short: "Refuse a " + kind + "'s new sessions and statements; running ones go on",
			Args: cobra.ExactArgs(1), ValidArgsFunction: known.complete,
		}, func(c call) error {
			request.Name = c.args[0]
			b, err := c.Block(c.ctx, request)
			if err != nil {
				return err
			}
			return c.say(b, "Blocked %s %s until %s.", kind, b.Name, b.Until.Format(time.RFC3339))
		})
		cmd.Flags().StringVar(&request.For, "for", "1h", "how long, up to 30d")
		cmd.Flags().StringVar(&request.Reason, "reason", "", "what refused clients are told")
		block.AddCommand(cmd)
	}
	return block
}

func unblockCommand() *cobra.Command {
	unblock := &cobra.Command{Use: "unblock", Short: "Lift a block"}
	for _, kind := range []string{api.BlockUser, api.BlockPool} {
		blocked := names(func(ctx context.Context, c *api.Client) (all []string, err error) {
			blocks, err := c.Blocks(ctx)
			for _, b := range blocks {
				if b.Kind == kind {
					all = append(all, printable(b.Name))
				}
			}
			return all, err
		})
		unblock.AddCommand(remote(&cobra.Command{
			Use: kind + " NAME", Short: "Lift a " + kind + "'s block", Args: cobra.ExactArgs(1), ValidArgsFunction: blocked.complete,
		}, func(c call) error {
			if err := c.Unblock(c.ctx, kind, c.args[0]); err != nil {
				return err
			}
			return c.say(map[string]string{"kind": kind, "name": c.args[0]}, "Unblocked %s %s.", kind, c.args[0])
		}))
	}
	return unblock
}
