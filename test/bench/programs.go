package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

var hive4 = tools.JDBC("org.apache.hive:hive-jdbc:4.1.0:standalone")

// A program is a client in another language, which stays up so that it is warm when timed. It reads
// lines of four fields with tabs between: where to connect, whether to do so afresh, whether to hash
// the values, and a statement. It answers each with the number of rows and the sum of their hashes.
type program struct {
	cmd      *exec.Cmd
	requests io.Writer
	answers  *bufio.Scanner
	stderr   bytes.Buffer
}

// startProgram runs a file from testdata until ctx ends. It logs in as the bench's user.
func startProgram(ctx context.Context, script string, env []string, argv ...string) (*program, error) {
	root, err := stack.Root()
	if err != nil {
		return nil, err
	}
	args := slices.Concat(argv[1:], []string{filepath.Join(root, "test", "bench", "testdata", script), user})
	p := &program{cmd: exec.CommandContext(ctx, argv[0], args...)}
	p.cmd.Env, p.cmd.Stderr, p.cmd.SysProcAttr = append(os.Environ(), env...), &p.stderr, stack.StopWithParent()
	requests, inErr := p.cmd.StdinPipe()
	answers, outErr := p.cmd.StdoutPipe()
	p.requests, p.answers = requests, bufio.NewScanner(answers)
	return p, errors.Join(inErr, outErr, p.cmd.Start())
}

// startJDBC takes a tool whose jars are in its directory or, as Spark's are, in jars below it.
func startJDBC(ctx context.Context, driver tools.Tool, env []string, classPath ...string) (*program, error) {
	dir, err := driver.Get(ctx)
	if err != nil {
		return nil, err
	}
	java, err := tools.JDK.Program(ctx, "java")
	if err != nil {
		return nil, err
	}
	classPath = slices.Concat(classPath, []string{filepath.Join(dir, "*"), filepath.Join(dir, "jars", "*")})
	return startProgram(ctx, "Fetch.java", env, java, "-XX:+UseSerialGC", "-cp", strings.Join(classPath, string(os.PathListSeparator)))
}

// startPython adds Spark's own Python packages to those of a tool.
func startPython(ctx context.Context, script string, packages tools.Tool) (*program, error) {
	dir, err := packages.Get(ctx)
	if err != nil {
		return nil, err
	}
	home, err := tools.Spark.Get(ctx)
	if err != nil {
		return nil, err
	}
	archives, _ := filepath.Glob(filepath.Join(home, "python", "lib", "*.zip"))
	path := strings.Join(append(archives, dir), string(os.PathListSeparator))
	return startProgram(ctx, script, []string{"PYTHONPATH=" + path, "no_proxy=*"}, "python3")
}

// to returns a client that reaches a server through the program.
func (p *program) to(target string) client {
	return func(_ context.Context, sql string, fresh bool, a *answer) error {
		_, err := fmt.Fprintf(p.requests, "%s\t%t\t%t\t%s\n", target, fresh, a.hashed, strings.Join(strings.Fields(sql), " "))
		if err != nil || !p.answers.Scan() {
			return fmt.Errorf("the client ended: %w\n%s", errors.Join(err, p.cmd.Wait()), &p.stderr)
		}
		_, err = fmt.Sscan(p.answers.Text(), &a.rows, &a.sum)
		return err
	}
}
