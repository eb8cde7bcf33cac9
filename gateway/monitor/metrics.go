package monitor

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// phase is a part of a client's wait that has causes of its own.
type phase int

const (
	connect phase = iota
	coldStart
	warmStart
	execution
	fetch
	phases
)

var (
	quick = []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 30, 120}
	slow  = []float64{.01, .1, .5, 1, 2.5, 5, 10, 20, 30, 60, 120, 300, 900, 3600}
)

var phaseInfo = [phases]struct {
	name, help string
	buckets    []float64
}{
	connect:   {"connect", "Time to answer a client that opens a session, after its login.", quick},
	coldStart: {"cold_start", "Time that a session waited for its engine to launch.", slow},
	warmStart: {"warm_start", "Time that a statement on a running engine spent queued and being planned.", quick},
	execution: {"execution", "Time from a statement's plan until its result could be fetched.", slow},
	fetch:     {"fetch", "Time that one fetch waited for rows.", quick},
}

// totals are summed by pool over the statements that end.
var totals = []struct {
	name, help string
	of         func(*api.Statement) float64
}{
	{"task_seconds", "Time of Spark's tasks.", func(s *api.Statement) float64 { return s.TaskSeconds }},
	{"task_cpu_seconds", "CPU time of Spark's tasks. The rest of their time is waiting, mostly for storage.", func(s *api.Statement) float64 { return s.CPUSeconds }},
	{"input_bytes", "Bytes read from storage.", func(s *api.Statement) float64 { return float64(s.InputBytes) }},
	{"shuffle_read_bytes", "Bytes read from shuffles.", func(s *api.Statement) float64 { return float64(s.ShuffleReadBytes) }},
	{"shuffle_write_bytes", "Bytes written to shuffles.", func(s *api.Statement) float64 { return float64(s.ShuffleWriteBytes) }},
	{"spill_bytes", "Bytes spilled to disk.", func(s *api.Statement) float64 { return float64(s.SpillBytes) }},
	{"failed_stages", "Spark stages that failed.", func(s *api.Statement) float64 { return float64(s.FailedStages) }},
	{"result_rows", "Rows that engines sent.", func(s *api.Statement) float64 { return float64(s.Rows) }},
	{"result_bytes", "Arrow bytes that engines sent.", func(s *api.Statement) float64 { return float64(s.Bytes) }},
}

// metrics have no label that a client can choose.
type metrics struct {
	all []prometheus.Collector

	phases                               [phases]*prometheus.HistogramVec
	queue, analysis, planning, skew, rpc *prometheus.HistogramVec
	totals                               []*prometheus.CounterVec
	statements, refusals                 *prometheus.CounterVec
	connectionsRefused                   prometheus.Counter
}

func newMetrics() *metrics {
	m := new(metrics)
	for p, info := range phaseInfo {
		m.phases[p] = m.histogram(info.name+"_seconds", info.help, info.buckets, "pool")
	}
	for _, total := range totals {
		m.totals = append(m.totals, m.counter(total.name, total.help, "pool"))
	}
	m.queue = m.histogram("queue_seconds", "Time that a statement waited for its turn.", slow, "pool")
	m.analysis = m.histogram("analysis_seconds", "Time to parse a statement and resolve its names, for those that name a table.", quick, "pool")
	m.planning = m.histogram("planning_seconds", "Time to optimize and plan a statement.", quick, "pool")
	m.skew = m.histogram("task_skew_ratio", "A statement's longest task over its mean, where the longest took a second or more.", []float64{1.5, 2, 4, 8, 16, 64}, "pool")
	m.rpc = m.histogram("rpc_seconds", "Time to answer a client's call. A status call is held until there is news.", quick, "method")
	m.statements = m.counter("statements_ended", "Statements that ended.", "pool", "state", "layer")
	m.refusals = m.counter("sessions_refused", "Sessions that were refused.", "layer")
	m.connectionsRefused = m.counter("connections_refused", "Connections and HTTP requests refused before any call.").WithLabelValues()
	return m
}

func (m *metrics) histogram(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
	h := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "kitsune_" + name, Help: help, Buckets: buckets}, labels)
	m.all = append(m.all, h)
	return h
}

func (m *metrics) counter(name, help string, labels ...string) *prometheus.CounterVec {
	c := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "kitsune_" + name + "_total", Help: help}, labels)
	m.all = append(m.all, c)
	return c
}

func (m *metrics) count(s api.Statement) {
	m.statements.WithLabelValues(s.Pool, s.State, s.Layer).Inc()
	for i, total := range totals {
		m.totals[i].WithLabelValues(s.Pool).Add(max(0, total.of(&s))) // an engine's word is not trusted
	}
	m.queue.WithLabelValues(s.Pool).Observe(s.QueueSeconds)
	if s.State != api.StatementSucceeded {
		return
	}
	m.planning.WithLabelValues(s.Pool).Observe(s.PlanningSeconds)
	if len(s.Tables) > 0 {
		m.analysis.WithLabelValues(s.Pool).Observe(s.AnalysisSeconds)
	}
	if s.LongestTaskSeconds >= 1 && s.TasksDone > 1 && s.TaskSeconds > 0 {
		m.skew.WithLabelValues(s.Pool).Observe(s.LongestTaskSeconds * float64(s.TasksDone) / s.TaskSeconds)
	}
}

// Live is what the gauges are read from at each scrape.
type Live struct {
	Connections func() int
	Statements  func() []api.Statement
	Blocks      func() []api.Block
}

// Collectors returns all the monitor's metrics.
func (m *Monitor) Collectors(live Live) []prometheus.Collector {
	gauge := func(name, help string, read func() int) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "kitsune_" + name, Help: help}, func() float64 { return float64(read()) })
	}
	return append([]prometheus.Collector{
		statementGauge(live.Statements),
		gauge("connections", "Open connections of SQL clients.", live.Connections),
		gauge("blocks", "Users and pools that are blocked.", func() int { return len(live.Blocks()) }),
		gauge("audit_backlog_bytes", "Audit records that are not on disk yet.", func() int { return m.audit.Health().Backlog }),
		gauge("audit_failing", "1 while the audit log cannot be written.", func() int {
			if m.audit.Health().Err != nil {
				return 1
			}
			return 0
		}),
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "kitsune_audit_lost_records_total", Help: "Audit records that were dropped."},
			func() float64 { return float64(m.audit.Health().Lost) }),
	}, m.metrics.all...)
}

var statementsDesc = prometheus.NewDesc("kitsune_statements", "Statements under way.", []string{"pool", "state"}, nil)

type statementGauge func() []api.Statement

func (statementGauge) Describe(descs chan<- *prometheus.Desc) { descs <- statementsDesc }

func (list statementGauge) Collect(out chan<- prometheus.Metric) {
	counts := map[[2]string]float64{}
	for _, s := range list() {
		counts[[2]string{s.Pool, s.State}]++
	}
	for labels, n := range counts {
		out <- prometheus.MustNewConstMetric(statementsDesc, prometheus.GaugeValue, n, labels[:]...)
	}
}
