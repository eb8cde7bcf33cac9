package install

import (
	"context"
	_ "embed" // the Containerfile
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/container"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const commandTimeout = 5 * time.Minute

//go:embed testdata/Containerfile
var containerfile []byte

// hosts starts containers that have Debian, systemd, Java, Spark, Terraform and the packages in
// /dist. Each has only a loopback of its own, so the gateway can take its default ports.
type hosts struct {
	cli     container.CLI
	image   string
	options []string
}

func newHosts(t *testing.T, dist string) hosts {
	t.Helper()
	cli, err := container.Find()
	require.NoError(t, err)
	image, err := cli.Image(t.Context(), "kitsune-host", containerfile)
	require.NoError(t, err)
	spark, err := tools.Spark.Get(t.Context())
	require.NoError(t, err)
	terraform, err := tools.Terraform.Program(t.Context(), "terraform")
	require.NoError(t, err)
	return hosts{cli, image, append([]string{
		"--network", "none", "--hostname", "localhost", "--security-opt", "label=disable",
		"--volume", dist + ":/dist:ro", "--volume", spark + ":/opt/spark:ro", "--volume", terraform + ":/usr/local/bin/terraform:ro",
	}, container.Limits...)}
}

// start takes further options, then the image and its command.
func (hs hosts) start(t *testing.T, args ...string) host {
	t.Helper()
	id, err := hs.cli.Run(t.Context(), slices.Concat([]string{"run", "--detach"}, hs.options, args)...)
	require.NoError(t, err)
	h := host{hs.cli, strings.TrimSpace(id)}
	t.Cleanup(func() {
		if t.Failed() {
			log, _ := hs.cli.Command(context.Background(), "logs", h.id).CombinedOutput()
			t.Logf("the container's output:\n%s", log)
		}
		hs.tidy(t, "rm", "--force", "--volumes", h.id)
	})
	return h
}

// tidy runs a command after the test's context has ended.
func (hs hosts) tidy(t *testing.T, args ...string) {
	t.Helper()
	_, err := hs.cli.Run(context.WithoutCancel(t.Context()), args...)
	assert.NoError(t, err)
}

type host struct {
	cli container.CLI
	id  string
}

func (h host) try(script string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	return h.cli.Run(ctx, "exec", h.id, "sh", "-c", script)
}

func (h host) sh(t *testing.T, script string) string {
	t.Helper()
	out, err := h.try(script)
	require.NoError(t, err)
	return out
}

func (h host) await(t *testing.T, script string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := h.try(script)
		assert.NoError(c, err)
	}, time.Minute, 500*time.Millisecond)
}

// quickstart installs the provider's zip in a new home, and runs the example that a package brought.
func (h host) quickstart(t *testing.T, example string) {
	t.Helper()
	assertQuickstartRan(t, h.sh(t, `set -e
export HOME=$(mktemp -d) SQL_ADDRESS=127.0.0.1:10009
export KITSUNE_ENDPOINT=http://127.0.0.1:10099 KITSUNE_TOKEN=$(cat /var/lib/kitsune/admin.token)
mkdir -p ~/`+plugins+`
cp /dist/`+providerZip+` ~/`+plugins+`
cp -r `+example+` ~/quickstart
cd ~/quickstart
`+quickstart))
}
