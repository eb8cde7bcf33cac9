// Package console tests what an operator uses against real Spark: the audit log, the metrics with
// their dashboard and alerts, the command line, and the console in headless Chromium.
package console
