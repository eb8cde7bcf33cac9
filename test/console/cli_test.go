package console_test

import (
	"bufio"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tlsfiles/tlstest"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, 45*time.Second, 200*time.Millisecond)
}

func command(t *testing.T, g *stack.Gateway, args ...string) *exec.Cmd {
	binary, err := stack.Binary()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), binary, args...)
	cmd.Env = append(os.Environ(), "KITSUNE_ENDPOINT="+g.Endpoint, "KITSUNE_TOKEN="+g.Token, "KITSUNE_ADDRESS="+g.SQL)
	return cmd
}

// kitsune runs a command that must succeed, and returns its standard output.
func kitsune(t *testing.T, g *stack.Gateway, args ...string) string {
	t.Helper()
	cmd, complaint := command(t, g, args...), new(strings.Builder)
	cmd.Stderr = complaint
	out, err := cmd.Output()
	require.NoError(t, err, "%q: %s%s", args, out, complaint)
	return string(out)
}

// failing runs a command that must fail, and returns all that it printed.
func failing(t *testing.T, g *stack.Gateway, args ...string) string {
	t.Helper()
	out, err := command(t, g, args...).CombinedOutput()
	require.Error(t, err, "%q: %s", args, out)
	return string(out)
}

func testSQL(t *testing.T, g *stack.Gateway, overHTTP string) {
	const query = "SELECT current_user() u, '=1+1' `a,b`, NULL n, -1.50 d, array(1) a"
	assert.Equal(t, "u      a,b   n     d      a\nalice  =1+1  NULL  -1.50  [1]\n", kitsune(t, g, "sql", "-u", "alice", query))
	assert.Equal(t, "u,\"a,b\",n,d,a\nalice,'=1+1,,-1.50,[1]\n", kitsune(t, g, "sql", "-u", "alice", "--format", "csv", query))
	assert.JSONEq(t, `{"u":"alice","a,b":"=1+1","n":null,"d":"-1.50","a":"[1]"}`, kitsune(t, g, "sql", "-u", "alice", "--json", query))
	assert.JSONEq(t, `{"a":1,"a_2":2}`, kitsune(t, g, "sql", "-u", "alice", "--json", "SELECT 1 a, 2 a"))
	assert.Equal(t, "u\nalice\n", kitsune(t, g, "sql", "-u", "alice", "--address", overHTTP, "--http", "SELECT current_user() u"))
	assert.Contains(t, failing(t, g, "sql", "--address", overHTTP, "--http-path", "other", "SELECT 1"), "404")
	assert.Equal(t, 25_001, strings.Count(kitsune(t, g, "sql", "-u", "alice", "--format", "csv", "SELECT * FROM range(25000)"), "\n"))

	file := filepath.Join(t.TempDir(), "report.sql")
	require.NoError(t, os.WriteFile(file, []byte("\ufeff-- one; two\r\nCREATE TEMP VIEW v AS SELECT '${day};' d;\r\nBEGIN SELECT d FROM v; END;\r\nSELECT nope;\r\nSELECT 'unreached'"), 0o600))
	out := failing(t, g, "sql", "-u", "alice", "-f", file, "--var", "day=monday")
	assert.Regexp(t, `^d\nmonday;\nError: statement 3 of 4: \[UNRESOLVED_COLUMN`, out)
	assert.NotContains(t, out, "unreached")

	slow := command(t, g, "sql", "-u", "alice", "--progress", slowQuery+" WHERE 'interrupt' IS NOT NULL")
	progress, err := slow.StderrPipe()
	require.NoError(t, err)
	require.NoError(t, slow.Start())
	lines := bufio.NewScanner(progress)
	for lines.Scan() && !strings.Contains(lines.Text(), " of 30 tasks done") {
		t.Log(lines.Text())
	}
	require.NoError(t, slow.Process.Signal(os.Interrupt))
	assert.Error(t, slow.Wait())
	cancelled := g.Audited(t, "statement", "IS NOT NULL")
	assert.Equal(t, "canceled", cancelled["state"])
	assert.Positive(t, cancelled["task_seconds"])
}

