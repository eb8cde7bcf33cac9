// Package monitor turns what happens on a node into audit records, metrics, traces, log lines and the recent
// history that operators look at. It only watches: nothing here decides or delays a client's work.
package monitor

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/audit"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const (
	keptStatements = 500
	keptSamples    = 300
)

// Monitor is a session.Observer, and is safe for concurrent use.
type Monitor struct {
	audit   *audit.Log
	log     *slog.Logger
	metrics *metrics
	tracer  trace.Tracer // nil without traces

	mu        sync.Mutex
	ended     []api.Statement
	samples   [phases][]api.Sample
	strangers allowance
}

// New returns a monitor that writes to both logs.
func New(a *audit.Log, log *slog.Logger) *Monitor {
	return &Monitor{audit: a, log: log, metrics: newMetrics()}
}

// Refused implements session.Observer.
func (m *Monitor) Refused(who api.Origin, why api.Fault) {
	m.metrics.refusals.WithLabelValues(why.Layer).Inc()
	m.audit.Write("session_refused", who, why)
}

// Opened implements session.Observer.
func (m *Monitor) Opened(who api.Origin, took time.Duration) {
	m.time(connect, who.Pool, took.Seconds())
	m.audit.Write("session_opened", who)
}

// Launched implements session.Observer.
func (m *Monitor) Launched(who api.Origin, took time.Duration) {
	m.time(coldStart, who.Pool, took.Seconds())
}

// Closed implements session.Observer.
func (m *Monitor) Closed(who api.Origin, reason string) {
	m.audit.Write("session_closed", who, map[string]string{"reason": reason})
}

// Fetched implements session.Observer.
func (m *Monitor) Fetched(pool string, took time.Duration) { m.time(fetch, pool, took.Seconds()) }

// Ended implements session.Observer.
func (m *Monitor) Ended(s api.Statement) {
	m.audit.Write("statement", s)
	m.metrics.count(s)
	if m.tracer != nil {
		m.trace(s)
	}
	if s.State == api.StatementSucceeded {
		planning := s.AnalysisSeconds + s.PlanningSeconds
		if s.LaunchSeconds == 0 {
			m.time(warmStart, s.Pool, s.QueueSeconds+planning)
		}
		m.time(execution, s.Pool, max(0, s.RunSeconds-planning))
	}
	level := slog.LevelDebug
	if s.State != api.StatementSucceeded && s.Layer != "" && s.Layer != "sql" {
		level = slog.LevelInfo
	}
	if ctx := context.Background(); m.log.Enabled(ctx, level) {
		m.log.Log(ctx, level, "statement ended", "state", s.State, "user", s.User, "session", s.Session, "operation", s.ID,
			"engine", s.Engine, "application_id", s.ApplicationID, "seconds", s.Seconds, "layer", s.Layer, "error", s.Error)
	}
	if s.ID != "" {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.ended = keep(m.ended, s, keptStatements)
	}
}

func (m *Monitor) time(p phase, pool string, seconds float64) {
	m.metrics.phases[p].WithLabelValues(pool).Observe(seconds)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.samples[p] = keep(m.samples[p], api.Sample{At: time.Now().UTC(), Seconds: seconds}, keptSamples)
}

func keep[T any](latest []T, item T, most int) []T {
	return append(latest[max(0, len(latest)+1-most):], item)
}

// EndedStatements returns the latest, oldest first.
func (m *Monitor) EndedStatements() []api.Statement {
	m.mu.Lock()
	defer m.mu.Unlock()
	return append([]api.Statement{}, m.ended...)
}

// Latency returns the latest timings of each phase.
func (m *Monitor) Latency() []api.Phase {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := make([]api.Phase, phases)
	for p := range phases {
		all[p] = api.Phase{Name: phaseInfo[p].name, Samples: append([]api.Sample{}, m.samples[p]...)}
	}
	return all
}
