package stack

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// Open opens a session with the Go client. Config is what a JDBC URL would send; it may be nil.
func (g *Gateway) Open(ctx context.Context, user string, config map[string]string) (*hs2client.Session, error) {
	return hs2client.Open(ctx, g.SQL, hs2client.Options{User: user, Config: config})
}

// URL is the gateway's JDBC URL. The suffix follows the database, as in "?key=value#key=value".
func (g *Gateway) URL(suffix string) string { return "jdbc:hive2://" + g.SQL + "/default" + suffix }

// Beeline runs statements in one session and returns their rows, tab-separated and without
// headers. If one fails, the error holds what beeline said.
func (g *Gateway) Beeline(ctx context.Context, user, urlSuffix string, statements ...string) ([]string, error) {
	args := []string{"-u", g.URL(urlSuffix), "-n", user, "--silent=true", "--showHeader=false", "--outputformat=tsv2"}
	for _, statement := range statements {
		args = append(args, "-e", statement)
	}
	out, err := g.RunBeeline(ctx, args...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == '\n' }), err
}

// RunBeeline runs the beeline that comes with Spark and returns its standard output, less prompts.
func (g *Gateway) RunBeeline(ctx context.Context, args ...string) (string, error) {
	env, err := sparkEnv()
	if err != nil {
		return "", err
	}
	// The options keep its history out of the user's home, and shorten its start.
	env = append(slices.Clone(env), "SPARK_BEELINE_OPTS=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Duser.home="+g.Dir)
	out, err := run(ctx, tools.Spark, "beeline", g.Dir, env, args)
	return WithoutPrompts(out), err
}

// WithoutPrompts cleans beeline's output.
func WithoutPrompts(out string) string { return prompts.ReplaceAllString(out, "") }

// prompts are what beeline prints before a statement's rows, even when told to be silent.
var prompts = regexp.MustCompile(`(?m)^(\d+: jdbc:\S*> ?)+`)

// Terraform runs Terraform in dir, against this gateway and with the provider built from this tree.
func (g *Gateway) Terraform(ctx context.Context, dir string, args ...string) (string, error) {
	config := filepath.Join(g.Dir, "terraformrc")
	if _, err := os.Stat(config); err != nil {
		if config, err = TerraformConfig(g.Dir); err != nil {
			return "", err
		}
	}
	return run(ctx, tools.Terraform, "terraform", dir, []string{
		"TF_CLI_CONFIG_FILE=" + config, "TF_IN_AUTOMATION=1", "TF_INPUT=0", "CHECKPOINT_DISABLE=1",
		"KITSUNE_ENDPOINT=" + g.Endpoint, "KITSUNE_TOKEN=" + g.Token,
	}, args)
}

func run(ctx context.Context, tool tools.Tool, program, dir string, env, args []string) (string, error) {
	path, err := tool.Program(ctx, program)
	if err != nil {
		return "", err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), env...), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s%s", program, err, &stdout, &stderr)
	}
	return stdout.String(), nil
}
