package monitor

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/audit"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// watched returns a monitor, and a function that closes its audit log and returns the text.
func watched(tb testing.TB) (*Monitor, func() string) {
	dir, quiet := tb.TempDir(), slog.New(slog.DiscardHandler)
	log, err := audit.Open(audit.Settings{Dir: dir}, "", "node", quiet)
	require.NoError(tb, err)
	return New(log, quiet), func() string {
		require.NoError(tb, log.Close())
		text, err := os.ReadFile(filepath.Join(dir, audit.File))
		require.NoError(tb, err)
		return string(text)
	}
}

func TestStrangersCannotFloodTheAuditLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, audited := watched(t)
		log := m.Tap().With("listener", "l")
		for range 100 {
			log.Warn("connection refused", "client", "10.0.0.1", "cause", errors.New("not Thrift"))
		}
		log.Info("something else")
		log.Info("draining on request", "actor", "root")
		time.Sleep(time.Second)
		log.Warn("login failed")
		text := audited()
		assert.Equal(t, strangersPerSecond, strings.Count(text, `"cause":"not Thrift","client_address":"10.0.0.1","listener":"l"`))
		assert.Regexp(t, `(?s)"admin_action".*"refusals_skipped","node":"node","count":80.*"login_refused"`, text)
		assert.NotContains(t, text, "something else")
	})
}

func TestALongStatementIsAuditedOnceBeforeItEnds(t *testing.T) {
	m, audited := watched(t)
	var seen map[string]bool
	for _, seconds := range []float64{0.5, 5.5, 10.5} {
		seen = m.auditRunning([]api.Statement{{ID: "a", Seconds: seconds}}, seen)
	}
	assert.Regexp(t, `^[^\n]*"statement_running".*"seconds":5.5.*\n$`, audited())
}

func TestAClientCannotChooseAMethodLabel(t *testing.T) {
	for request, want := range map[string]string{
		"\x80\x01\x00\x01\x00\x00\x00\x0cFetchResults\x00": "FetchResults",
		"\x80\x01\x00\x01\x00\x00\x00\x03Foo":              "other",
		"\x80\x01\x00\x01\xff\xff\xff\xffFoo":              "other",
		"":                                                 "other",
	} {
		assert.Equal(t, want, methodOf([]byte(request)))
	}
}

func TestAStatementIsTracedByPhase(t *testing.T) {
	bodies := make(chan []byte, 1)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "/v1/traces", r.URL.Path)
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer server.Close()
	m, audited := watched(t)
	defer audited()
	_, err := m.Trace(t.Context(), TraceSettings{Endpoint: "collector:4318"}, "1")
	assert.ErrorContains(t, err, "is not a URL")
	stop, err := m.Trace(t.Context(), TraceSettings{Endpoint: server.URL}, "1")
	require.NoError(t, err)
	began := time.Now()
	m.Ended(api.Statement{ID: "a", StartedAt: began, EndedAt: began.Add(5 * time.Second), QueueSeconds: 2, RunSeconds: 3})
	stop()

	var export collector.ExportTraceServiceRequest
	require.NoError(t, proto.Unmarshal(<-bodies, &export))
	ends := map[string]time.Duration{}
	for _, span := range export.GetResourceSpans()[0].GetScopeSpans()[0].GetSpans() {
		ends[span.GetName()] = time.Duration(int64(span.GetEndTimeUnixNano()) - began.UnixNano())
	}
	assert.Equal(t, map[string]time.Duration{"queued": 2 * time.Second, "running": 5 * time.Second, "statement": 5 * time.Second}, ends)
}

func BenchmarkEnded(b *testing.B) {
	m, audited := watched(b)
	defer audited()
	s := api.Statement{ID: "a", Origin: api.Origin{User: "alice", Pool: "pool"}, Text: "SELECT ?", State: api.StatementSucceeded}
	for b.Loop() {
		m.Ended(s)
	}
}
