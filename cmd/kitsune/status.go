package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

var (
	engineIDs    = engineIDsIn("")
	sessionIDs   = namesOf(sessionsOf, func(s api.Session) string { return s.ID + "\t" + printable(s.User) })
	statementIDs = namesOf(func(ctx context.Context, c *api.Client) ([]api.Statement, error) {
		return c.Statements(ctx, api.StatementFilter{})
	}, func(s api.Statement) string { return s.ID + "\t" + printable(s.User+": "+clip(s.Text, 40)) })
)

func sessionsOf(ctx context.Context, c *api.Client) ([]api.Session, error) { return c.Sessions(ctx) }

func engineIDsIn(states ...string) names {
	return namesOf(func(ctx context.Context, c *api.Client) (all []api.Engine, _ error) {
		for _, state := range states {
			engines, err := c.Engines(ctx, api.EngineFilter{State: state})
			if all = append(all, engines...); err != nil {
				return nil, err
			}
		}
		return all, nil
	}, func(e api.Engine) string { return e.ID + "\t" + printable(e.Pool+" "+e.Owner) })
}

func enginesCommand() *cobra.Command {
	var filter api.EngineFilter
	var stopped bool
	cmd := remote(&cobra.Command{Use: "engines", Aliases: []string{"engine"}, Short: "List engines"}, func(c call) error {
		if stopped {
			filter.State = "stopped"
		}
		engines, err := c.Engines(c.ctx, filter)
		if err == nil {
			err = c.checkPool(filter.Pool, len(engines))
		}
		if err != nil {
			return err
		}
		slices.SortFunc(engines, func(a, b api.Engine) int { return a.CreatedAt.Compare(b.CreatedAt) })
		return list(c, engines, "ID POOL OWNER QUEUE STATE SESSIONS AGE APPLICATION REASON", func(e api.Engine) []any {
			state, reason := e.State, e.StopReason
			if e.Draining && !stopped {
				state += ",draining"
			}
			if e.Spare {
				e.Owner = "(spare)"
			}
			if len(e.History) > 0 {
				reason = cmp.Or(reason, e.History[len(e.History)-1].Reason)
			}
			return []any{e.ID, e.Pool, e.Owner, e.Queue, state, e.Sessions, since(e.CreatedAt), e.ApplicationID, reason}
		})
	})
	poolFlag(cmd, &filter.Pool)
	cmd.Flags().StringVar(&filter.Owner, "owner", "", "only of this user or group")
	cmd.Flags().BoolVar(&stopped, "stopped", false, "list those that stopped lately, and why")
	cmd.AddCommand(logsCommand(), stopCommand("engine", "Stop an engine at once, failing its statements", engineIDs, (*api.Client).StopEngine))
	return cmd
}

func logsCommand() *cobra.Command {
	var lines int
	ids := engineIDsIn("", "stopped")
	cmd := remote(&cobra.Command{
		Use: "logs ID", Aliases: []string{"log"}, Short: "Print the end of an engine's output, even after it has stopped",
		Args: cobra.ExactArgs(1), ValidArgsFunction: ids.complete,
	}, func(c call) error {
		id, err := ids.resolve(c, "engine", c.args[0])
		if api.HasCode(err, api.CodeNotFound) {
			id = c.args[0] // a log outlasts the list
		} else if err != nil {
			return err
		}
		log, err := c.EngineLog(c.ctx, id, lines)
		if err != nil {
			return err
		}
		return c.show(log, func() error {
			_, err := fmt.Fprint(c.out, printableLines(log.Text))
			if log.Note != "" {
				_, _ = fmt.Fprintln(c.err, printable(log.Note))
			}
			return err
		})
	})
	cmd.Flags().IntVarP(&lines, "lines", "n", 200, "how many lines")
	return cmd
}

func sessionsCommand() *cobra.Command {
	var user, pool string
	cmd := remote(&cobra.Command{Use: "sessions", Aliases: []string{"session"}, Short: "List open sessions"}, func(c call) error {
		sessions, err := c.Sessions(c.ctx)
		if err != nil {
			return err
		}
		sessions = slices.DeleteFunc(sessions, func(s api.Session) bool { return cmp.Or(user, s.User) != s.User || cmp.Or(pool, s.Pool) != s.Pool })
		if err := c.checkPool(pool, len(sessions)); err != nil {
			return err
		}
		slices.SortFunc(sessions, func(a, b api.Session) int { return a.OpenedAt.Compare(b.OpenedAt) })
		return list(c, sessions, "ID USER LOGIN CLIENT POOL ENGINE OPERATIONS AGE IDLE NODE", func(s api.Session) []any {
			return []any{s.ID, s.User, s.AuthenticatedUser, s.ClientAddress, s.Pool, s.Engine, s.Operations, since(s.OpenedAt), since(s.LastUsedAt), s.Node}
		})
	})
	poolFlag(cmd, &pool)
	cmd.Flags().StringVar(&user, "user", "", "only of this user")
	cmd.AddCommand(stopCommand("session", "End a session, cancelling its statements", sessionIDs, (*api.Client).StopSession))
	return cmd
}

func statementsCommand() *cobra.Command {
	var filter api.StatementFilter
	cmd := remote(&cobra.Command{Use: "statements", Aliases: []string{"statement"}, Short: "List statements, and what each waits for"}, func(c call) error {
		statements, err := c.Statements(c.ctx, filter)
		if err == nil {
			err = c.checkPool(filter.Pool, len(statements))
		}
		if err != nil {
			return err
		}
		header := "ID USER POOL STATE TIME WAITING_FOR SQL"
		if filter.Ended {
			header = "ID USER POOL STATE TIME OUTCOME SQL"
		}
		return list(c, statements, header, func(s api.Statement) []any {
			outcome := cmp.Or(strings.Trim(s.Layer+": "+s.Error, ": "), fmt.Sprint(s.Rows, " rows"))
			took := time.Duration(s.Seconds * float64(time.Second)).Round(time.Millisecond)
			return []any{s.ID, s.User, s.Pool, s.State, took, clip(cmp.Or(s.Detail, outcome), 100), clip(s.Text, 60)}
		})
	})
	poolFlag(cmd, &filter.Pool)
	cmd.Flags().StringVar(&filter.User, "user", "", "only of this user")
	cmd.Flags().BoolVar(&filter.Ended, "ended", false, "list those that ended lately")
	cmd.AddCommand(stopCommand("statement", "Cancel a statement", statementIDs, (*api.Client).CancelStatement))
	return cmd
}

func stopCommand(what, short string, ids names, stop func(*api.Client, context.Context, string) error) *cobra.Command {
	return remote(&cobra.Command{
		Use: "stop ID", Aliases: []string{"cancel", "kill"}, Short: short, Args: cobra.ExactArgs(1), ValidArgsFunction: ids.complete,
	}, func(c call) error {
		id, err := ids.resolve(c, what, c.args[0])
		if err == nil {
			err = stop(c.Client, c.ctx, id)
		}
		if err != nil {
			return err
		}
		return c.say(map[string]string{"stopped": id}, "Stopped %s %s.", what, id)
	})
}
