package session

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sqltext"
)

// trace is what operators are shown of a statement. Its operation's mu guards it.
type trace struct {
	// text gives the redacted SQL and its hash.
	text                  func() (string, string)
	cold                  bool // whether it came before its session had an engine
	aside                 bool
	queued, sent, offered time.Time
	rows, bytes           int64
	report                *spark.Report // nil unless the engine saw it to its end
	ended                 bool
}

func redacted(s Statement) func() (string, string) {
	return sync.OnceValues(func() (string, string) { return sqltext.Redact(cmp.Or(s.Call, s.SQL)) })
}

func (o *Operation) note(change func(*trace)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	change(&o.trace)
}

// Statements describes those under way.
func (m *Manager) Statements() []api.Statement {
	all := []api.Statement{}
	for _, o := range snapshotOf(m, m.operations) {
		if t, status := o.traced(); (t.text != nil || !t.sent.IsZero()) && !t.ended {
			s := o.describe(t, status)
			s.Detail = o.waitingFor(s)
			all = append(all, s)
		}
	}
	return all
}

// CancelStatement cancels a statement, whose client is told who did it.
func (m *Manager) CancelStatement(id, actor string) {
	for _, o := range snapshotOf(m, m.operations) {
		if o.handle.String() == id {
			o.abort(Canceled, &result.Error{Message: fmt.Sprintf("an administrator (%s) cancelled the statement", actor), SQLState: stateCanceled})
		}
	}
}

func (o *Operation) traced() (trace, Status) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.trace, o.status
}

func (o *Operation) describe(t trace, status Status) api.Statement {
	now := time.Now()
	s := api.Statement{
		ID: o.handle.String(), Origin: o.session.origin(), StartedAt: status.Started.UTC(), Seconds: seconds(status.Started, now),
		TasksDone: status.Progress.Done, Tasks: status.Progress.Total, Rows: t.rows, Bytes: t.bytes,
	}
	if t.text != nil { // otherwise it began on another node, which alone had its text
		s.Text, s.Hash = t.text()
	}
	offered := cmp.Or(t.offered, now)
	sent := cmp.Or(t.sent, offered)
	queued := cmp.Or(t.queued, sent)
	s.QueueSeconds, s.RunSeconds, s.FetchSeconds = seconds(queued, sent), seconds(sent, offered), seconds(offered, now)
	if t.cold {
		s.LaunchSeconds = seconds(status.Started, queued)
	}
	switch {
	case !t.offered.IsZero():
		s.State = api.StatementFetching
	case !t.sent.IsZero():
		s.State = api.StatementRunning
	case !t.queued.IsZero():
		s.State = api.StatementQueued
	default:
		s.State = api.StatementLaunching
	}
	return s
}

func seconds(from, to time.Time) float64 { return float64(to.Sub(from).Microseconds()) / 1e6 }

func (o *Operation) waitingFor(s api.Statement) string {
	switch {
	case o.ctx.Err() != nil:
		return "the engine to stop it"
	case s.State == api.StatementLaunching:
		return "its engine: " + o.session.launch.log.last()
	case s.State == api.StatementQueued:
		return fmt.Sprintf("a turn under the limits of share policy %q", s.Policy)
	case s.State == api.StatementFetching && o.used.waiting.Load() == 0:
		return fmt.Sprintf("the client, which last called %s ago", time.Since(o.used.time()).Round(time.Second))
	case s.Tasks == 0:
		return "Spark's driver: planning, the catalog, listing files or a command"
	}
	return fmt.Sprintf("Spark's tasks: %d of %d done", s.TasksDone, s.Tasks)
}

// last is the latest line without its time.
func (l *clientLog) last() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.lines) == 0 {
		return "requested"
	}
	return l.lines[len(l.lines)-1][len(time.DateTime)+1:]
}

// blame names the layer at fault in a statement's error, unless that is the SQL itself.
func (o *Operation) blame(err error) error {
	t, _ := o.traced()
	if layer := t.layer(err); layer != layerSQL {
		return inLayer(layer, err)
	}
	return err
}

func (t trace) layer(err error) string {
	state := ""
	e, told := errors.AsType[*result.Error](err)
	if told {
		state = e.SQLState
	}
	switch {
	case t.report != nil && t.report.Layer != "":
		return t.report.Layer
	case state == stateLimit || state == stateTimeout:
		return layerLimits
	case state == stateForbidden:
		return layerPolicy
	case state == stateCanceled:
		return layerSQL
	case told && !t.sent.IsZero() && state != stateUnknown && state != stateNoSession:
		return layerSQL // from an agent that names no layer
	}
	return layerEngine
}

// observe reports a statement that its goroutine has finished with. The error is that goroutine's:
// without one, a cancellation was only the client closing a complete result.
func (o *Operation) observe(err error) {
	o.note(func(t *trace) { t.ended = true })
	t, status := o.traced()
	s := o.describe(t, status)
	s.EndedAt = time.Now().UTC()
	if t.report != nil {
		s.Usage, s.TasksDone, s.Tasks = t.report.Usage, t.report.Done, t.report.Total
	}
	switch {
	case status.Err == nil || err == nil && status.State == Canceled:
		s.State = api.StatementSucceeded
	case status.State == Canceled:
		s.State, s.Fault = api.StatementCanceled, faultOf(status.Err, "")
	case status.State == TimedOut:
		s.State, s.Fault = api.StatementTimedOut, faultOf(status.Err, layerLimits)
	default:
		s.State, s.Fault = api.StatementFailed, faultOf(status.Err, t.layer(status.Err))
		switch { // Spark's messages quote data
		case t.report != nil && s.Layer == t.report.Layer:
			s.Error = t.report.Condition
		case s.Layer == layerSQL:
			s.Error = ""
		case s.Layer == layerPolicy || s.Layer == layerGateway:
			s.State = api.StatementRefused
		}
	}
	if !t.aside || s.State == api.StatementRefused {
		o.session.m.Observer.Ended(s)
	}
}

// turnAway reports a statement that was never admitted, and returns its error.
func (s *Session) turnAway(statement Statement, err error) error {
	if _, absent := errors.AsType[*Absent](err); absent {
		return err // another node will run it
	}
	now := time.Now().UTC()
	record := api.Statement{Origin: s.origin(), State: api.StatementRefused, StartedAt: now, EndedAt: now, Fault: faultOf(err, trace{}.layer(err))}
	record.Text, record.Hash = redacted(statement)()
	s.m.Observer.Ended(record)
	return err
}
