package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/hs2client"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sqltext"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/tcli"
)

const (
	closeTimeout = 5 * time.Second
	fetchSize    = 10_000
)

type sqlFlags struct {
	address, user, proxyUser, passwordFile, caFile, database, file, format string
	principal, httpPath                                                    string
	conf, vars                                                             []string
	tls, http, json, progress, rawCSV                                      bool
}

func sqlCommand() *cobra.Command {
	var f sqlFlags
	cmd := &cobra.Command{
		Use: "sql [STATEMENTS]", Short: "Run SQL", Args: cobra.MaximumNArgs(1), ValidArgsFunction: cobra.NoFileCompletions,
		Long: "Run statements, from the argument, a file or standard input, in one session. The first that fails ends the run.\n" +
			"Rows go to standard output and progress to standard error. The password or token is in $KITSUNE_PASSWORD.",
		Example: "  kitsune sql 'SELECT current_user()'\n  kitsune sql -f report.sql --var day=2027-01-01 --format csv > report.csv",
		RunE:    f.run,
	}
	stderr, err := os.Stderr.Stat()
	flags := cmd.Flags()
	flags.StringVar(&f.address, "address", cmp.Or(os.Getenv("KITSUNE_ADDRESS"), gateway.DefaultAddress), "`host:port` of a SQL listener; also $KITSUNE_ADDRESS")
	flags.StringVarP(&f.user, "user", "u", "", "who logs in (default: the OS user)")
	flags.StringVar(&f.proxyUser, "proxy-user", "", "whom to act as")
	flags.StringVar(&f.passwordFile, "password-file", "", "`file` with the password or token")
	flags.StringVar(&f.principal, "principal", os.Getenv("KITSUNE_PRINCIPAL"), "log in with kinit's ticket to this `service`, such as kitsune/_HOST@EXAMPLE.COM; also $KITSUNE_PRINCIPAL")
	flags.BoolVar(&f.tls, "tls", false, "connect with TLS")
	flags.StringVar(&f.caFile, "ca-file", "", "`file` with the authorities to trust; implies --tls")
	flags.BoolVar(&f.http, "http", false, "use the HTTP transport")
	flags.StringVar(&f.httpPath, "http-path", "", "the listener's http_path (default cliservice); implies --http")
	flags.StringVarP(&f.database, "database", "d", "default", "the database to start in")
	flags.StringArrayVar(&f.conf, "conf", nil, "a setting, as `key=value`; may be repeated")
	flags.StringArrayVar(&f.vars, "var", nil, "a variable for ${name}, as `name=value`; may be repeated")
	flags.StringVarP(&f.file, "file", "f", "", "`file` with the statements")
	flags.StringVar(&f.format, "format", "table", "table, csv or json, which is an object on each line")
	flags.BoolVar(&f.json, "json", false, "short for --format json")
	flags.BoolVar(&f.rawCSV, "raw-csv", false, "do not put ' before text that a spreadsheet would take for a formula")
	flags.BoolVar(&f.progress, "progress", err == nil && stderr.Mode()&os.ModeCharDevice != 0, "show progress (default: on a terminal)")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"table", "csv", "json"}, cobra.ShellCompDirectiveNoFileComp)))
	cmd.MarkFlagsMutuallyExclusive("json", "format")
	cmd.MarkFlagsMutuallyExclusive("principal", "password-file")
	return cmd
}

func (f *sqlFlags) run(cmd *cobra.Command, args []string) error {
	out := bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
	format, err := f.formatter(out)
	if err != nil {
		return err
	}
	statements, err := f.statements(cmd.InOrStdin(), args)
	if err != nil {
		return err
	}
	interrupted, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(interrupted, stop) // so that a second signal kills
	s, err := f.open(interrupted)
	if err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(cmd.Context(), closeTimeout)
		defer cancel()
		_ = s.Close(ctx) // the gateway closes it anyway
	}()
	progress := io.Discard
	if f.progress {
		progress = cmd.ErrOrStderr()
	}
	for i, sql := range statements {
		if err := errors.Join(runStatement(interrupted, s, sql, format, progress), out.Flush()); err != nil {
			if len(statements) > 1 {
				err = fmt.Errorf("statement %d of %d: %w", i+1, len(statements), err)
			}
			return err
		}
	}
	return nil
}

func (f *sqlFlags) statements(stdin io.Reader, args []string) ([]string, error) {
	var text []byte
	var err error
	switch {
	case len(args) > 0 && f.file != "":
		return nil, errors.New("give statements or --file, not both")
	case len(args) > 0:
		text = []byte(args[0])
	case f.file != "" && f.file != standardStream:
		text, err = os.ReadFile(f.file)
	default:
		text, err = io.ReadAll(stdin)
	}
	statements := sqltext.Split(string(text))
	if err == nil && len(statements) == 0 {
		err = errors.New("there is no statement to run")
	}
	return statements, err
}

// runStatement cancels the statement in the gateway when interrupted ends.
func runStatement(interrupted context.Context, s *hs2client.Session, sql string, format formatter, progress io.Writer) error {
	if interrupted.Err() != nil {
		return errors.New("interrupted before it began")
	}
	ctx, began := context.WithoutCancel(interrupted), time.Now()
	op, err := s.Start(ctx, sql)
	if err != nil {
		return explain(err)
	}
	defer func() { _ = op.Close(ctx) }()
	defer context.AfterFunc(interrupted, func() { _ = op.Cancel(ctx) })()
	for running := progress != io.Discard; running; {
		status, err := op.Status(ctx)
		if err != nil {
			return explain(err)
		}
		running = status.GetOperationState() == tcli.OperationState_RUNNING
		lines, _ := op.Logs(ctx) // a broken session fails the next call too
		for _, line := range lines {
			_, _ = fmt.Fprintln(progress, printable(line))
		}
	}
	if err := op.Wait(ctx); err != nil {
		return explain(err)
	}
	rows, err := printRows(ctx, op, format)
	if err == nil {
		_, _ = fmt.Fprintf(progress, "Rows: %d, in %s\n", rows, time.Since(began).Round(time.Millisecond))
	}
	return err
}

func printRows(ctx context.Context, op *hs2client.Operation, format formatter) (rows int, err error) {
	columns, err := op.Columns(ctx)
	for first := true; err == nil; first = false {
		var batch *hs2client.Batch
		if batch, err = op.Next(ctx); err != nil {
			break
		}
		// A command has no rows, and at most a column that stands in for none.
		if first && batch.Len() == 0 && (len(columns) == 0 || len(columns) == 1 && columns[0].Name == "Result") {
			return 0, nil
		}
		if err := format(columns, batch.Rows(), first); err != nil || batch.Len() == 0 {
			return rows, err
		}
		rows += batch.Len()
	}
	return rows, explain(err)
}

func explain(err error) error {
	if _, answered := errors.AsType[*hs2client.Error](err); answered {
		return err
	}
	return fmt.Errorf("the gateway was lost: %w. If the statement changes data, check whether it took effect [layer: network]", err)
}