func testCommands(t *testing.T, g *stack.Gateway) {
	s := g.Session(t, "alice", nil)
	op, err := s.Start(t.Context(), slowQuery)
	require.NoError(t, err)
	var statements []api.Statement
	eventually(t, func(c *assert.CollectT) {
		statements, _ = g.API.Statements(t.Context(), api.StatementFilter{})
		assert.True(c, len(statements) == 1 && statements[0].Tasks > 0)
	})
	require.NoError(t, json.Unmarshal([]byte(kitsune(t, g, "statements", "--json", "--user", "alice")), &statements))
	running := statements[0]
	assert.Regexp(t, running.ID+` +alice +interactive +running .* of 30 done`, kitsune(t, g, "statements"))
	assert.Contains(t, kitsune(t, g, "__complete", "statements", "stop", ""), running.ID)
	assert.Contains(t, kitsune(t, g, "completion", "bash"), "__complete")
	assert.Regexp(t, running.Session+` +alice`, kitsune(t, g, "sessions"))
	assert.Regexp(t, running.Engine+` +interactive +alice +default +active`, kitsune(t, g, "engines"))

	for _, list := range []string{"engines", "sessions", "statements"} {
		assert.Contains(t, failing(t, g, list, "--pool", "interactiv"), `no engine pool "interactiv"; the pools are: etl, interactive`)
		assert.Equal(t, "[]\n", kitsune(t, g, list, "--pool", "etl", "--json"))
	}

	kitsune(t, g, "block", "user", "alice", "--for", "PT10M", "--reason", "runaway job")
	assert.Regexp(t, `user +alice .* runaway job`, kitsune(t, g, "block"))
	assert.Contains(t, kitsune(t, g, "route", "alice"), "refused for now")
	_, err = s.Query(t.Context(), "SELECT 1")
	assert.ErrorContains(t, err, "runaway job")
	assert.Contains(t, failing(t, g, "sql", "-u", "alice", "SELECT 1"), "runaway job")
	kitsune(t, g, "unblock", "user", "alice")

	kitsune(t, g, "statements", "stop", running.ID[20:])
	assert.ErrorContains(t, op.Wait(t.Context()), "an administrator")
	assert.Equal(t, running.ID, g.Audited(t, "admin_action", "cancelling")["operation"])
	stack.Query(t, s, "SELECT 1")
	assert.Contains(t, kitsune(t, g, "statements", "--ended"), "catalog: TABLE_OR_VIEW_NOT_FOUND")
	kitsune(t, g, "sessions", "stop", running.Session)
	_, err = s.Query(t.Context(), "SELECT 1")
	assert.ErrorContains(t, err, "stopped the session")

	assert.Regexp(t, `(?s)Pool +etl.*Queue +etl`, kitsune(t, g, "route", "airflow"))
	assert.Contains(t, failing(t, g, "route", "alice", "--url", "jdbc:hive2://h/?spark.driver.memory=9g"), "refused: ")
	assert.Regexp(t, `(?s)etl +local +0 +2 +8.8 GiB +17.6 GiB.*default +local +1 +4 +5.5 GiB`, kitsune(t, g, "capacity"))
	assert.Regexp(t, `(?s)ok +store.*ok +spark runtime.*FAIL +launch in pool etl: .*NoSuchPlugin.*Fix: .*ok +launch in pool interactive`,
		failing(t, g, "doctor", "--data-dir", g.DataDir))
}

func testStopping(t *testing.T, g *stack.Gateway) {
	var stopped []api.Engine
	require.NoError(t, json.Unmarshal([]byte(kitsune(t, g, "engines", "--stopped", "--pool", "etl", "--json")), &stopped))
	assert.Contains(t, kitsune(t, g, "engines", "logs", stopped[0].ID), "NoSuchPlugin", "a log outlives its engine")

	s := g.Session(t, "alice", nil)
	stack.Query(t, s, "SELECT 1")
	engines, err := g.API.Engines(t.Context(), api.EngineFilter{Owner: "alice"})
	require.NoError(t, err)
	assert.Contains(t, kitsune(t, g, "drain", "pool", "interactive"), "draining: 1")
	stack.Query(t, s, "SELECT 1")
	kitsune(t, g, "engines", "stop", engines[0].ID)
	_, err = s.Query(t.Context(), "SELECT 1")
	assert.ErrorContains(t, err, "an administrator stopped it")
}

func TestConnectionFailuresNameTheirLayer(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	cert, passwords := ca.Issue(t, "gateway"), filepath.Join(t.TempDir(), "passwords")
	require.NoError(t, os.WriteFile(passwords, nil, 0o600))
	listener := "listeners: [{address: '127.0.0.1:0', tls: {cert_file: " + cert.CertFile + ", key_file: " + cert.KeyFile + "}}]\n"
	g := stack.Start(t, stack.Options{NoSpark: true, Config: listener})
	assert.Contains(t, failing(t, g, "sql", "--tls", "SELECT 1"), "[layer: tls]")
	assert.Contains(t, failing(t, g, "sql", "--ca-file", ca.CertFile, "SELECT 1"), "[layer: policy]")
	g.Options.Config += "authentication: {password_file: " + passwords + "}"
	require.NoError(t, g.Restart(t.Context()))
	assert.Contains(t, failing(t, g, "sql", "--ca-file", ca.CertFile, "SELECT 1"), "[layer: login]")
	kitsune(t, g, "drain", "gateway", g.Endpoint)
	require.NoError(t, g.Wait())
	assert.Contains(t, failing(t, g, "sql", "SELECT 1"), "[layer: network]")

	t.Run("and doctor gives each fault its fix", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "kitsune.yaml")
		doctor := func(config string) string {
			require.NoError(t, os.WriteFile(file, []byte(config), 0o600))
			return failing(t, g, "doctor", "--config", file, "--data-dir", g.DataDir)
		}
		assert.Regexp(t, `FAIL +config: .*\[1:1\].*\n +Fix`, doctor("ports: []"))
		out := doctor(listener + "admin: {tls: {cert_file: " + cert.CertFile + ", key_file: " + ca.KeyFile + "}}\n" +
			"authentication: {kerberos: {keytab: " + passwords + ", principals: [hive/h@R]}}\nruntimes: {default: {spark_home: " + t.TempDir() + "}}")
		for _, check := range []string{"admin.tls", "keytab", "spark", "gateway"} {
			assert.Regexp(t, `FAIL +`+check+`: .*\n +Fix: `, out)
		}
		assert.Regexp(t, `(?s)listeners\[0\].tls: the certificate for \[localhost\].*ok +store: .*can be read`, out)
	})
}
