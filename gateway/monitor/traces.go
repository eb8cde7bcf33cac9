package monitor

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const flushTimeout = 3 * time.Second

// TraceSettings is the `traces` section of the server's file.
type TraceSettings struct {
	// Endpoint is the URL that takes OTLP over HTTP. Without one there are no traces.
	Endpoint string `yaml:"endpoint"`
}

// Trace exports a trace of each statement until stop is called. Call it before anything is observed.
func (m *Monitor) Trace(ctx context.Context, s TraceSettings, version string) (stop func(), err error) {
	if s.Endpoint == "" {
		return func() {}, nil
	}
	u, err := url.Parse(s.Endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" {
		return nil, fmt.Errorf("traces.endpoint: %q is not a URL such as http://127.0.0.1:4318/v1/traces", s.Endpoint)
	}
	if u.Path == "" || u.Path == "/" {
		u.Path = "/v1/traces"
	}
	exporter, err := otlptracehttp.New(ctx, otlptracehttp.WithEndpointURL(u.String()))
	if err != nil {
		return nil, fmt.Errorf("traces: %w", err)
	}
	complain := func(err error) { m.log.Warn("cannot export traces", slog.Any("error", err)) }
	otel.SetErrorHandler(otel.ErrorHandlerFunc(complain))
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter),
		sdk.WithResource(resource.NewSchemaless(attribute.String("service.name", "kitsune"), attribute.String("service.version", version))))
	m.tracer = provider.Tracer("kitsune")
	return func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), flushTimeout)
		defer cancel()
		if err := provider.Shutdown(ctx); err != nil {
			complain(err)
		}
	}, nil
}

// trace makes the spans of a statement that has ended, so none is open on a client's path.
func (m *Monitor) trace(s api.Statement) {
	ctx, root := m.tracer.Start(context.Background(), "statement", trace.WithTimestamp(s.StartedAt), trace.WithSpanKind(trace.SpanKindServer),
		trace.WithAttributes(
			attribute.String("db.query.text", s.Text), attribute.Int64("db.response.returned_rows", s.Rows),
			attribute.String("user.name", s.User), attribute.String("kitsune.session", s.Session), attribute.String("kitsune.operation", s.ID),
			attribute.String("kitsune.pool", s.Pool), attribute.String("kitsune.engine", s.Engine), attribute.String("kitsune.application_id", s.ApplicationID),
			attribute.String("kitsune.state", s.State), attribute.String("kitsune.layer", s.Layer),
		))
	if s.Layer != "" {
		root.SetStatus(codes.Error, s.Error)
	}
	at := s.StartedAt
	names := []string{api.StatementLaunching, api.StatementQueued, api.StatementRunning, api.StatementFetching}
	for i, seconds := range []float64{s.LaunchSeconds, s.QueueSeconds, s.RunSeconds, s.FetchSeconds} {
		if seconds > 0 {
			_, span := m.tracer.Start(ctx, names[i], trace.WithTimestamp(at))
			at = at.Add(time.Duration(seconds * float64(time.Second)))
			span.End(trace.WithTimestamp(at))
		}
	}
	root.End(trace.WithTimestamp(s.EndedAt))
}
