// Package spark is the gateway's side of the protocol that it speaks with the agent in an engine:
// gRPC under mutual TLS, with JSON messages and frames of Arrow rows. It knows nothing of policy,
// of how engines are launched, or of client protocols.
package spark

import (
	"context"
	"errors"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Protocol is the version that this gateway and its agent speak.
const Protocol = 1

// ErrUnreachable is wrapped by every error that says nothing of the request's outcome, because
// the engine did not answer.
var ErrUnreachable = errors.New("the engine did not answer")

// Agent is one engine. Its methods may be called concurrently.
type Agent interface {
	Inspector

	// Renew extends the engine's lease and reports its load. It does not count as use.
	Renew(ctx context.Context, r Renewal) (Load, error)
	// Stop ends the engine, unless it is busy in the given way, and reports whether it did.
	Stop(ctx context.Context, unless Busy) (bool, error)
	// SetTokens gives the driver and its executors new Hadoop delegation tokens.
	SetTokens(ctx context.Context, tokens []byte) error
	// Executors waits a moment for a driver under SuppliedMaster to want other executors.
	Executors(ctx context.Context, s Supply) (Demand, error)
	OpenSession(ctx context.Context, s Session) error
	// CloseSession also cancels the session's statements.
	CloseSession(ctx context.Context, r Ref) error
	// Execute starts a statement. Ending ctx abandons the stream without cancelling the statement.
	Execute(ctx context.Context, s Statement) (Execution, error)
	Close() error

	// The rest is for durable sessions and statements: those given a Record, which the engine
	// keeps so that another node can take them over.

	// Begin must succeed before a client gets its first row. The statement cannot be resumed after it.
	Begin(ctx context.Context, r Ref) error
	// Release cancels a statement and forgets it.
	Release(ctx context.Context, r Ref) error
	// Locate finds a session by its id or one of its statements'. Found.Session is empty if it cannot.
	Locate(ctx context.Context, id string) (Found, error)
	// Transfer gives a session to another node, or to none for "", unless it is no longer from's.
	// The engine then refuses everything that the old owner sends for it.
	Transfer(ctx context.Context, session, from, to string) (Found, error)
}

// Execution is a running statement. One goroutine calls Next; any may call the rest.
type Execution interface {
	// Next returns io.EOF when the statement has succeeded and all its rows have been returned.
	// A statement's own failure is a *result.Error.
	Next() (Event, error)
	// Ack says that batches of this total size have reached the client, which lets more come.
	Ack(size int64)
	// Answer replies to a Question, for which the statement is waiting.
	Answer(a Answer)
	// Cancel asks the engine to stop the statement. Next reports how it ended.
	Cancel()
}

// Bootstrap is the file that an engine starts from.
type Bootstrap struct {
	keyring.EngineCredentials
	GatewayAddress string `json:"gateway_address"`
	Loopback       bool   `json:"loopback"` // listen there alone
	LeaseMillis    int64  `json:"lease_millis"`
	// Secrets are values that the engine has anyway, and must hide from operators.
	Secrets []string `json:"secrets"`
}

// Registration is an engine's word that it is up.
type Registration struct {
	Protocol      int    `json:"protocol"`
	Host          string `json:"host"`
	Port          int    `json:"port"`
	SparkVersion  string `json:"spark_version"`
	ApplicationID string `json:"application_id"`
}

// Renewal extends a lease, and tells the engine that a gateway node still stands behind its sessions.
type Renewal struct {
	Node        string `json:"node"`
	LeaseMillis int64  `json:"lease_millis"`
}

// Load is what an engine is doing.
type Load struct {
	Vitals Vitals `json:"vitals"`

	OtherSessions int   `json:"other_sessions"` // those of other live nodes
	Statements    int   `json:"statements"`
	IdleMillis    int64 `json:"idle_millis"` // since it last had a session
	TokensDue     bool  `json:"tokens_due"`  // it wants SetTokens
	Logged        int64 `json:"logged"`      // the position of its log's end
}

// Busy is a reason for an engine not to stop.
type Busy string

// The ways in which an engine can be busy.
const (
	Never          Busy = ""
	WithSessions   Busy = "sessions"
	WithStatements Busy = "statements"
)

// Session is a Spark session to open.
type Session struct {
	ID       string            `json:"session"`
	Node     string            `json:"node"`
	User     string            `json:"user"`
	Settings map[string]string `json:"settings"` // also what RESET returns to
	Record   []byte            `json:"record,omitempty"`
	// KeepMillis is how long the session waits to be taken over once its node is silent.
	KeepMillis int64 `json:"keep_millis"`
}

// Ref names a session, or a statement in it, on behalf of the node that owns it.
type Ref struct {
	Session   string `json:"session"`
	Node      string `json:"node"`
	Operation string `json:"operation,omitempty"`
}

// Found is a durable session as its engine holds it.
type Found struct {
	Session    string `json:"session"`
	Node       string `json:"node"`
	Record     []byte `json:"record"`
	Operations []Kept `json:"operations"`
}

// Kept is a durable statement that has not been released.
type Kept struct {
	Operation string `json:"operation"`
	Record    []byte `json:"record"`
	Resumable bool   `json:"resumable"`
}

// Statement is SQL, or a named call with JSON arguments, to run in a session.
type Statement struct {
	Ref
	Record []byte `json:"record,omitempty"`
	// Resume attaches to a kept statement, whose events then come again from the first.
	Resume bool   `json:"resume,omitempty"`
	SQL    string `json:"sql"`
	Call   string `json:"call,omitempty"`
	Args   any    `json:"args,omitempty"`
	// Request is a call's input in its client's own encoding. MaxRows, unless it is 0, bounds the rows
	// that such a call may use in ways that the gateway cannot count.
	Request []byte `json:"request,omitempty"`
	MaxRows int64  `json:"max_rows,omitempty"`
	// Reset and Settings change the session before the statement. Overlay holds for it alone.
	Reset     []string          `json:"reset"`
	Settings  map[string]string `json:"settings"`
	Overlay   map[string]string `json:"overlay"`
	AllowCode bool              `json:"allow_code"`
	// Window is how many unacknowledged bytes stop the engine from sending another batch.
	Window int64 `json:"window"`
}

// Event is one thing that an execution reports. Exactly one of the pointers, or Batch, is set.
// The schema comes before any batch, and after the statement's side effects.
type Event struct {
	Schema   *result.Schema `json:"schema"`
	Progress *Progress      `json:"progress"`
	Question *Question      `json:"question"`
	Note     *string        `json:"note"` // for the statement's log

	// Report comes alone, together with the error or io.EOF that ends the statement.
	Report *Report `json:"report"`

	Connect *ConnectEvent `json:"connect"`

	Batch arrow.RecordBatch `json:"-"`
	Size  int64             `json:"-"` // of Batch, for Ack
}

// Progress counts the tasks that a statement has started so far.
type Progress struct {
	Done  int `json:"done"`
	Total int `json:"total"`
}

// Report is the engine's account of a statement that has ended.
type Report struct {
	api.Usage
	Progress
	// If it failed, Layer is at fault, and Condition names the error without quoting any data.
	Layer     string `json:"layer"`
	Condition string `json:"condition"`
}

// Vitals is the state of an engine's driver. Its counts run from the engine's start.
type Vitals struct {
	HeapBytes     int64 `json:"heap_bytes"`
	MaxHeapBytes  int64 `json:"max_heap_bytes"`
	GCMillis      int64 `json:"gc_millis"`
	Executors     int   `json:"executors"`
	LostExecutors int   `json:"lost_executors"`
}

// Verb is what a statement is about to do with a setting.
type Verb string

// SET key = value, SET key, and RESET. A Reset with no key resets everything.
const (
	Set   Verb = "set"
	Get   Verb = "get"
	Reset Verb = "reset"
)

// Question asks whether a SET or RESET that the engine found in a plan may run.
type Question struct {
	Verb  Verb   `json:"verb"`
	Key   string `json:"key"`
	Value string `json:"value"`
}

// Answer refuses a Question, or has Spark apply Key and Value, or else has it only show them.
type Answer struct {
	Refusal string `json:"refusal,omitempty"`
	Apply   bool   `json:"apply"`
	Key     string `json:"key"`
	Value   string `json:"value"`
	Record  []byte `json:"record,omitempty"` // replaces the session's
}
