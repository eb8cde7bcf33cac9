package gateway_test

import (
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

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
	const clean = `log_level: warn
audit: {required: true, max_files: 4}
engines:
  lease: 30m
listeners:
  - address: 127.0.0.1:1
    max_message_size: 2g
    methods: [kerberos]
    sasl_qop: [auth-conf]
authentication:
  kerberos:
    auth_to_local: |
      RULE:[1:$1]
      DEFAULT
runtimes:
  a: {spark_home: /spark}
  b: {spark_home: /spark}
`
	want, err := load(t, dir, clean)
	require.NoError(t, err)
	require.EqualValues(t, 30*time.Minute, want.Engines.Lease)
	require.Equal(t, slog.LevelWarn, want.LogLevel.Level())

	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	require.NoError(t, err)
	respelt := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	for name, text := range map[string]string{
		"by Notepad":       "\ufeff" + crlf,
		"by PowerShell":    utf16,
		"with comments":    "# a comment\n---\n" + respelt("30m", "30m # half an hour"),
		"between dividers": "---\n# a header\n---\n" + clean + "---\n",
		"in other units":   respelt("30m", "PT30M", "2g", "2048MiB", "true", "yes"),
		"in capitals":      respelt("30m", "30M", "2g", "2G", "warn", "WARNING", "true", "TRUE", "[kerberos]", "[KERBEROS]", "auth-conf", "AUTH-CONF"),
		"by a template":    respelt("30m", `"30m"`, "true", `"true"`, "4", `"4"`),
		"with an anchor":   respelt("a: {", "a: &a {", "b: {spark_home: /spark}", "b: {<<: *a}"),
	} {
		got, err := load(t, dir, text)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
	for _, text := range []string{"", "# nothing yet\n", "engines:\n"} {
		_, err = load(t, dir, text)
		require.NoError(t, err)
	}
}

func TestYAML12IsRead(t *testing.T) {
	s, err := load(t, t.TempDir(), `%YAML 1.2
---
admin: {listen: :10099}
traces: {endpoint: http://collector/?a=b}
data_dir: "\/srv"`)
	require.NoError(t, err)
	assert.Equal(t, []string{":10099", "http://collector/?a=b", "/srv"}, []string{s.Admin.Listen, s.Traces.Endpoint, s.DataDir})
}

func TestNamesThatLookLikeNumbersStayAsTyped(t *testing.T) {
	s, err := load(t, t.TempDir(), "groups: {static: {0123: [007, 1.10, 1e3, 0x1F, no, 2026-01-02]}}")
	require.NoError(t, err)
	assert.Equal(t, map[string][]string{"0123": {"007", "1.10", "1e3", "0x1F", "no", "2026-01-02"}}, s.Groups.Static)
}

func TestABadFileNamesTheCauseAndItsLine(t *testing.T) {
	for text, want := range map[string]string{
		"engines:\n  leese: 1m\n":                                  `\[2:3\] unknown field "leese": the keys here are lease, `,
		"# a\n# b\n\nengines: # c\n  leese: 1m\n":                  `\[5:3\] unknown field "leese"`,
		"clusters:\n  big:\n    keytabb: x\n":                      `\[3:5\] unknown field "keytabb".* keytab,`,
		"listeners:\n  - tls:\n      cert: x\n":                    `\[3:7\] unknown field "cert"`,
		"audit:\n  max_files: 30\nengines:\n  lease: 30\n":         `\[4:10\] "30" is not a duration`,
		"engines: {lease: [1m]}\n":                                 `\[1:18\] this must be a single value`,
		"log_level: loud\n":                                        `\[1:12\] "loud" is not a log level`,
		"data_dir: a\ndata_dir: b\n":                               `\[2:1\].*"data_dir" already defined`,
		"data_dir:/srv\n":                                          `\[1:1\].*a space after each colon`,
		"listeners: 127.0.0.1:1\n":                                 `\[1:12\] this must be a list`,
		"data_dir: a\n---\nlog_level: debug\n":                     `\[3:1\].*more than one YAML document`,
		"data_dir: a\n---\n---\nlog_level: debug\n":                `\[4:1\].*more than one YAML document`,
		"engines:\n\tlease: 1m\n":                                  `\[2:1\].*not tabs`,
		"# a\ndata_dir: a\nengines:\n  lease: 1m\n keyring: k\n\n": `\[5:2\].*indentation`,
		"data_dir: a\nengines: &e {<<: *e}\n":                      `\[2:.*cyclic`,
		"engines: {max_concurrent_launches: plenty}\n":             `\[1:36\] this must be a whole number`,
		"engines: {max_concurrent_launches: 1.5}\n":                `\[1:36\] this must be a whole number`,
		"audit: {required: perhaps}\n":                             `\[1:19\] this must be true or false`,
	} {
		for _, saved := range []string{text, "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")} {
			_, err := load(t, t.TempDir(), saved)
			require.Error(t, err, saved)
			assert.Regexp(t, `kitsune\.yaml: `+want, err.Error())
		}
	}
}

func TestCapitalsAndATildeAreUnderstood(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Chdir(t.TempDir())
	dir := t.TempDir()
	s, err := load(t, dir, `data_dir: ~/data
log_format: JSON
listeners: [{address: '127.0.0.1:0', transport: HTTP}]
admin: {listen: '127.0.0.1:0'}
groups: {source: OS}
clusters: {here: {type: LOCAL}}`)
	require.NoError(t, err)
	log, err := s.Logger(io.Discard)
	require.NoError(t, err)
	g, err := gateway.New(t.Context(), s, "test", log)
	require.NoError(t, err)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	require.NoError(t, g.Run(stopped, stopped))
	assert.FileExists(t, filepath.Join(home, "data", "keyring"))

	var checks []string
	gateway.Examine(t.Context(), filepath.Join(dir, "kitsune.yaml"), "", func(f gateway.Finding) { checks = append(checks, f.Check) })
	assert.Contains(t, checks, "cluster here")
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
