package monitor

import (
	"context"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/history"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// longRunning is how often statements under way are looked at. One that is seen is audited at once,
// so that it leaves a trace even if the gateway is killed before it ends.
const longRunning = 5 * time.Second

// Follow returns a function that audits, until its context ends, every change to the configuration
// from now on, whichever node makes it, and the statements that run long.
func (m *Monitor) Follow(ctx context.Context, s store.Store, statements func() []api.Statement) (func(context.Context), error) {
	changes := &changeCursor{history: history.New(s)}
	latest, err := changes.history.Read(ctx, 0, 1, func(api.Change) bool { return true })
	if len(latest) > 0 {
		changes.last = latest[0].ID
	}
	return func(ctx context.Context) {
		changed, ticker := s.Watch(ctx, "history/"), time.NewTicker(longRunning)
		defer ticker.Stop()
		seen, behind := map[string]bool{}, true
		for open := true; open; {
			if behind {
				behind = m.auditChanges(ctx, changes) != nil
			}
			select {
			case _, open = <-changed:
				behind = true
			case <-ticker.C:
				seen = m.auditRunning(statements(), seen)
				m.mu.Lock()
				m.reportSkipped()
				m.mu.Unlock()
			}
		}
		last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		if err := m.auditChanges(last, changes); err != nil {
			m.log.Warn("cannot audit the last changes to the configuration; the store's history has them", "error", err)
		}
	}, err
}

type changeCursor struct {
	history *history.Log
	last    int64
}

func (m *Monitor) auditChanges(ctx context.Context, c *changeCursor) error {
	all := func(api.Change) bool { return true }
	changes, err := c.history.Read(ctx, 0, 1, all)
	if err != nil || len(changes) == 0 || changes[0].ID <= c.last {
		return err
	}
	if changes, err = c.history.Read(ctx, changes[0].ID+1, int(changes[0].ID-c.last), all); err != nil {
		return err
	}
	for _, change := range slices.Backward(changes) {
		m.audit.Write("config_change", change)
		c.last = change.ID
	}
	return nil
}

func (m *Monitor) auditRunning(statements []api.Statement, before map[string]bool) map[string]bool {
	seen := map[string]bool{}
	for _, s := range statements {
		if seen[s.ID] = before[s.ID] || s.Seconds >= 1; seen[s.ID] && !before[s.ID] {
			m.audit.Write("statement_running", s)
		}
	}
	return seen
}
