package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/cluster"
)

// upUntilInterrupted runs the containerized stack, configured by examples/yarn, for a person to try.
func upUntilInterrupted(ctx context.Context) (err error) {
	root, err := stack.Root()
	if err != nil {
		return err
	}
	c, err := cluster.Start(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, c.Close(err != nil)) }()
	g, err := c.StartGateway(ctx)
	if err != nil {
		return err
	}
	workspace := filepath.Join(c.Dir, "terraform")
	if err := os.CopyFS(workspace, os.DirFS(filepath.Join(root, "examples", "yarn"))); err != nil {
		return err
	}
	for _, args := range [][]string{{"init"}, {"apply", "-auto-approve"}} {
		if _, err := g.Terraform(ctx, workspace, args...); err != nil {
			return err
		}
	}
	fmt.Printf(`The stack is up, until you press Ctrl-C. In another terminal, query it as alice, bob or carol:

  %s

or change its configuration in %s, after:

  export KITSUNE_ENDPOINT=%s KITSUNE_TOKEN=%s TF_CLI_CONFIG_FILE=%s

or run the yarn suite on it:

  KITSUNE_STACK=%s make testacc SUITE=yarn
`, c.BeelineCommand("alice"), workspace, g.Endpoint, g.Token, filepath.Join(c.Dir, "terraformrc"), c.Dir)
	<-ctx.Done()
	return nil
}
