package console_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const examples = "../../examples/monitoring/"

var prometheus = tools.Tool{
	Name: "prometheus", Want: "Prometheus 2.34 or later",
	Find: tools.OnPath(`prometheus`, "prometheus", "--version"), Sources: []tools.Source{tools.Conda("prometheus=2.34.0")},
}

func read(t *testing.T, path string) []byte {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

func scrape(t *testing.T, g *stack.Gateway) string {
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, g.Endpoint+"/metrics", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(text)
}

func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct {
			Targets []struct {
				Expr string `json:"expr"`
			} `json:"targets"`
		} `json:"panels"`
	}
	require.NoError(t, json.Unmarshal(read(t, examples+"dashboard.json"), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	require.NotEmpty(t, queries)
	return queries
}

func TestPrometheusAcceptsTheExamples(t *testing.T) {
	var rules []fields
	for i, query := range dashboardQueries(t) {
		rules = append(rules, fields{"record": fmt.Sprint("panel", i), "expr": query})
	}
	text, err := yaml.Marshal(fields{"groups": []fields{{"name": "dashboard", "rules": rules}}})
	require.NoError(t, err)
	dir := t.TempDir()
	for name, text := range map[string][]byte{
		"dashboard.yaml": text, "alerts.yaml": read(t, examples+"alerts.yaml"), "prometheus.yml": []byte("rule_files: [dashboard.yaml, alerts.yaml]"),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	program, err := prometheus.Program(t.Context(), "prometheus")
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), program, "--web.listen-address=127.0.0.1:0")
	cmd.Dir = dir
	stderr, err := cmd.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	// It exits instead if a rule or a query is malformed.
	var said strings.Builder
	for lines := bufio.NewScanner(stderr); !strings.Contains(said.String(), "Server is ready") && lines.Scan(); {
		said.WriteString(lines.Text() + "\n")
	}
	assert.Contains(t, said.String(), "Server is ready")
}

// testMetrics comes last, when the gateway has seen a little of everything.
func testMetrics(t *testing.T, g *stack.Gateway) {
	s := g.Session(t, "alice", nil)
	stack.Query(t, s, "SELECT java_method('java.lang.Thread', 'sleep', id * 1000) FROM range(0, 2, 1, 2) skewed")
	op, err := s.Start(t.Context(), slowQuery)
	require.NoError(t, err)
	defer op.Close(t.Context())
	var metrics string
	eventually(t, func(c *assert.CollectT) {
		metrics = scrape(t, g)
		assert.Contains(c, metrics, `kitsune_statements{pool="interactive",state="running"} 1`)
		assert.Contains(c, metrics, `kitsune_engine_max_statements{pool="interactive"} 1`)
	})
	value := func(series string) float64 {
		match := regexp.MustCompile(`(?m)^kitsune_` + regexp.QuoteMeta(series) + ` (\S+)$`).FindStringSubmatch(metrics)
		require.NotNil(t, match, series)
		n, err := strconv.ParseFloat(match[1], 64)
		require.NoError(t, err)
		return n
	}
	for _, name := range []string{
		"connect_seconds_sum", "cold_start_seconds_sum", "warm_start_seconds_sum", "execution_seconds_sum", "fetch_seconds_sum", "analysis_seconds_sum",
		"task_seconds_total", "shuffle_write_bytes_total", "engine_heap_bytes", "engine_gc_seconds_total", "engine_executors",
	} {
		assert.Positive(t, value(name+`{pool="interactive"}`), name)
	}
	assert.Positive(t, value(`rpc_seconds_count{method="FetchResults"}`))
	assert.Equal(t, 1.0, value("connections"))
	assert.Equal(t, 2.0, value(`engine_stops_total{cause="administrator",pool="interactive"}`))
	assert.Zero(t, value(`engine_stops_total{cause="lost",pool="interactive"}`))
	assert.Positive(t, value(`engine_launch_seconds_count{outcome="failed",pool="etl"}`))
	assert.NotRegexp(t, `alice|airflow|<img`, metrics, "no label holds what a client chose")

	// A gateway without authentication counts no logins.
	guarded := stack.Start(t, stack.Options{NoSpark: true, Config: "authentication: {password_file: " + os.DevNull + "}"})
	_, err = guarded.Open(t.Context(), "alice", nil)
	require.Error(t, err)
	metrics += scrape(t, guarded)

	queries := dashboardQueries(t)
	for _, match := range regexp.MustCompile(`expr: (.*)`).FindAllSubmatch(read(t, examples+"alerts.yaml"), -1) {
		queries = append(queries, string(match[1]))
	}
	for _, query := range queries {
		for _, name := range regexp.MustCompile(`\b(kitsune|go|process)_\w+`).FindAllString(query, -1) {
			series := regexp.MustCompile(`(?m)^` + name + `[{ ].*`).FindString(metrics)
			assert.NotEmpty(t, series, "%s in %s", name, query)
			for _, label := range regexp.MustCompile(`\b(pool|state|layer|outcome|cause|method|credential)\b`).FindAllString(query, -1) {
				assert.Contains(t, series, label+"=", query)
			}
		}
	}
	reference := string(read(t, "../../docs/metrics.md"))
	for _, match := range regexp.MustCompile(`# TYPE kitsune_(\w+)`).FindAllStringSubmatch(metrics, -1) {
		assert.Contains(t, reference, "`"+match[1]+"`")
	}
}
