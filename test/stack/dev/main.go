// Dev does the parts of the makefile's targets that need a loop or a branch.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const usage = `usage: dev COMMAND
  with TOOL... -- PROGRAM ARG...   run a program with the tools, getting those that are missing
  env                              print export lines for Java, Spark, Terraform and this tree's binaries
  mirror DIR                       put the provider in a Terraform filesystem mirror
  unchanged PROGRAM ARG...         run a program and fail if it changes a file
  stack                            run Hadoop and a gateway in containers until interrupted
  demo                             go from terraform apply to the rows of a query`

var toolsByName = map[string]tools.Tool{
	"java": tools.Java, "jdk": tools.JDK, "spark": tools.Spark, "terraform": tools.Terraform,
	"golangci-lint": tools.GolangciLint, "thrift": tools.Thrift, "ruff": tools.Ruff, "gotestsum": tools.Gotestsum,
	"goreleaser": tools.GoReleaser, "actionlint": tools.Actionlint,
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := dispatch(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func dispatch(ctx context.Context, args []string) error {
	if len(args) == 0 {
		return errors.New(usage)
	}
	command, args := args[0], args[1:]
	switch dashes := slices.Index(args, "--"); {
	case command == "with" && dashes >= 0 && dashes < len(args)-1:
		return with(ctx, args[:dashes], args[dashes+1:])
	case command == "env":
		return printEnv(ctx)
	case command == "mirror" && len(args) == 1:
		return stack.InstallProvider(args[0])
	case command == "unchanged" && len(args) > 0:
		return unchanged(ctx, args)
	case command == "stack":
		return upUntilInterrupted(ctx)
	case command == "demo":
		return demo(ctx)
	}
	return errors.New(usage)
}

func with(ctx context.Context, names, program []string) error {
	var wanted []tools.Tool
	for _, name := range names {
		tool, ok := toolsByName[name]
		if !ok {
			return fmt.Errorf("there is no tool %q", name)
		}
		wanted = append(wanted, tool)
	}
	env, err := tools.Env(ctx, wanted...)
	if err != nil {
		return err
	}
	for _, pair := range env {
		key, value, _ := strings.Cut(pair, "=")
		if err := os.Setenv(key, value); err != nil {
			return err
		}
	}
	path, err := exec.LookPath(program[0])
	if err != nil {
		return err
	}
	return syscall.Exec(path, program, os.Environ())
}

func printEnv(ctx context.Context) error {
	env, err := tools.Env(ctx, tools.Java, tools.Spark, tools.Terraform)
	if err != nil {
		return err
	}
	binary, err := stack.Binary()
	if err != nil {
		return err
	}
	bin := filepath.Dir(binary)
	config, err := stack.TerraformConfig(bin)
	if err != nil {
		return err
	}
	for _, pair := range append(env, "TF_CLI_CONFIG_FILE="+config) {
		key, value, _ := strings.Cut(pair, "=")
		if key == "PATH" {
			value = bin + string(os.PathListSeparator) + value
		}
		fmt.Printf("export %s='%s'\n", key, strings.ReplaceAll(value, "'", `'\''`))
	}
	return nil
}
