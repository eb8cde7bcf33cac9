package engine

import (
	"errors"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// The reasons for stopping that the metrics tell apart from a fault.
const (
	stoppedByAdministrator = "an administrator stopped it"
	stoppedByShutdown      = "the gateway shut down"
	stoppedWithConnection  = "its connection closed"
)

// timeout marks a launch that took too long.
type timeout struct{ error }

// metrics are by pool. An engine's id would make a label without bound.
type metrics struct {
	m                                  *Manager
	requests, stops, gc, lostExecutors *prometheus.CounterVec
	launches                           *prometheus.HistogramVec
}

// gauges are read from the ready engines: the sum of a pool's, or else the largest.
var gauges = []struct {
	desc *prometheus.Desc
	sum  bool
	of   func(*engine) float64
}{
	{byPool("heap_bytes", "Heap in use by drivers."), true, func(e *engine) float64 { return float64(e.load.Vitals.HeapBytes) }},
	{byPool("executors", "Executors."), true, func(e *engine) float64 { return float64(e.load.Vitals.Executors) }},
	{byPool("max_heap_ratio", "Share of its heap in use by the fullest driver."), false, func(e *engine) float64 {
		return float64(e.load.Vitals.HeapBytes) / float64(max(1, e.load.Vitals.MaxHeapBytes))
	}},
	{byPool("max_sessions", "Sessions on the engine with the most."), false, func(e *engine) float64 { return float64(e.sessions()) }},
	{byPool("max_statements", "Statements on the engine with the most."), false, func(e *engine) float64 { return float64(e.load.Statements) }},
	{byPool("max_idle_seconds", "Longest time for which an engine has had no session."), false, func(e *engine) float64 {
		if e.sessions() > 0 {
			return 0
		}
		return time.Since(e.lastUsed).Seconds()
	}},
}

func byPool(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("kitsune_engine_"+name, help, []string{"pool"}, nil)
}

func newMetrics(m *Manager) *metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return prometheus.NewCounterVec(prometheus.CounterOpts{Name: "kitsune_engine_" + name + "_total", Help: help}, append([]string{"pool"}, labels...))
	}
	return &metrics{
		m:             m,
		requests:      counter("launch_requests", "Launches that this node began."),
		stops:         counter("stops", "Engines that stopped, counted by the node that leads.", "cause"),
		gc:            counter("gc_seconds", "Time that drivers spent collecting garbage."),
		lostExecutors: counter("lost_executors", "Executors that ended without being asked to."),
		launches: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "kitsune_engine_launch_seconds", Help: "Time of a launch with its retries.",
			Buckets: []float64{2.5, 5, 10, 20, 30, 60, 120, 300, 900},
		}, []string{"pool", "outcome"}),
	}
}

// Metrics describes launches, stops and the health of drivers.
func (m *Manager) Metrics() prometheus.Collector { return m.metrics }

// launching counts a launch, and returns the function to call at its end.
func (x *metrics) launching(pool string) func(error) {
	began := time.Now()
	x.requests.WithLabelValues(pool).Inc()
	// An alert on an increase needs to have seen the zero.
	ready, failed, timedOut := x.launches.WithLabelValues(pool, "ready"), x.launches.WithLabelValues(pool, "failed"), x.launches.WithLabelValues(pool, "timed_out")
	x.stops.WithLabelValues(pool, "lost")
	return func(err error) {
		outcome := ready
		if errors.As(err, &timeout{}) {
			outcome = timedOut
		} else if err != nil {
			outcome = failed
		}
		outcome.Observe(time.Since(began).Seconds())
	}
}

// probed takes in an engine's load. The caller holds m.mu.
func (x *metrics) probed(e *engine, load spark.Load) {
	if was := e.load.Vitals; was.MaxHeapBytes > 0 {
		x.gc.WithLabelValues(e.Claim.Pool).Add(float64(max(0, load.Vitals.GCMillis-was.GCMillis)) / 1e3)
		x.lostExecutors.WithLabelValues(e.Claim.Pool).Add(float64(max(0, load.Vitals.LostExecutors-was.LostExecutors)))
	}
	e.load = load
}

// stopped counts an engine's end. The caller holds m.mu.
func (x *metrics) stopped(e *engine) {
	if !x.m.leads() {
		return
	}
	cause := "lost"
	switch reason := e.last().Reason; {
	case reason == stoppedByAdministrator:
		cause = "administrator"
	case reason == stoppedByShutdown:
		cause = "shutdown"
	case reason == stoppedWithConnection:
		cause = "idle"
	case e.Address == "":
		cause = "never_ready"
	case e.draining() && (e.leaving || strings.Contains(reason, e.DrainReason)):
		cause = "drained"
	case e.leaving:
		cause = "idle"
	}
	x.stops.WithLabelValues(e.Claim.Pool, cause).Inc()
}

func (x *metrics) vectors() []prometheus.Collector {
	return []prometheus.Collector{x.requests, x.stops, x.gc, x.lostExecutors, x.launches}
}

func (x *metrics) Describe(descs chan<- *prometheus.Desc) {
	for _, v := range x.vectors() {
		v.Describe(descs)
	}
	for _, g := range gauges {
		descs <- g.desc
	}
}

func (x *metrics) Collect(out chan<- prometheus.Metric) {
	for _, v := range x.vectors() {
		v.Collect(out)
	}
	for _, g := range gauges {
		values := map[string]float64{}
		x.m.mu.Lock()
		for _, e := range x.m.engines {
			if pool := e.Claim.Pool; e.live() && e.ready() && g.sum {
				values[pool] += g.of(e)
			} else if e.live() && e.ready() {
				values[pool] = max(values[pool], g.of(e))
			}
		}
		x.m.mu.Unlock()
		for pool, value := range values {
			out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, value, pool)
		}
	}
}
