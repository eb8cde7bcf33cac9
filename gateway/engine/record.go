package engine

import (
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// The states of an engine, in order. Only a retried launch goes back, and only active and idle
// alternate. Active is never stored: it is idle with sessions.
const (
	requested  = "requested"
	submitted  = "submitted"
	starting   = "starting"
	registered = "registered"
	idle       = "idle"
	active     = "active"
	stopped    = "stopped"
)

// record is an engine as the store holds it. It has no settings, since those may be secret.
type record struct {
	ID    string `json:"id"`
	Node  string `json:"node"`   // that launches it
	KeyID string `json:"key_id"` // of its credentials

	// A spare's claim has only a pool.
	Claim policy.Claim `json:"claim"`

	Fingerprint  string `json:"fingerprint"`
	Revision     string `json:"revision"`
	Overrides    string `json:"overrides,omitempty"`
	Cluster      string `json:"cluster"`
	Runtime      string `json:"runtime"`
	RunAs        string `json:"run_as,omitempty"`
	Queue        string `json:"queue,omitempty"`
	DriverMemory string `json:"driver_memory,omitempty"`
	Secrets      []byte `json:"secrets,omitempty"` // sealed; kept only to be hidden

	// History has the launch's progress too, as repeats of a state with a new reason.
	History []api.EngineEvent `json:"history"`

	Protocol      int    `json:"protocol,omitempty"`
	Address       string `json:"address,omitempty"`
	ApplicationID string `json:"application_id,omitempty"`
	SparkVersion  string `json:"spark_version,omitempty"`

	// A draining engine takes no new session, and after DrainBy no new statement.
	DrainBy     time.Time `json:"drain_by,omitzero"`
	DrainReason string    `json:"drain_reason,omitempty"`
}

// maxHistory bounds a record however long its engine waits or lives.
const maxHistory = 40

func (r *record) last() api.EngineEvent { return r.History[len(r.History)-1] }
func (r *record) state() string         { return r.last().State }
func (r *record) created() time.Time    { return r.History[0].At }
func (r *record) ready() bool           { return r.state() == idle }
func (r *record) spare() bool           { return r.Claim.Level == "" }
func (r *record) draining() bool        { return !r.DrainBy.IsZero() }

// personal reports whether the engine counts against its owner's own limit.
func personal(c policy.Claim) bool { return c.Level == api.LevelUser || c.Level == api.LevelConnection }

func (r *record) enter(state, reason string) {
	r.History = appendEvent(r.History, state, reason)
}

func (r *record) drain(grace time.Duration, reason string) {
	if by := time.Now().Add(grace); !r.draining() || by.Before(r.DrainBy) {
		r.DrainBy, r.DrainReason = by, reason
	}
}

// appendEvent leaves the given slice untouched, and always keeps its first event. Times rise
// strictly even if clocks do not, so that a reader can tell which events it has seen.
func appendEvent(history []api.EngineEvent, state, reason string) []api.EngineEvent {
	at := time.Now().Round(0)
	if n := len(history); n > 0 && !at.After(history[n-1].At) {
		at = history[n-1].At.Add(1)
	}
	history = append(slices.Clone(history), api.EngineEvent{State: state, At: at, Reason: reason})
	if len(history) > maxHistory {
		history = slices.Delete(history, 1, 2)
	}
	return history
}
