package api

import (
	"encoding/json"
	"time"
)

// Gateway describes a running gateway.
type Gateway struct {
	Version  string                   `json:"version" doc:"Version of Kitsune."`
	Clusters map[string]ClusterStatus `json:"clusters" doc:"Clusters that pools may name."`
	Runtimes map[string]string        `json:"runtimes" doc:"Spark version of each runtime that pools may name."`
	JDBCURLs []string                 `json:"jdbc_urls" doc:"A JDBC URL for each of its SQL listeners."`
}

// ClusterStatus describes a cluster.
type ClusterStatus struct {
	Type         string `json:"type" doc:"How engines are launched on it."`
	DefaultQueue string `json:"default_queue,omitzero" doc:"Queue of sessions that no queue mapping matches."`
}

// Page is part of a list.
type Page[T any] struct {
	Items   []T    `json:"items" nullable:"false" doc:"The items of this page."`
	Next    string `json:"next,omitzero" doc:"Pass this as after to get the next page. The last page has none."`
	Warning string `json:"warning,omitzero" doc:"Why items may be missing."`
}

// Preview is what writing a resource would do.
type Preview struct {
	Problems         Problems `json:"problems,omitzero" doc:"Errors that would refuse the write, and warnings. A reference to a resource that does not exist yet is not among them."`
	ReplacedEngines  int      `json:"replaced_engines" doc:"Number of running engines that would be replaced."`
	AffectedSessions int      `json:"affected_sessions" doc:"Number of sessions open on those engines."`
}

// Recycled is the outcome of recycling a pool.
type Recycled struct {
	Engines int `json:"engines" doc:"Number of engines that are now draining."`
}

// Actions in the history.
const (
	ActionCreate = "create"
	ActionUpdate = "update"
	ActionDelete = "delete"
)

// Change is one entry in the history of who changed what.
type Change struct {
	ID       int64           `json:"id" doc:"Position in the history, from 1."`
	At       time.Time       `json:"at" doc:"When the change was made."`
	Actor    string          `json:"actor" doc:"Token or OIDC user that made it."`
	Action   string          `json:"action" doc:"create, update or delete."`
	Resource Ref             `json:"resource" doc:"What was changed."`
	Changed  []string        `json:"changed,omitzero" doc:"Attributes that an update changed."`
	Before   json.RawMessage `json:"before,omitzero" doc:"The object before, without secrets."`
	After    json.RawMessage `json:"after,omitzero" doc:"The object after, without secrets."`
}
