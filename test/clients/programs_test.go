package clients

import (
	"bytes"
	"context"
	"encoding/json"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/beltran/gohive"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// dbt has PyHive too, whose HTTP transport behaves differently on Thrift 0.16.
var dbt = tools.Tool{Name: "dbt", Sources: []tools.Source{tools.Pip(
	"dbt-spark[PyHive]==1.11.0", "dbt-core==1.11.17", "pyhive==0.7.0", "thrift==0.16.0")}}

func get(t *testing.T, tool tools.Tool) string {
	dir, err := tool.Get(t.Context())
	require.NoError(t, err)
	return dir
}

func sparkJars(t *testing.T) string { return filepath.Join(get(t, tools.Spark), "jars") }

// execute runs a program that must succeed, and returns its standard output.
func execute(t *testing.T, env []string, program string, args ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), env...), &stdout, &stderr
	require.NoError(t, cmd.Run(), "%s\n%s", &stdout, &stderr)
	return stdout.String()
}

// java runs a source file with a directory of jars.
func java(t *testing.T, jars string, args ...string) string {
	t.Helper()
	return execute(t, nil, filepath.Join(get(t, tools.JDK), "bin", "java"), append([]string{
		"-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dfile.encoding=UTF-8", "--add-opens=java.base/java.nio=ALL-UNNAMED",
		"-cp", filepath.Join(jars, "*"),
	}, args...)...)
}

func python(t *testing.T, packages tools.Tool, args ...string) {
	t.Helper()
	execute(t, []string{
		"PYTHONPATH=" + get(t, packages), "PYTHONPYCACHEPREFIX=" + filepath.Join(gateway.Dir, "pycache"), "KITSUNE_PORT=" + ports()[0],
	}, "python3", args...)
}

// ports are those of the binary, NOSASL and HTTP listeners.
func ports() (ports []string) {
	for _, transport := range transports {
		_, port, _ := net.SplitHostPort(addresses[transport])
		ports = append(ports, port)
	}
	return ports
}

func jdbcURLs() []string {
	return []string{
		"jdbc:hive2://" + addresses[hs2client.Binary] + "/default",
		"jdbc:hive2://" + addresses[hs2client.NoSASL] + "/default;auth=noSasl",
		"jdbc:hive2://" + addresses[hs2client.HTTP] + "/default;transportMode=http;httpPath=cliservice",
	}
}

func TestJDBCDrivers(t *testing.T) {
	const hive, kyuubi = "org.apache.hive.jdbc.HiveDriver", "org.apache.kyuubi.jdbc.KyuubiHiveDriver"
	check := func(name, class string, jars func(*testing.T) string, urls ...string) {
		t.Run(name, func(t *testing.T) {
			out := java(t, jars(t), append([]string{"testdata/JdbcCheck.java", class}, urls...)...)
			assert.Equal(t, len(urls), strings.Count(out, "passed "), out)
		})
	}
	from := func(coordinate string) func(*testing.T) string {
		return func(t *testing.T) string { return get(t, tools.JDBC(coordinate)) }
	}
	check("Hive 2.3.10", hive, sparkJars, jdbcURLs()...)
	for _, version := range []string{"3.1.3", "4.0.1", "4.1.0"} {
		check("Hive "+version, hive, from("org.apache.hive:hive-jdbc:"+version+":standalone"), jdbcURLs()...)
	}
	check("Kyuubi 1.13.0", kyuubi, from("org.apache.kyuubi:kyuubi-hive-jdbc-shaded:1.13.0"), append(jdbcURLs(),
		"jdbc:kyuubi://"+addresses[hs2client.Binary]+"/spark_catalog/default;#kyuubi.operation.result.format=arrow;"+
			"kyuubi.engine.share.level=SERVER;kyuubi.session.name=nightly;kyuubi.operation.incremental.collect=true")...)
}

func TestBeelineRunsAScript(t *testing.T) {
	script := filepath.Join(t.TempDir(), "report.sql")
	require.NoError(t, os.WriteFile(script, []byte("-- a report\r\nuse shop;\r\nSELECT id, total\r\nFROM orders WHERE id = ${wanted};\r\n"+
		"SELECT current_timezone();\r\n!tables\r\n"), 0o600))
	for _, url := range jdbcURLs() {
		out, err := gateway.RunBeeline(t.Context(), "-u", url+"?spark.sql.session.timeZone=Asia/Tokyo#wanted=2", "-n", "alice",
			"--silent=true", "--outputformat=csv2", "-f", script)
		require.NoError(t, err)
		for _, want := range []string{"2,250.00", "Asia/Tokyo", "spark_catalog,shop,orders,TABLE,all orders"} {
			assert.Contains(t, out, want)
		}
	}
}

