package terraform_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const examples = "../../examples"

// The examples in the reference refer to each other, so they are applied as one configuration.
func TestReferenceExamples(t *testing.T) {
	unused := map[string]bool{}
	require.NoError(t, filepath.WalkDir(examples, func(path string, d fs.DirEntry, err error) error {
		// These have tests of their own.
		if err == nil && slices.Contains([]string{"quickstart", "multi-team", "yarn", "monitoring"}, d.Name()) {
			return fs.SkipDir
		}
		if err == nil && !d.IsDir() {
			unused[path] = true
		}
		return err
	}))
	find := func(pattern string) []string {
		paths, err := filepath.Glob(filepath.Join(examples, pattern))
		require.NoError(t, err)
		require.NotEmpty(t, paths, pattern)
		for _, path := range paths {
			delete(unused, path)
		}
		return paths
	}
	add := func(w *workspace, patterns ...string) *workspace {
		for _, pattern := range patterns {
			for _, path := range find(pattern) {
				w.write(filepath.Base(filepath.Dir(path))+"-"+filepath.Base(path), readFile(w.t, path))
			}
		}
		return w
	}
	ranNewest := false
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		start := func(patterns ...string) *workspace {
			w := add(bareWorkspace(t, c, g), append(patterns, "provider/*.tf")...)
			w.env = append(w.env, "TF_VAR_s3_secret_key=secret")
			w.must("init")
			return w
		}
		w := start("resources/*/resource*.tf", "ephemeral-resources/*/*.tf", "functions/*/*.tf")
		w.apply()
		require.Empty(t, add(w, "data-sources/*/*.tf").apply().diagnostics, "the check passes")
		require.Equal(t, "jdbc:hive2://"+g.SQL+"/", strings.TrimSuffix(w.must("output", "-raw", "jdbc_url").text, "default"))
		require.Contains(t, readFile(t, find("functions/jdbc_url/*")[0]), "# "+w.must("output", "-raw", "sales_url").text+"\n")

		history, err := g.API.History(t.Context(), api.Ref{Name: "finance-reports"})
		require.NoError(t, err)
		require.Equal(t, "token:bootstrap (temporary token)", history[0].Actor)
		require.NotContains(t, w.read("terraform.tfstate"), "kitsune__", "no temporary token is in the state")
		tokens, err := g.API.Tokens(t.Context())
		require.NoError(t, err)
		require.Empty(t, tokens, "temporary tokens are revoked")

		imports := func(w *workspace) {
			changes := strings.Join(w.plan().changes, "\n")
			require.Equal(t, len(api.Collections), strings.Count(changes, "import "), changes)
			require.NotContains(t, changes, "update")
		}
		imports(start("resources/*/resource.tf", "resources/*/import-by-string-id.tf"))
		byCommand := start("resources/*/resource.tf")
		for _, script := range find("resources/*/import.sh") {
			byCommand.must(strings.Fields(readFile(t, script))[1:]...)
		}
		require.Equal(t, []string{"create kitsune_share_policy.suspended"}, byCommand.plan().changes)

		if c.name == newest.name {
			ranNewest = true
			imports(start("resources/*/resource.tf", "resources/*/import-by-identity.tf"))
			adopt(start("list-resources/*/*"))

			add(w, "actions/*/*.tf").apply()
			require.Contains(t, w.apply("-invoke=action.kitsune_recycle_pool.interactive").text, "Draining 0 engines")
		}
		w.apply("-destroy")
	})
	if ranNewest {
		require.Empty(t, unused, "every example is applied")
	}
}

// adopt has Terraform write the configuration of everything that it lists, and imports that.
func adopt(w *workspace) {
	w.must("query", "-generate-config-out=adopted.tf")
	changes := w.apply().changes
	require.Len(w.t, changes, len(api.Collections)+3)
	for _, change := range changes {
		require.True(w.t, strings.HasPrefix(change, "import "), change)
	}
	w.settled()

	w.write("some.tfquery.hcl", "list \"kitsune_engine_pool\" \"some\" {\nprovider = kitsune\nconfig { name_prefix = \"fin\" }\n}")
	require.Equal(w.t, 1, strings.Count(w.must("query").text, "list.kitsune_engine_pool.some"))
}

func copyExample(t *testing.T, c cli, g *stack.Gateway, name string) *workspace {
	w := bareWorkspace(t, c, g)
	require.NoError(t, os.CopyFS(w.dir, os.DirFS(filepath.Join(examples, name))))
	w.must("init")
	return w
}

func TestQuickstartExample(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		w := copyExample(t, c, g, "quickstart")
		require.Empty(t, w.apply().diagnostics)
		w.settled()
	})
}

func TestMultiTeamExample(t *testing.T) {
	eachCLI(t, func(t *testing.T, c cli, g *stack.Gateway) {
		w := copyExample(t, c, g, "multi-team")
		require.Empty(t, w.plan().diagnostics)
		runs := strings.Count(w.read("tests/routes.tftest.hcl"), "\nrun ")
		require.Contains(t, w.must("test", "-no-color").text, fmt.Sprint(runs, " passed, 0 failed"))
	})
}
