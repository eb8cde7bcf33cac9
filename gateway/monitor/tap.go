package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"time"
)

// strangersPerSecond bounds the records that clients who have not logged in can cause, so that
// they cannot rotate everything else out of the audit log.
const strangersPerSecond = 20

// refusalEvents names the log messages that are refusals.
var refusalEvents = map[string]string{
	"login failed":          "login_refused",
	"connection refused":    "connection_refused",
	"request refused":       "connection_refused",
	"admin request refused": "admin_refused",
}

// Tap returns a logger whose refusals, and whose lines that name an actor, are also audited, at any
// log level. It is for the parts that meet clients before sessions do, and for the admin API.
func (m *Monitor) Tap() *slog.Logger {
	return slog.New(slog.NewMultiHandler(m.log.Handler(), tap{m: m}))
}

type tap struct {
	m      *Monitor
	fields map[string]any
}

func (tap) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (t tap) WithGroup(string) slog.Handler                  { return t }

func (t tap) WithAttrs(attrs []slog.Attr) slog.Handler { return tap{t.m, t.with(attrs)} }

func (t tap) with(attrs []slog.Attr) map[string]any {
	fields := map[string]any{}
	maps.Copy(fields, t.fields)
	for _, a := range attrs {
		if a.Key == "client" {
			a.Key = "client_address"
		}
		fields[a.Key] = fmt.Sprintf("%.1000s", a.Value) // a cause may quote what a stranger sent
	}
	return fields
}

func (t tap) Handle(_ context.Context, r slog.Record) error {
	var attrs []slog.Attr
	for a := range r.Attrs {
		attrs = append(attrs, a)
	}
	fields := t.with(attrs)
	if event, refusal := refusalEvents[r.Message]; refusal {
		t.m.refuseStranger(event, fields)
	} else if fields["actor"] != nil {
		t.m.audit.Write("admin_action", map[string]string{"action": r.Message}, fields)
	}
	return nil
}

type allowance struct {
	second        int64
	used, skipped int
}

func (m *Monitor) refuseStranger(event string, fields map[string]any) {
	if event == "connection_refused" {
		m.metrics.connectionsRefused.Inc()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reportSkipped()
	if a := &m.strangers; a.used < strangersPerSecond {
		a.used++
		m.audit.Write(event, fields)
	} else {
		a.skipped++
	}
}

// reportSkipped starts a new allowance each second. The caller holds m.mu.
func (m *Monitor) reportSkipped() {
	if now := time.Now().Unix(); now != m.strangers.second {
		if n := m.strangers.skipped; n > 0 {
			m.audit.Write("refusals_skipped", map[string]int{"count": n})
		}
		m.strangers = allowance{second: now}
	}
}
