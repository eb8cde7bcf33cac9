package session

import (
	"context"
	"errors"
	"maps"
	"strings"
	"sync"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sqltext"
)

const (
	// ConnectCall begins the Call of a statement that carries a Spark Connect request.
	ConnectCall = spark.ConnectCall
	// connectProtocol is what operators are shown of such a session.
	connectProtocol = "spark_connect"
)

var errForwardOnly = errors.New("its protocol reads only forward")

// Replies is what an engine has said of a Spark Connect request, beside its rows.
type Replies struct {
	Messages [][]byte // responses, in the protocol's own encoding
	NoRows   []byte   // the Arrow stream to send if a query has no rows
	Failure  []byte   // details of the operation's error
}

// OpenConnect is Open for a Spark Connect client, which a share policy must admit as one. The
// session stays on this node.
func (m *Manager) OpenConnect(ctx context.Context, p auth.Principal, config map[string]string) (*Session, error) {
	p.PerRequest = false
	return m.openAs(ctx, &grants{principal: p, config: config, connect: true}, "")
}

// Closed reports whether the session has been forgotten. It does not count as use.
func (s *Session) Closed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

// Notes says which of the settings that the session was opened with have been ignored.
func (s *Session) Notes() []string { return s.grants.current().Notes }

// Replies returns the messages that have come since its last call. Those that precede a row in the
// engine's order have come once that row can be fetched.
func (o *Operation) Replies() Replies {
	o.mu.Lock()
	defer o.mu.Unlock()
	r := o.replies
	o.replies.Messages = nil
	return r
}

func (o *Operation) hear(e *spark.ConnectEvent) {
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case e.Reply != nil:
		o.replies.Messages = append(o.replies.Messages, e.Reply)
	case e.NoRows != nil:
		o.replies.NoRows = e.NoRows
	case e.Failure != nil:
		o.replies.Failure = e.Failure
	case e.Outline != "":
		o.trace.text = sync.OnceValues(func() (string, string) { return redactPlan(e.Outline, e.SQL) })
	}
}

// redactPlan shows a plan that is only SQL as that SQL. Each text is redacted alone, so that a
// quote left open in one cannot expose the literals of the next.
func redactPlan(outline string, sql []string) (text, hash string) {
	if len(sql) == 1 && (outline == "sql" || outline == "sql_command" || outline == "sql_command(sql)") {
		return sqltext.Redact(sql[0])
	}
	parts := []string{outline}
	for _, each := range sql {
		text, _ = sqltext.Redact(each)
		parts = append(parts, text)
	}
	return sqltext.Redact(strings.Join(parts, "; "))
}

func (g *grants) protocol() string {
	if g.connect {
		return connectProtocol
	}
	return ""
}

// engineSettings keeps the artifacts of a session that may upload code apart from other sessions'.
// That costs it a class loader, and with it the code that others' queries have compiled.
func (g *grants) engineSettings(p *policy.Placement) map[string]string {
	if !g.connect || !p.AllowCode {
		return p.Settings
	}
	settings := maps.Clone(p.Settings)
	put(&settings, "spark.sql.artifact.isolation.enabled", "true")
	return settings
}
