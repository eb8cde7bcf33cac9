package admin

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// metrics are served without a token, so no label holds a user's name.
type metrics struct {
	backend  Backend
	registry *prometheus.Registry
	requests *prometheus.HistogramVec

	resources, engines, sessions *prometheus.Desc
}

func newMetrics(backend Backend) *metrics {
	m := &metrics{
		backend:  backend,
		registry: prometheus.NewRegistry(),
		requests: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "kitsune_admin_request_duration_seconds", Help: "Time taken by admin API requests.",
		}, []string{"method", "code"}),
		resources: prometheus.NewDesc("kitsune_resources", "Configured resources.", []string{"kind"}, nil),
		engines:   prometheus.NewDesc("kitsune_engines", "Engines that have not stopped.", []string{"pool", "state"}, nil),
		sessions:  prometheus.NewDesc("kitsune_sessions", "Open sessions.", []string{"pool"}, nil),
	}
	build := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "kitsune_build_info", Help: "Version of the gateway.", ConstLabels: prometheus.Labels{"version": backend.Version},
	})
	build.Set(1)
	m.registry.MustRegister(m, m.requests, build, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Metrics is where the gateway's other parts register what /metrics should show.
func (s *Server) Metrics() *prometheus.Registry { return s.metrics.registry }

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 8})
}

func (m *metrics) instrument(next http.Handler) http.Handler {
	return promhttp.InstrumentHandlerDuration(m.requests, next)
}

func (m *metrics) Describe(descs chan<- *prometheus.Desc) {
	descs <- m.resources
	descs <- m.engines
	descs <- m.sessions
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, n int, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(n), labels...)
	}
	counts := m.backend.Config.Count()
	for _, c := range api.Collections {
		gauge(m.resources, counts[c.Kind], c.Kind.Slug())
	}
	engines := map[[2]string]int{}
	for _, e := range m.backend.Engines.Engines() {
		engines[[2]string{e.Pool, e.State}]++
	}
	for labels, n := range engines {
		gauge(m.engines, n, labels[:]...)
	}
	sessions := map[string]int{}
	for _, s := range m.backend.Sessions.Sessions() {
		sessions[s.Pool]++
	}
	for pool, n := range sessions {
		gauge(m.sessions, n, pool)
	}
}
