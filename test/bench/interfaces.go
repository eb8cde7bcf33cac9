package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// A client runs a statement and reads its rows: on the session that it keeps or, if fresh, on a new one.
type client func(ctx context.Context, sql string, fresh bool, a *answer) error

type way struct {
	name string
	client
}

const everyListener = `
listeners:
  - address: 127.0.0.1:0
  - address: 127.0.0.1:0
    tls: &tls {cert_file: %[1]q, key_file: %[1]q}
  - address: 127.0.0.1:0
    transport: http
  - address: 127.0.0.1:0
    transport: http
    tls: *tls
  - address: %[2]s
    transport: connect
`

// interfaces times each way into one gateway and engine.
func interfaces(ctx context.Context, o options) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	dir, err := os.MkdirTemp("", "kitsune-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	certificate := filepath.Join(dir, "tls.pem")
	trust, err := writeCertificate(certificate)
	if err != nil {
		return err
	}
	port, err := stack.FreePort()
	if err != nil {
		return err
	}
	connect := fmt.Sprint("127.0.0.1:", port)
	l := &lab{options: o}
	defer func() { err = errors.Join(err, l.close()) }()
	if err := l.launchGateway(ctx, fmt.Sprintf(everyListener, certificate, connect)); err != nil {
		return err
	}
	about, err := l.gateway.API.Gateway(ctx)
	if err != nil {
		return err
	}
	var ways []way
	for i, name := range []string{"binary", "binary, TLS", "HTTP", "HTTPS"} {
		u, err := url.Parse(strings.TrimPrefix(about.JDBCURLs[i], "jdbc:"))
		if err != nil {
			return err
		}
		ways = append(ways, way{"Go client, " + name, compiled(u.Host, hs2client.Options{
			User: user, TLS: []*tls.Config{nil, trust}[i%2], Transport: []hs2client.Transport{hs2client.Binary, hs2client.HTTP}[i/2],
		})})
	}
	jdbc, err := startJDBC(ctx, hive4, nil)
	if err != nil {
		return err
	}
	pySpark, err := startPython(ctx, "fetch_pyspark.py", tools.PySparkLibraries)
	if err != nil {
		return err
	}
	return printWays(ctx, o.rows/4, o.runs, append(ways,
		way{"Hive JDBC 4.1, binary", jdbc.to(about.JDBCURLs[0])},
		way{"Hive JDBC 4.1, HTTP", jdbc.to(about.JDBCURLs[2])},
		way{"PySpark over Spark Connect, to Arrow", pySpark.to(connect)},
		way{"`kitsune sql`, CSV", command(l.gateway.SQL, "csv", 1)},
		way{"`kitsune sql`, JSON", command(l.gateway.SQL, "json", 0)}))
}

// printWays gives each way's time for a connection, a small result and a large one.
func printWays(ctx context.Context, rows, runs int, ways []way) error {
	table := make([][]any, len(ways))
	for _, work := range []struct {
		sql    string
		fresh  bool
		rounds rounds
	}{
		{mixed.query(rows), false, rounds{2, runs, true}},
		{smallQuery, false, rounds{20 * runs, 10 * runs, true}},
		{smallQuery, true, rounds{2 * runs, 4 * runs, true}},
	} {
		var sides []side
		for _, w := range ways {
			sides = append(sides, side{w.name, timed(func(ctx context.Context, a *answer) error { return w.client(ctx, work.sql, work.fresh, a) })})
		}
		samples, err := work.rounds.measure(ctx, sides...)
		if err != nil {
			return err
		}
		for i, s := range samples {
			table[i] = append(table[i], s[0])
		}
	}
	printHeading("Interface", fmt.Sprintf("%d rows x %s", rows, mixed.name), "Warm "+smallQuery, "Connect, query, close")
	for i, w := range ways {
		printRow(append([]any{w.name}, table[i]...)...)
	}
	return nil
}

func compiled(address string, o hs2client.Options) client {
	var kept *hs2client.Session
	return func(ctx context.Context, sql string, fresh bool, a *answer) (err error) {
		session := kept
		if fresh || kept == nil {
			if session, err = hs2client.Open(ctx, address, o); err != nil {
				return err
			}
		}
		_, err = a.query(ctx, session, sql)
		if fresh {
			return cmp.Or(err, session.Close(ctx))
		}
		kept = session
		return err
	}
}

// command starts the CLI for each statement, so its session is always fresh.
func command(address, format string, headerLines int) client {
	return func(ctx context.Context, sql string, _ bool, a *answer) error {
		out, err := cli(ctx, nil, "sql", "--address", address, "--user", user, "--format", format, sql)
		a.rows = bytes.Count(out, []byte("\n")) - headerLines
		return err
	}
}

func cli(ctx context.Context, env []string, args ...string) ([]byte, error) {
	binary, err := stack.Binary()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), os.Stderr
	return cmd.Output()
}

// writeCertificate saves the standard library's certificate for loopback, with its key.
func writeCertificate(path string) (trust *tls.Config, err error) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		return nil, err
	}
	trust = &tls.Config{RootCAs: x509.NewCertPool()}
	trust.RootCAs.AddCert(server.Certificate())
	return trust, os.WriteFile(path, append(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...), 0o600)
}
