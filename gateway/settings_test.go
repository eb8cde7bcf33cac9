package gateway_test

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway"
)

// load always uses the same path, so that results compare equal.
func load(t *testing.T, dir, text string) (gateway.Settings, error) {
	t.Helper()
	path := filepath.Join(dir, "kitsune.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return gateway.LoadSettings(path)
}

func TestAFileReadsTheSameHoweverItWasSaved(t *testing.T) {
	dir := t.TempDir()
	clean := "log_level: debug\nengines:\n  lease: 30m\nlisteners:\n  - address: 127.0.0.1:1\n    max_message_size: 2g\n"
	want, err := load(t, dir, clean)
	require.NoError(t, err)
	require.EqualValues(t, 30*time.Minute, want.Engines.Lease)

	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"# a comment\n---\n" + strings.NewReplacer("30m", "PT30M # half an hour", "2g", `"2G"`, "debug", "DEBUG").Replace(clean),
	} {
		got, err := load(t, dir, text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, text := range []string{"", "# nothing yet\n"} {
		_, err = load(t, dir, text)
		require.NoError(t, err)
	}
}

func TestABadFileNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"engines:\n  leese: 1m\n":                      `\[2:3\] unknown field "leese"`,
		"data_dir: a\nengines:\n  lease: soon\n":       `\[3:.*soon`,
		"data_dir: a\ndata_dir: b\n":                   `\[2:1\].*data_dir`,
		"listeners: 127.0.0.1:1\n":                     `\[1:12\]`,
		"data_dir: a\n---\nlog_level: debug\n":         `more than one YAML document`,
		"engines:\n\tlease: 1m\n":                      `\[2:1\]`,
		"engines: {max_concurrent_launches: plenty}\n": `\[1:36\] this must be a whole number`,
	} {
		_, err := load(t, t.TempDir(), text)
		require.Error(t, err, text)
		assert.Regexp(t, `kitsune\.yaml.*`+want, err.Error())
	}
}

func TestSettingsThatCannotWorkAreRefusedAtStart(t *testing.T) {
	for text, want := range map[string]string{
		"runtimes: {new: {spark_home: /}}":               `runtime "new": / is not a Spark installation`,
		"clusters: {big: {type: mesos}}":                 `cluster "big": its type is "mesos"`,
		"clusters: {local: {readable_paths: [data]}}":    `path "data" is not absolute`,
		"clusters: {a: {type: local}, b: {type: local}}": "only one cluster may be local",
	} {
		s, err := load(t, t.TempDir(), text+"\nlisteners: [{address: '127.0.0.1:0'}]\nadmin: {listen: '127.0.0.1:0'}")
		require.NoError(t, err)
		s.DataDir = t.TempDir()
		_, err = gateway.New(t.Context(), s, "test", slog.New(slog.DiscardHandler))
		require.ErrorContains(t, err, want)
	}
}