func TestPythonClients(t *testing.T) {
	for name, c := range map[string]struct {
		packages tools.Tool
		script   string
	}{
		"PyHive":                {tools.PythonClients, "pyhive_check.py"},
		"PyHive on Thrift 0.16": {dbt, "pyhive_check.py"},
		"SQLAlchemy":            {tools.PythonClients, "sqlalchemy_check.py"},
		"impyla":                {tools.PythonClients, "impyla_check.py"},
	} {
		t.Run(name, func(t *testing.T) {
			python(t, c.packages, append([]string{filepath.Join("testdata", c.script)}, ports()...)...)
		})
	}
}

func TestDbtBuildsAProject(t *testing.T) {
	project := t.TempDir()
	require.NoError(t, os.CopyFS(project, os.DirFS(filepath.Join("testdata", "dbt"))))
	dbtRun := func(args ...string) {
		python(t, dbt, slices.Concat([]string{"-m", "dbt.cli.main"}, args, []string{"--project-dir", project, "--profiles-dir", project})...)
	}
	s := connect(t, hs2client.Options{})
	t.Cleanup(func() {
		_, err := s.Query(context.WithoutCancel(t.Context()), "DROP SCHEMA IF EXISTS payments CASCADE")
		assert.NoError(t, err)
	})

	dbtRun("build", "--vars", "through: 2")
	assert.Equal(t, [][]any{{"Ann", int64(20)}, {"Zoë", int64(40)}}, query(t, s, "SELECT * FROM payments.totals ORDER BY 1"))

	query(t, s, "INSERT INTO payments.ledger VALUES (0, 0)") // survives only if the model is not rebuilt
	dbtRun("build", "--vars", "through: 3", "--select", "ledger")
	assert.Equal(t, [][]any{{"[0,1,2,3]"}}, query(t, s, "SELECT sort_array(collect_list(id)) FROM payments.ledger"))

	dbtRun("docs", "generate", "--vars", "through: 3")
	text, err := os.ReadFile(filepath.Join(project, "target", "catalog.json"))
	require.NoError(t, err)
	var docs struct {
		Nodes map[string]struct{ Columns map[string]any }
	}
	require.NoError(t, json.Unmarshal(text, &docs))
	assert.Contains(t, docs.Nodes["model.payments.totals"].Columns, "total")
}

func TestGohive(t *testing.T) {
	for i, auth := range []string{"NONE", "NOSASL", "NONE"} {
		configuration := gohive.NewConnectConfiguration()
		configuration.Username, configuration.Password = "alice", "any"
		if transports[i] == hs2client.HTTP {
			configuration.TransportMode = "http"
		}
		port, _ := strconv.Atoi(ports()[i])
		conn, err := gohive.Connect("127.0.0.1", port, auth, configuration)
		require.NoError(t, err)
		cursor := conn.Cursor()

		cursor.Exec(t.Context(), "SELECT id, customer, total FROM shop.orders WHERE id = 1")
		require.NoError(t, cursor.Err)
		assert.Equal(t, map[string]any{"id": int64(1), "customer": "Zoë", "total": "19.99"}, cursor.RowMap(t.Context()))

		// At the fetch size of 1,000, both this batch and its last row are past gohive's largest frame.
		cursor.Exec(t.Context(), "SELECT repeat('x', IF(id = 999, 20000000, 20000)) FROM range(0, 1000, 1, 1)")
		size := 0
		for cursor.HasMore(t.Context()) {
			var text string
			cursor.FetchOne(t.Context(), &text)
			require.NoError(t, cursor.Err)
			size += len(text)
		}
		assert.Equal(t, 999*20_000+20_000_000, size)

		cursor.Exec(t.Context(), "SELECT * FROM no_such_table")
		assert.ErrorContains(t, cursor.Err, "TABLE_OR_VIEW_NOT_FOUND")
		cursor.Close()
		assert.NoError(t, conn.Close())
	}
}
