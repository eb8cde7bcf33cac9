package install

import (
	_ "embed" // the quickstart's commands
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/release"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const (
	platform = runtime.GOOS + "_" + runtime.GOARCH
	// plugins is where Terraform looks under a home directory, with no configuration.
	plugins = ".terraform.d/plugins/" + stack.ProviderSource
)

//go:embed testdata/quickstart.sh
var quickstart string

func assertQuickstartRan(t *testing.T, output string) {
	t.Helper()
	assert.Contains(t, output, "Apply complete! Resources: 4 added")
	assert.Contains(t, output, "provider "+stack.ProviderSource+" v"+release.Version())
	assert.Contains(t, output, "region,orders,total\neast,2,150\nnorth,1,210\nwest,2,120\n")
}

func run(t *testing.T, dir string, env []string, argv ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := tools.Output(cmd)
	require.NoError(t, err)
	return out
}

// clone commits the working tree, edits included, to a new repository, and clones that by its URL.
func clone(t *testing.T) string {
	t.Helper()
	root, err := stack.Root()
	require.NoError(t, err)
	origin, dir := t.TempDir(), t.TempDir()
	plain := []string{"GIT_CONFIG_GLOBAL=" + os.DevNull}
	run(t, origin, plain, "git", "init", "--bare")
	run(t, root, plain, "git", "--git-dir", origin, "--work-tree", root, "add", "--all")
	run(t, root, plain, "git", "--git-dir", origin, "--work-tree", root, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "--message", "test")
	run(t, dir, plain, "git", "clone", "file://"+origin, ".")
	return dir
}

func TestFromAClone(t *testing.T) {
	source, home, work := clone(t), t.TempDir(), t.TempDir()
	env, err := tools.Env(t.Context(), tools.Java, tools.Spark, tools.Terraform)
	require.NoError(t, err)
	env = append(env, "HOME="+home, "TF_CLI_CONFIG_FILE=", "GOFLAGS=-buildvcs=true")
	for _, key := range []string{"GOENV", "GOCACHE", "GOPATH", "GOMODCACHE"} {
		env = append(env, key+"="+strings.TrimSpace(run(t, source, nil, "go", "env", key)))
	}
	commit := run(t, source, nil, "git", "rev-parse", "HEAD")[:12]

	run(t, source, env, "make", "install")
	require.NoError(t, os.CopyFS(work, os.DirFS(filepath.Join(source, "examples", "quickstart"))))
	require.NoError(t, os.RemoveAll(source), "what is installed must not need its source")

	kitsune := filepath.Join(home, ".local", "bin", "kitsune")
	provider := filepath.Join(home, plugins, release.Version(), platform, "terraform-provider-kitsune_v"+release.Version())
	assert.Contains(t, run(t, work, nil, kitsune, "version"), "kitsune "+release.Version()+" (commit "+commit+", go")
	assert.Contains(t, run(t, work, nil, provider, "-version"), "terraform-provider-kitsune "+release.Version()+" (commit "+commit+", go")

	g := stack.Start(t, stack.Options{Binary: kitsune})
	env = append(env, "KITSUNE_ENDPOINT="+g.Endpoint, "KITSUNE_TOKEN="+g.Token, "SQL_ADDRESS="+g.SQL)
	assertQuickstartRan(t, run(t, work, env, "sh", "-c", quickstart))
}

// makeDist builds the packages of this machine's platform alone, since each takes minutes.
func makeDist(t *testing.T) string {
	t.Helper()
	source := clone(t)
	path := filepath.Join(source, ".goreleaser.yaml")
	config, err := os.ReadFile(path)
	require.NoError(t, err)
	targets := regexp.MustCompile(`targets: \[.*\]`)
	require.Contains(t, string(targets.Find(config)), platform)
	require.NoError(t, os.WriteFile(path, targets.ReplaceAll(config, []byte("targets: ["+platform+"]")), 0o600))
	run(t, source, nil, "make", "dist")
	return filepath.Join(source, "dist")
}
