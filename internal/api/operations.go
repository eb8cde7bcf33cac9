package api

import (
	"context"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// The states of a statement. It passes through the first four in order, and may end in any of them.
const (
	StatementLaunching = "launching"
	StatementQueued    = "queued"
	StatementRunning   = "running"
	StatementFetching  = "fetching"
	StatementSucceeded = "succeeded"
	StatementFailed    = "failed"
	StatementRefused   = "refused"
	StatementCanceled  = "canceled"
	StatementTimedOut  = "timed_out"
)

// Origin says whose session something happened in, and where that runs.
type Origin struct {
	User              string            `json:"user" doc:"User that the session acts as."`
	AuthenticatedUser string            `json:"authenticated_user" doc:"User that logged in."`
	ClientAddress     string            `json:"client_address,omitzero" doc:"Address of the client."`
	Session           string            `json:"session,omitzero" doc:"Identifier of the session."`
	Protocol          string            `json:"protocol,omitzero" doc:"spark_connect, or omitted for HiveServer2."`
	Policy            string            `json:"policy,omitzero" doc:"Share policy that admitted the session."`
	Pool              string            `json:"pool,omitzero" doc:"Engine pool that serves it."`
	Queue             string            `json:"queue,omitzero" doc:"Queue of its engine."`
	Engine            string            `json:"engine,omitzero" doc:"Identifier of its engine."`
	ApplicationID     string            `json:"application_id,omitzero" doc:"Spark's id for the engine."`
	Labels            map[string]string `json:"labels,omitempty" doc:"Labels of the pool and the share policy."`
}

// Fault says why something failed or was refused.
type Fault struct {
	Layer    string `json:"layer,omitzero" doc:"The layer at fault."`
	SQLState string `json:"sql_state,omitzero" doc:"SQLSTATE that the client got."`
	Error    string `json:"error,omitzero" doc:"The gateway's message, or only the name of Spark's error, whose message may quote data."`
}

// Statement is one statement, under way or ended.
type Statement struct {
	ID   string `json:"operation" doc:"Public part of the operation's handle, and Spark's job group."`
	Node string `json:"node,omitzero" doc:"Host name of the gateway node that has it."`
	Origin
	Text   string `json:"text" doc:"Its SQL without literals or comments."`
	Hash   string `json:"hash" doc:"Hash of all that text."`
	State  string `json:"state" doc:"launching, queued, running or fetching; then succeeded, failed, refused, canceled or timed_out."`
	Detail string `json:"detail,omitzero" doc:"What it is waiting for."`
	Fault
	StartedAt     time.Time `json:"started_at" doc:"When the gateway received it."`
	EndedAt       time.Time `json:"ended_at,omitzero" doc:"When its engine had sent the last row, or it failed."`
	Seconds       float64   `json:"seconds" doc:"Its whole time so far."`
	LaunchSeconds float64   `json:"launch_seconds,omitzero" doc:"Time spent waiting for an engine."`
	QueueSeconds  float64   `json:"queue_seconds,omitzero" doc:"Time spent waiting for a turn."`
	RunSeconds    float64   `json:"run_seconds,omitzero" doc:"Time in the engine until the result was ready to fetch."`
	FetchSeconds  float64   `json:"fetch_seconds,omitzero" doc:"Time after that, in which the client sets the pace."`
	TasksDone     int       `json:"tasks_done,omitzero" doc:"Tasks that have succeeded."`
	Tasks         int       `json:"tasks,omitzero" doc:"Tasks of the stages that have begun."`
	Rows          int64     `json:"rows" doc:"Rows that the engine has sent."`
	Bytes         int64     `json:"bytes" doc:"Their size in Arrow."`
	Usage
}

// Usage is what only the engine knows of a statement. It is reported when the statement ends.
type Usage struct {
	Tables             []string `json:"tables,omitempty" doc:"Tables, views and paths that it read, wrote or named."`
	AnalysisSeconds    float64  `json:"analysis_seconds,omitzero" doc:"Time to parse it and resolve its names, which is where the catalog is asked."`
	PlanningSeconds    float64  `json:"planning_seconds,omitzero" doc:"Time to optimize and plan it."`
	TaskSeconds        float64  `json:"task_seconds" doc:"Total time of its tasks."`
	CPUSeconds         float64  `json:"cpu_seconds,omitzero" doc:"CPU time of its finished tasks."`
	LongestTaskSeconds float64  `json:"longest_task_seconds,omitzero" doc:"Time of its longest task."`
	InputBytes         int64    `json:"input_bytes,omitzero" doc:"Bytes read from storage."`
	ShuffleReadBytes   int64    `json:"shuffle_read_bytes,omitzero" doc:"Bytes read from shuffles."`
	ShuffleWriteBytes  int64    `json:"shuffle_write_bytes,omitzero" doc:"Bytes written to shuffles."`
	SpillBytes         int64    `json:"spill_bytes,omitzero" doc:"Bytes spilled to disk."`
	FailedStages       int      `json:"failed_stages,omitzero" doc:"Stages that failed, other than by being cancelled."`
}

// StatementFilter selects statements.
type StatementFilter struct {
	User  string `query:"user" doc:"Only statements that act as this user."`
	Pool  string `query:"pool" doc:"Only statements in this pool."`
	Ended bool   `query:"ended" doc:"List the most recently ended instead of those under way."`
}

// Phase is the latest timings of one part of a client's wait.
type Phase struct {
	Name    string   `json:"name" doc:"connect, cold_start, warm_start, execution or fetch."`
	Samples []Sample `json:"samples" nullable:"false" doc:"Oldest first."`
}

// Sample is one timing.
type Sample struct {
	At      time.Time `json:"at" doc:"When it ended."`
	Seconds float64   `json:"seconds" doc:"How long it took."`
}

// EngineLog is the end of an engine's output.
type EngineLog struct {
	Text    string `json:"text" doc:"Whole lines."`
	Omitted int64  `json:"omitted" doc:"Bytes before them."`
	Note    string `json:"note,omitzero" doc:"Where the whole output is, if this is a copy of part of it."`
}

// SparkUI is the way to one engine's Spark UI.
type SparkUI struct {
	Path      string    `json:"path" doc:"Path on the admin address. Whoever has it can read the UI, as long as the token that asked for it could."`
	ExpiresAt time.Time `json:"expires_at" doc:"When the path stops working."`
}

// What can be blocked.
const (
	BlockUser = "user"
	BlockPool = "pool"
)

// BlockRequest blocks a user or a pool, or replaces the block that it has.
type BlockRequest struct {
	Kind   string `json:"kind" enum:"user,pool" doc:"What to block."`
	Name   string `json:"name" minLength:"1" maxLength:"256" doc:"Its name."`
	For    string `json:"for" doc:"How long, such as 30m. At most 30 days."`
	Reason string `json:"reason,omitzero" maxLength:"500" doc:"What refused clients are told."`
}

// Block refuses the new sessions and statements of a user or a pool.
type Block struct {
	Kind   string    `json:"kind" doc:"user or pool."`
	Name   string    `json:"name" doc:"Its name."`
	Until  time.Time `json:"until" doc:"When the block lapses."`
	Reason string    `json:"reason,omitzero" doc:"What refused clients are told."`
	Actor  string    `json:"actor" doc:"Token or OIDC user that made it."`
}

// Statements lists every node's statements.
func (c *Client) Statements(ctx context.Context, f StatementFilter) ([]Statement, error) {
	return list[Statement](ctx, c, "/v1/statements", url.Values{"user": {f.User}, "pool": {f.Pool}, "ended": {strconv.FormatBool(f.Ended)}})
}

// CancelStatement cancels a statement that is under way on any node.
func (c *Client) CancelStatement(ctx context.Context, id string) error {
	_, err := c.call(ctx, request{method: http.MethodDelete, path: "/v1/statements/" + url.PathEscape(id)}, nil)
	return err
}

// StopSession ends a session on any node, and cancels its statements.
func (c *Client) StopSession(ctx context.Context, id string) error {
	_, err := c.call(ctx, request{method: http.MethodDelete, path: "/v1/sessions/" + url.PathEscape(id)}, nil)
	return err
}

// EngineLog returns an engine's last lines, even after it has stopped.
func (c *Client) EngineLog(ctx context.Context, id string, lines int) (EngineLog, error) {
	return ask[EngineLog](ctx, c, request{method: http.MethodGet, path: "/v1/engines/" + url.PathEscape(id) + "/log?lines=" + strconv.Itoa(lines)})
}

// SparkUI opens an engine's Spark UI.
func (c *Client) SparkUI(ctx context.Context, id string) (SparkUI, error) {
	return ask[SparkUI](ctx, c, request{method: http.MethodPost, path: "/v1/engines/" + url.PathEscape(id) + "/ui"})
}

// Block blocks a user or a pool on every node.
func (c *Client) Block(ctx context.Context, b BlockRequest) (Block, error) {
	return ask[Block](ctx, c, request{method: http.MethodPost, path: "/v1/blocks", body: b})
}

// Blocks lists the blocks in force.
func (c *Client) Blocks(ctx context.Context) ([]Block, error) {
	return list[Block](ctx, c, "/v1/blocks", url.Values{})
}

// Unblock lifts a block, and fails if there is none.
func (c *Client) Unblock(ctx context.Context, kind, name string) error {
	_, err := c.call(ctx, request{method: http.MethodDelete, path: "/v1/blocks?" + url.Values{"kind": {kind}, "name": {name}}.Encode()}, nil)
	return err
}
