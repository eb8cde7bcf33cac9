// Command reference writes the provider's pages under docs/ from its schema, templates/ and examples/.
package main

//go:generate go run .

import (
	"bytes"
	"context"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

var tfplugindocs = tools.Tool{
	Name: "tfplugindocs", Sources: []tools.Source{tools.Go("github.com/hashicorp/terraform-plugin-docs/cmd/tfplugindocs@v0.25.0")},
}

func main() {
	if err := generate(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func generate(ctx context.Context) error {
	root, err := stack.Root()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "kitsune-reference-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	config, err := stack.TerraformConfig(dir)
	if err != nil {
		return err
	}
	run := func(tool tools.Tool, program string, args ...string) ([]byte, error) {
		path, err := tool.Program(ctx, program)
		if err != nil {
			return nil, err
		}
		cmd := exec.CommandContext(ctx, path, args...)
		cmd.Dir, cmd.Stderr, cmd.Env = dir, os.Stderr, append(os.Environ(), "TF_CLI_CONFIG_FILE="+config, "CHECKPOINT_DISABLE=1")
		out, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("%s: %w\n%s", program, err, out)
		}
		return out, nil
	}

	// Only a Terraform that knows list resources and actions reports their schemas.
	if err := os.CopyFS(dir, os.DirFS(filepath.Join(root, "examples", "provider"))); err != nil {
		return err
	}
	if _, err := run(tools.NewestTerraform, "terraform", "init"); err != nil {
		return err
	}
	schema, err := run(tools.NewestTerraform, "terraform", "providers", "schema", "-json")
	if err != nil {
		return err
	}
	// tfplugindocs looks a schema up by the provider's short name.
	schemaFile := filepath.Join(dir, "schema.json")
	if err := os.WriteFile(schemaFile, bytes.Replace(schema, []byte(stack.ProviderSource), []byte("kitsune"), 1), 0o600); err != nil {
		return err
	}
	_, err = run(tfplugindocs, "tfplugindocs", "generate", "--provider-dir", root, "--provider-name", "kitsune",
		"--rendered-provider-name", "Kitsune", "--providers-schema", schemaFile)
	return err
}
