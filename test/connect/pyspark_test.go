package connect

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

const caseTimeout = 4 * time.Minute

// python is an interpreter with PySpark's libraries. The client and the engines' workers both use it,
// since a UDF needs the same version on both sides.
type python struct {
	program  string
	readable []string // what a confined engine must reach to run it
}

func findPython(t *testing.T) python {
	t.Helper()
	packages, err := tools.PySparkLibraries.Get(t.Context())
	require.NoError(t, err)
	out, err := exec.CommandContext(t.Context(), "python3", "-c", "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')").Output()
	require.NoError(t, err)
	found, dir := strings.Split(strings.TrimSpace(string(out)), "\n"), t.TempDir()
	p := python{program: filepath.Join(dir, "python"), readable: append(found[1:], dir, packages)}
	script := fmt.Sprintf("#!/bin/sh\nPYTHONPATH=\"$PYTHONPATH\":%q exec %q \"$@\"\n", packages, found[0])
	require.NoError(t, os.WriteFile(p.program, []byte(script), 0o700))
	return p
}

// pyspark is one client process, which runs the cases under testdata by name.
type pyspark struct {
	cases   io.Writer
	answers *bufio.Reader
	process *os.Process
}

func startPySpark(t *testing.T, p python, env ...string) *pyspark {
	t.Helper()
	home, err := tools.Spark.Get(t.Context())
	require.NoError(t, err)
	archives, err := filepath.Glob(filepath.Join(home, "python", "lib", "*.zip"))
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), p.program, filepath.Join("testdata", "client.py"))
	cmd.Env = append(append(os.Environ(), env...), "PYTHONPATH="+strings.Join(archives, ":"), "PYTHONPYCACHEPREFIX="+t.TempDir(), "no_proxy=*", "SPARK_CONNECT_MODE_ENABLED=1")
	cmd.Stderr, cmd.SysProcAttr = t.Output(), stack.StopWithParent()
	cases, err := cmd.StdinPipe()
	require.NoError(t, err)
	answers, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test's context has killed it
	return &pyspark{cases, bufio.NewReader(answers), cmd.Process}
}

// run returns what a case returns.
func (p *pyspark) run(t *testing.T, name string, args ...string) string {
	t.Helper()
	defer time.AfterFunc(caseTimeout, func() { _ = p.process.Kill() }).Stop()
	require.NoError(t, json.NewEncoder(p.cases).Encode(append([]string{name}, args...)))
	line, err := p.answers.ReadBytes('\n')
	require.NoError(t, err, "PySpark exited, or the case took over %s", caseTimeout)
	var answer struct{ Value, Failure string }
	require.NoError(t, json.Unmarshal(line, &answer))
	if answer.Failure != "" {
		t.Fatal(answer.Failure)
	}
	return answer.Value
}
