package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/audit"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/block"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/monitor"
)

// observation is what operators see a gateway by, and restrain it with.
type observation struct {
	host    string // names this node
	audit   *audit.Log
	monitor *monitor.Monitor
	blocks  *block.List
	follow  func(context.Context)
}

// Logger writes to w at the level and in the format of the settings.
func (s Settings) Logger(w io.Writer) (*slog.Logger, error) {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	switch strings.ToLower(s.LogFormat) {
	case "", "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, fmt.Errorf("log_format: %q is neither text nor json", s.LogFormat)
}

// openAudit comes before anything that it records, so that it is closed after.
func (g *Gateway) openAudit(ctx context.Context, version string) (err error) {
	if g.host, err = os.Hostname(); err != nil {
		return err
	}
	if g.audit, err = audit.Open(g.settings.Audit, g.settings.DataDir, g.host, g.log); err != nil {
		return err
	}
	g.audit.Write("gateway_started", map[string]string{"version": version})
	g.onClose(func() error {
		g.audit.Write("gateway_stopped")
		return g.audit.Close()
	})
	g.monitor = monitor.New(g.audit, g.log)
	stopTraces, err := g.monitor.Trace(ctx, g.settings.Traces, version)
	if err != nil {
		return err
	}
	g.onClose(always(stopTraces))
	g.blocks, err = block.Open(ctx, g.store)
	return err
}

func (g *Gateway) gate(id auth.Identity, pool string) error {
	return cmp.Or(g.blocks.Check(id, pool), g.audit.Refusal())
}

// Metrics is all that /metrics can show.
func (g *Gateway) Metrics() prometheus.Collector { return g.admin.Metrics() }

func (g *Gateway) openMetrics(ctx context.Context) (err error) {
	g.follow, err = g.monitor.Follow(ctx, g.store, g.sessions.Statements)
	live := monitor.Live{Connections: g.sql.Connections, Statements: g.sessions.Statements, Blocks: g.blocks.InForce}
	for _, c := range append(g.monitor.Collectors(live), g.engines.Metrics()) {
		err = errors.Join(err, g.admin.Metrics().Register(c))
	}
	return err
}
