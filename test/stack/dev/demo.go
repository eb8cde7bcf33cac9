package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const quickstart = "examples/quickstart"

// demo prints the rows only once all is stopped, so that they are the last thing on the screen.
func demo(ctx context.Context) error {
	step("Finding Java, Spark and Terraform")
	if _, err := tools.Env(ctx, tools.Java, tools.Spark, tools.Terraform); err != nil {
		return err
	}
	step("Building and starting a gateway")
	g, err := stack.Launch(ctx, stack.Options{})
	if err != nil {
		return err
	}
	rows, err := applyAndQuery(ctx, g)
	if err != nil {
		err = fmt.Errorf("%w\nThe gateway's log:\n%s", err, g.Log())
	}
	step("Stopping the gateway and its engine")
	if err := errors.Join(err, g.Close()); err != nil {
		return err
	}
	step("The rows that beeline got")
	fmt.Print(rows)
	return nil
}

func applyAndQuery(ctx context.Context, g *stack.Gateway) (string, error) {
	// A copy, because state that a user has made in the example's directory is for their own gateway.
	dir := filepath.Join(g.Dir, "quickstart")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	config, configErr := os.ReadFile(filepath.Join(quickstart, "main.tf"))
	query, queryErr := os.ReadFile(filepath.Join(quickstart, "query.sql"))
	if err := errors.Join(configErr, queryErr, os.WriteFile(filepath.Join(dir, "main.tf"), config, 0o600)); err != nil {
		return "", err
	}
	step("terraform apply in " + quickstart)
	if _, err := g.Terraform(ctx, dir, "init", "-no-color"); err != nil {
		return "", err
	}
	out, err := g.Terraform(ctx, dir, "apply", "-auto-approve", "-no-color")
	if err != nil {
		return "", err
	}
	fmt.Print(out)

	// With -f, beeline would print a "null" for each line that it reads.
	sql := strings.Join(strings.Fields(string(query)), " ")
	step(fmt.Sprintf("beeline -u %s -n alice -e %q", g.URL(""), sql))
	step("Waiting for alice's engine to start")
	return g.RunBeeline(ctx, "-u", g.URL(""), "-n", "alice", "--silent=true", "-e", sql)
}

func step(what string) { fmt.Fprintln(os.Stderr, "==>", what) }
