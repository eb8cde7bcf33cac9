package api

import "time"

// Engine is the status of a Spark engine.
type Engine struct {
	ID            string        `json:"id" doc:"Identifier of the engine."`
	Pool          string        `json:"pool" doc:"Engine pool that it belongs to."`
	Cluster       string        `json:"cluster" doc:"Cluster that it runs on."`
	Runtime       string        `json:"runtime" doc:"Spark runtime that it was launched with."`
	State         string        `json:"state" doc:"One of requested, submitted, starting, registered, active, idle and stopped."`
	ShareLevel    string        `json:"share_level,omitempty" doc:"How widely it is shared. A spare has none."`
	Owner         string        `json:"owner,omitempty" doc:"User or group that claimed it."`
	Subdomain     string        `json:"subdomain,omitempty" doc:"Subdomain that sets it apart from its owner's other engines."`
	Queue         string        `json:"queue,omitempty" doc:"Queue that it runs in."`
	Spare         bool          `json:"spare" doc:"Whether it is waiting for its first owner."`
	Draining      bool          `json:"draining" doc:"Whether it has stopped taking new sessions."`
	Fingerprint   string        `json:"fingerprint" doc:"Hash of everything that its launch fixed."`
	Revision      string        `json:"revision" doc:"Hash of its pool's launch settings when it was launched."`
	DriverMemory  string        `json:"driver_memory,omitempty" doc:"Memory of its driver."`
	ApplicationID string        `json:"application_id,omitempty" doc:"Spark's application id, once it has registered."`
	SparkVersion  string        `json:"spark_version,omitempty" doc:"Version of Spark, once it has registered."`
	Sessions      int           `json:"sessions" doc:"Number of sessions open on it."`
	CreatedAt     time.Time     `json:"created_at" doc:"When it was requested."`
	History       []EngineEvent `json:"history,omitempty" doc:"The states that it went through, oldest first."`
	StopReason    string        `json:"stop_reason,omitempty" doc:"Why it stopped."`
}

// EngineEvent is an engine's entry into a state.
type EngineEvent struct {
	State  string    `json:"state" doc:"The state entered."`
	At     time.Time `json:"at" doc:"When."`
	Reason string    `json:"reason,omitempty" doc:"Why."`
}

// Session is the status of a client's session.
type Session struct {
	ID                string    `json:"id" doc:"Public part of the session's handle."`
	Node              string    `json:"node,omitempty" doc:"Host name of the gateway node that owns it."`
	Name              string    `json:"name,omitempty" doc:"Name that the client gave it."`
	User              string    `json:"user" doc:"User that it acts as."`
	AuthenticatedUser string    `json:"authenticated_user" doc:"User that opened it."`
	ClientAddress     string    `json:"client_address,omitempty" doc:"Address of the client."`
	Policy            string    `json:"policy" doc:"Share policy that admitted it."`
	Pool              string    `json:"pool" doc:"Engine pool that serves it."`
	Engine            string    `json:"engine,omitempty" doc:"Identifier of its engine."`
	OpenedAt          time.Time `json:"opened_at" doc:"When it was opened."`
	LastUsedAt        time.Time `json:"last_used_at" doc:"When the client last used it."`
	Operations        int       `json:"operations" doc:"Number of its open operations."`
}

// EngineStates lists the states of an engine in the order of its life.
var EngineStates = []string{"requested", "submitted", "starting", "registered", "active", "idle", "stopped"}
