package install

import (
	"archive/zip"
	"crypto/rand"
	"debug/elf"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/release"
)

var (
	providerPrefix = "terraform-provider-kitsune_" + release.Version()
	providerZip    = providerPrefix + "_" + platform + ".zip"
)

func TestFromPackages(t *testing.T) {
	dist := makeDist(t)
	hosts := newHosts(t, dist)
	t.Run("the provider is laid out for the Registry", func(t *testing.T) { testRegistryLayout(t, dist) })
	t.Run("the archive makes an image", func(t *testing.T) { testImage(t, hosts, dist) })
	t.Run("the deb runs under systemd", func(t *testing.T) { testDeb(t, hosts) })
}

func testRegistryLayout(t *testing.T, dist string) {
	manifest := providerPrefix + "_manifest.json"
	checked := run(t, dist, []string{"LC_ALL=C"}, "sha256sum", "--check", providerPrefix+"_SHA256SUMS")
	assert.Equal(t, providerZip+": OK\n"+manifest+": OK\n", checked)
	text, err := os.ReadFile(filepath.Join(dist, manifest))
	require.NoError(t, err)
	assert.JSONEq(t, `{"version": 1, "metadata": {"protocol_versions": ["6.0"]}}`, string(text))

	archive, err := zip.OpenReader(filepath.Join(dist, providerZip))
	require.NoError(t, err)
	defer archive.Close()
	names, err := fs.Glob(archive, "*")
	require.NoError(t, err)
	assert.Equal(t, []string{"LICENSE", "terraform-provider-kitsune_v" + release.Version()}, names)
}

func testImage(t *testing.T, hosts hosts, dist string) {
	dir := t.TempDir()
	require.NoError(t, os.Chmod(dir, 0o755))
	run(t, dir, nil, "tar", "-xzf", filepath.Join(dist, "kitsune_"+release.Version()+"_"+platform+".tar.gz"))
	binary, err := elf.Open(filepath.Join(dir, "kitsune"))
	require.NoError(t, err)
	defer binary.Close()
	assert.Nil(t, binary.Section(".interp"), "a static binary needs no loader")

	tag := "localhost/kitsune-gateway:" + strings.ToLower(rand.Text())
	require.NoError(t, hosts.cli.Build(t.Context(), tag, hosts.image, filepath.Join(dir, "Containerfile"), dir))
	t.Cleanup(func() { hosts.tidy(t, "rmi", tag) })

	h := hosts.start(t, "--volume", dir+":/archive:ro", tag)
	assert.Equal(t, "185\n", h.sh(t, "id -u"))
	h.await(t, "test -s /var/lib/kitsune/admin.token")
	h.quickstart(t, "/archive/examples/quickstart")
}

func testDeb(t *testing.T, hosts hosts) {
	// systemd needs CAP_SYS_ADMIN, and no AppArmor profile, to give a service its own mounts.
	h := hosts.start(t, "--systemd", "always", "--cap-add", "SYS_ADMIN", "--security-opt", "apparmor=unconfined",
		hosts.image, "/lib/systemd/systemd", "--unit", "basic.target")
	h.await(t, "systemctl is-active basic.target")
	const journal = "journalctl --sync && journalctl --unit kitsune --output cat"
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(h.try(journal))
		}
	})
	install := "dpkg --install /dist/kitsune_" + release.Version() + "_" + runtime.GOARCH + ".deb"
	h.sh(t, install)
	assert.Contains(t, h.sh(t, "kitsune version"), "kitsune "+release.Version()+" (")
	assert.Equal(t, "root kitsune 750\n", h.sh(t, "stat --format '%U %G %a' /etc/kitsune"))
	assert.Empty(t, h.sh(t, "systemd-analyze verify kitsune.service 2>&1"))
	h.sh(t, "systemd-analyze security --threshold 15 kitsune.service") // an exposure of at most 1.5 in 10

	t.Log("A misspelt key fails the start, with its line")
	_, err := h.try("cp /etc/kitsune/kitsune.yaml /root && sed -i 's/^data_dir/data_dri/' /etc/kitsune/kitsune.yaml && systemctl start kitsune")
	require.ErrorContains(t, err, "Job for kitsune.service failed")
	assert.Regexp(t, `/etc/kitsune/kitsune.yaml: \[\d+:1\] unknown field "data_dri"`, h.sh(t, journal))

	t.Log("With no Spark it starts, and says how to get one")
	h.sh(t, "cp /root/kitsune.yaml /etc/kitsune && systemctl enable kitsune && systemctl restart kitsune")
	h.await(t, journal+" | grep 'no Spark.*runtimes.*pip install'")

	t.Log("With the sample's runtime it runs the quickstart")
	h.sh(t, "sed -i '/^#runtimes:/,/spark_home/s/^#//' /etc/kitsune/kitsune.yaml && systemctl restart kitsune")
	h.quickstart(t, "/usr/share/kitsune/quickstart")
	const sql = "kitsune sql --user alice "
	assert.Contains(t, h.sh(t, sql+`"CREATE TABLE kept USING parquet AS SELECT 6 * 7 AS n; SELECT n FROM kept"`), "42")

	t.Log("Its engines are confined as well as the service")
	assert.NotContains(t, h.sh(t, journal), "not confined")
	_, err = h.try(sql + "'SELECT * FROM text.`/var/lib/kitsune/admin.token`'")
	require.ErrorContains(t, err, "Permission denied")
	assert.Contains(t, h.sh(t, "grep ' / / ' /proc/$(systemctl show --value --property MainPID kitsune)/mountinfo"), " / / ro,")

	t.Log("An upgrade restarts it, and keeps its file and its resources")
	const pid = "systemctl show --value --property MainPID kitsune"
	before := h.sh(t, pid)
	h.sh(t, install)
	assert.NotContains(t, []string{before, "0\n"}, h.sh(t, pid))
	h.sh(t, "grep ^runtimes /etc/kitsune/kitsune.yaml")
	assert.Contains(t, h.sh(t, "KITSUNE_TOKEN=$(cat /var/lib/kitsune/admin.token) kitsune route alice"), "interactive")

	t.Log("A purge stops everything and keeps the data")
	h.sh(t, "dpkg --purge kitsune")
	assert.Empty(t, h.sh(t, "pgrep --list-full --uid kitsune || true"))
	assert.Empty(t, h.sh(t, "find /etc -name 'kitsune*'"))
	h.sh(t, "ls /var/lib/kitsune/keyring /var/lib/kitsune/warehouse/kept/*.parquet")
}
