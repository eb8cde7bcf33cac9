// Package run_test runs the shell blocks of the README, and of the pages about the admin API.
package run_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

const root = "../../.."

func read(t *testing.T, path string) string {
	content, err := os.ReadFile(filepath.Join(root, path))
	require.NoError(t, err)
	return string(content)
}

func shellBlocks(t *testing.T, page string) (blocks []string) {
	for _, m := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(read(t, page), -1) {
		blocks = append(blocks, m[1])
	}
	require.NotEmpty(t, blocks, page)
	return blocks
}

// shell runs a script in the repository, and then stops what it left in the background.
func shell(t *testing.T, script string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 15*time.Minute)
	defer cancel()
	cmd := exec.CommandContext(ctx, "bash", "-euc", "trap 'cd /; for job in $(jobs -p); do kill $job; done; wait' EXIT\n"+script)
	cmd.Dir, cmd.Env = root, append(os.Environ(), "TF_CLI_ARGS_apply=-auto-approve", "CHECKPOINT_DISABLE=1", "SPARK_BEELINE_OPTS=-Duser.home="+t.TempDir())
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, time.Minute
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}

// The block's other command runs tests, and is left to CI.
func TestTheDemoRuns(t *testing.T) {
	demo, rest, _ := strings.Cut(shellBlocks(t, "README.md")[0], "\n")
	require.Regexp(t, `^make test .*\n$`, rest)
	assert.Regexp(t, `east +\| 2 +\| 150`, shell(t, demo))
}

// One shell runs the README's gateway and then the shell blocks of the pages about its API, as a reader would.
// Only the ports and the directories are changed, so that a gateway of the developer's own is left alone.
func TestTheReadmesGatewayTakesTheCommandsShown(t *testing.T) {
	dir, sql, admin := t.TempDir(), stack.FreeAddress(t), stack.FreeAddress(t)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "main.tf"), []byte(read(t, "examples/quickstart/main.tf")), 0o600))

	script := []string{shellBlocks(t, "README.md")[1], "cd " + dir + "\n"}
	for _, path := range []string{"admin-api", "admin-access", "policy", "audit"} {
		script = append(script, shellBlocks(t, "docs/"+path+".md")...)
	}
	data := filepath.Join(dir, "data")
	out := shell(t, strings.NewReplacer(
		"kitsune serve", fmt.Sprintf("kitsune serve --listen %s --admin-listen %s --data-dir %s", sql, admin, data),
		"~/.local/share/kitsune", data, "127.0.0.1:10009", sql, "127.0.0.1:10099", admin, "examples/quickstart", dir,
	).Replace(strings.Join(script, "")))
	for _, want := range []string{`Apply complete! Resources: 4 added`, `\| alice +\|`, `"allowed":true`, `"secret":"kitsune_`, `"alice": \d`} {
		assert.Regexp(t, want, out)
	}
}
