// Package terraform_test drives the real gateway with each supported Terraform and with OpenTofu.
package terraform_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

type cli struct {
	name, program string
	tool          tools.Tool
}

var (
	oldest = cli{"terraform-1.11", "terraform", tools.OldestTerraform}
	newest = cli{"terraform-1.15", "terraform", tools.NewestTerraform} // the only one with identity, queries and actions
	tofu   = cli{"opentofu-1.11", "tofu", tools.OpenTofu}
)

func (c cli) path(t *testing.T) string {
	path, err := c.tool.Program(t.Context(), c.program)
	require.NoError(t, err)
	return path
}

// eachCLI runs a test with every CLI, each against a new gateway that has no Spark.
func eachCLI(t *testing.T, test func(*testing.T, cli, *stack.Gateway)) {
	for _, c := range []cli{oldest, newest, tofu} {
		t.Run(c.name, func(t *testing.T) { test(t, c, stack.Start(t, stack.Options{NoSpark: true})) })
	}
}

// cliConfig names a mirror that holds the provider's real binary.
var cliConfig string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "kitsune-mirror-")
	if err == nil {
		defer os.RemoveAll(dir)
		cliConfig, err = stack.TerraformConfig(dir)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

// workspace is a directory in which a CLI runs as a user would run it.
type workspace struct {
	t        *testing.T
	dir, cli string
	env      []string
}

func newWorkspace(t *testing.T, c cli, g *stack.Gateway) *workspace {
	w := bareWorkspace(t, c, g)
	w.write("versions.tf", fmt.Sprintf("terraform {\nrequired_providers {\nkitsune = { source = %q }\n}\n}", stack.ProviderSource))
	w.must("init")
	return w
}

func bareWorkspace(t *testing.T, c cli, g *stack.Gateway) *workspace {
	return &workspace{t: t, dir: t.TempDir(), cli: c.path(t), env: append(os.Environ(),
		"TF_CLI_CONFIG_FILE="+cliConfig, "TF_IN_AUTOMATION=1", "TF_INPUT=0", "CHECKPOINT_DISABLE=1",
		"KITSUNE_ENDPOINT="+g.Endpoint, "KITSUNE_TOKEN="+g.Token,
	)}
}

func (w *workspace) write(name, content string) {
	require.NoError(w.t, os.WriteFile(filepath.Join(w.dir, name), []byte(content), 0o600))
}

func (w *workspace) read(name string) string {
	content, err := os.ReadFile(filepath.Join(w.dir, name))
	require.NoError(w.t, err)
	return string(content)
}

// set replaces the configuration.
func (w *workspace) set(config ...string) *workspace {
	w.write("main.tf", strings.Join(config, "\n"))
	return w
}

// outcome is what a command printed, and what it said in JSON if it was asked to.
type outcome struct {
	failed      bool
	text        string
	diagnostics []tfjson.Diagnostic
	changes     []string // such as "update kitsune_engine_pool.p", sorted
}

func (w *workspace) run(args ...string) outcome {
	cmd := exec.CommandContext(w.t.Context(), w.cli, args...)
	cmd.Dir, cmd.Env = w.dir, w.env
	out, err := cmd.CombinedOutput()
	o := outcome{failed: err != nil, text: string(out)}
	for line := range strings.Lines(o.text) {
		var message struct {
			Type       string
			Diagnostic tfjson.Diagnostic
			Change     struct {
				Action   string
				Resource struct{ Addr string }
			}
		}
		_ = json.Unmarshal([]byte(line), &message) // not every command speaks JSON
		if change := message.Change; message.Type == "planned_change" && !strings.HasPrefix(change.Resource.Addr, "ephemeral.") {
			o.changes = append(o.changes, change.Action+" "+change.Resource.Addr)
		} else if message.Type == "diagnostic" {
			o.diagnostics = append(o.diagnostics, message.Diagnostic)
		}
	}
	slices.Sort(o.changes)
	return o
}

func (w *workspace) must(args ...string) outcome {
	w.t.Helper()
	o := w.run(args...)
	require.False(w.t, o.failed, o.text)
	return o
}

func (w *workspace) plan(args ...string) outcome {
	w.t.Helper()
	return w.must(append([]string{"plan", "-json"}, args...)...)
}

var apply = []string{"apply", "-json", "-auto-approve"}

func (w *workspace) apply(args ...string) outcome {
	w.t.Helper()
	return w.must(slices.Concat(apply, args)...)
}

// fails runs a command that must fail with the text among its errors.
func (w *workspace) fails(want string, args ...string) outcome {
	w.t.Helper()
	o := w.run(args...)
	require.True(w.t, o.failed, o.text)
	require.Contains(w.t, o.said(tfjson.DiagnosticSeverityError), want, o.text)
	return o
}

func (w *workspace) settled() {
	w.t.Helper()
	require.Empty(w.t, w.plan().changes)
}

func (o outcome) warnings() string { return o.said(tfjson.DiagnosticSeverityWarning) }

func (o outcome) said(severity tfjson.DiagnosticSeverity) string {
	var lines []string
	for _, d := range o.diagnostics {
		if d.Severity == severity {
			lines = append(lines, d.Summary+": "+d.Detail)
		}
	}
	return strings.Join(lines, "\n")
}

// blamed returns the source lines that the diagnostics point at.
func (o outcome) blamed() (lines []string) {
	for _, d := range o.diagnostics {
		if d.Snippet != nil {
			lines = append(lines, strings.TrimSpace(d.Snippet.Code))
		}
	}
	return lines
}

// block writes a resource whose label is its name, with one attribute on each line.
func block(kind, name string, attributes ...string) string {
	return fmt.Sprintf("resource \"kitsune_%s\" %q {\nname = %[2]q\n%s\n}\n", kind, name, strings.Join(attributes, "\n"))
}

func stored[R api.Resource](t *testing.T, g *stack.Gateway, name string) R {
	t.Helper()
	r, _, err := api.For[R](g.API).Get(t.Context(), name)
	require.NoError(t, err)
	return r
}
