// Command terraform times Terraform's plans and applies against a real gateway, and prints a
// Markdown table. It launches no engine.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// Each team has one resource of four kinds.
const (
	perTeam = 4
	config  = `
terraform {
  required_providers {
    kitsune = { source = %q }
  }
}

variable "release" { default = "1" }

locals {
  teams  = toset([for i in range(%d) : "team-${i}"])
  labels = { release = var.release }
}

resource "kitsune_engine_pool" "team" {
  for_each      = local.teams
  name          = each.key
  driver_memory = "2g"
  spark_conf    = { "spark.sql.session.timeZone" = "UTC" }
  labels        = local.labels
}

resource "kitsune_share_policy" "team" {
  for_each = local.teams
  name     = each.key
  match    = { groups = [each.key] }
  pool     = kitsune_engine_pool.team[each.key].name
  limits   = { statement_timeout = "10m" }
  labels   = local.labels
}

resource "kitsune_queue_mapping" "team" {
  for_each = local.teams
  name     = each.key
  match    = { groups = [each.key] }
  queue    = "root.${each.key}"
  labels   = local.labels
}

resource "kitsune_config_allowlist" "team" {
  for_each = local.teams
  name     = each.key
  match    = { groups = [each.key] }
  settings = { "spark.sql.shuffle.partitions" = { min = "1", max = "2000" } }
  labels   = local.labels
}
`
)

func main() {
	resources := flag.Int("resources", 1000, "resources to manage, a multiple of 4 up to 4096")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *resources)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, n int) (err error) {
	const longestRange = 1024 // of Terraform's range function
	if n < perTeam || n%perTeam != 0 || n > perTeam*longestRange {
		return errors.New("-resources must be a multiple of 4, from 4 to 4096")
	}
	g, err := stack.Launch(ctx, stack.Options{NoSpark: true})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, g.Close()) }()
	if err := os.WriteFile(filepath.Join(g.Dir, "main.tf"), fmt.Appendf(nil, config, stack.ProviderSource, n/perTeam), 0o600); err != nil {
		return err
	}
	if _, err := g.Terraform(ctx, g.Dir, "init"); err != nil {
		return err
	}
	version, err := g.Terraform(ctx, g.Dir, "version")
	if err != nil {
		return err
	}
	version, _, _ = strings.Cut(version, "\n")
	fmt.Printf("%s, %d resources, %d cores, %s/%s. One run each.\n\n| Work | Time |\n|---|---|\n", version, n, runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	for _, step := range []struct{ label, command, says string }{
		{"Plan to create all", "plan -no-color -out=saved", fmt.Sprint(n, " to add")},
		{"Apply that", "apply -no-color saved", fmt.Sprint(n, " added")},
		{"Plan with no changes", "plan -no-color", "No changes"},
		{"Plan to change all", "plan -no-color -var=release=2 -out=saved", fmt.Sprint(n, " to change")},
		{"Apply that", "apply -no-color saved", fmt.Sprint(n, " changed")},
	} {
		began := time.Now()
		out, err := g.Terraform(ctx, g.Dir, strings.Fields(step.command)...)
		if err != nil {
			return err
		}
		if !strings.Contains(out, step.says) {
			return fmt.Errorf("terraform %s did not say %q", step.command, step.says)
		}
		fmt.Printf("| %s | %.1f s |\n", step.label, time.Since(began).Seconds())
	}
	return nil
}
