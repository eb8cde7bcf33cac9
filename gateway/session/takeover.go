package session

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// A session is durable if its client can reach it through any node. Its engine then keeps the
// records below, sealed, because an engine is not trusted to say who a session belongs to.

// defaultKeep is how long a durable session with no idle timeout waits for another node.
const defaultKeep = 24 * time.Hour

var (
	errHandedOver = errors.New("the session moved to another gateway")
	errPosition   = &result.Error{SQLState: "24000", Message: "the gateway that was sending this result was lost, and how many of its rows " +
		"were received is unknown. The statement itself succeeded; if it was a query, run it again"}
)

type sessionRecord struct {
	Principal auth.Principal    `json:"principal"`
	Config    map[string]string `json:"config"`
	Memo      string            `json:"memo"`
	Opened    time.Time         `json:"opened"`
	Changes   changes           `json:"changes"`
}

type operationRecord struct {
	Memo    string        `json:"memo"`
	Started time.Time     `json:"started"`
	Timeout time.Duration `json:"timeout"`
	Window  int64         `json:"window"`
}

func (m *Manager) seal(id string, record any) []byte {
	plain, _ := json.Marshal(record) // of plain fields
	return m.Keyring.Seal("record of "+id, plain)
}

func (m *Manager) unseal(id string, sealed []byte, record any) error {
	plain, err := m.Keyring.Unseal("record of "+id, sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(plain, record)
}

// record is nil unless the session is durable.
func (s *Session) record() []byte {
	if !s.durable {
		return nil
	}
	g := s.grants
	g.mu.Lock()
	defer g.mu.Unlock()
	return s.m.seal(s.id, sessionRecord{Principal: g.principal, Config: g.config, Memo: s.memo, Opened: s.opened, Changes: g.changes})
}

func (s *Session) ref() spark.Ref { return spark.Ref{Session: s.id, Node: s.m.Engines.Node} }

func (o *Operation) ref() spark.Ref {
	ref := o.session.ref()
	ref.Operation = o.handle.String()
	return ref
}

// awaitTakeover is for a session that the engine says is this node's. It returns nil if another
// request has just taken it over.
func (m *Manager) awaitTakeover(h Handle, otherwise error) error {
	m.takingOver.Lock()
	defer m.takingOver.Unlock()
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.sessions[h.ID] == nil && m.operations[h.ID] == nil {
		return otherwise
	}
	return nil
}

// takeOver makes a session this node's. It also returns nil if another node was quicker, since
// locating the session again then finds that node.
func (m *Manager) takeOver(ctx context.Context, p auth.Principal, engineID string, agent spark.Agent, found spark.Found) error {
	// Everything that can fail is tried before the session is taken from its owner.
	var record sessionRecord
	if err := m.unseal(found.Session, found.Record, &record); err != nil {
		return err
	}
	if record.Principal.Name != p.Name {
		return errors.New("the engine answered with another user's session")
	}
	request, err := policy.ParseRequest(record.Config)
	if err != nil {
		return err
	}
	g := &grants{principal: record.Principal, config: record.Config, request: request}
	if err := g.decide(ctx, m.Snapshot(), m.Directory); err != nil {
		return err
	}
	ticket, err := m.Engines.Hold(engineID)
	if err != nil {
		return err
	}

	m.takingOver.Lock()
	defer m.takingOver.Unlock()
	id := found.Session
	if found, err = agent.Transfer(context.WithoutCancel(ctx), id, found.Node, m.Engines.Node); err != nil {
		ticket.HandOver()
		if errors.Is(err, spark.ErrUnreachable) {
			return err
		}
		return nil
	}
	var latest sessionRecord
	if m.unseal(id, found.Record, &latest) == nil {
		record = latest
	}
	g.restore(record.Changes, ticket.Engine().Claim)

	s := newSession(m, g, ticket, m.census.rejoin(ctx, g.identity, g.placement), record.Memo)
	s.handle, s.id, s.opened, s.agent = m.handleFor(sessionHandle, id, p.Name), id, record.Opened, agent
	s.finishLaunch()
	for _, kept := range found.Operations {
		s.resume(kept)
	}
	m.mu.Lock()
	m.sessions[s.handle.ID] = s
	m.mu.Unlock()
	m.Log.Info("session taken over", "session", id, "user", s.identity.User, "engine", engineID, "statements", len(found.Operations))
	s.stay()
	return nil
}

func (m *Manager) handleFor(kind, id, user string) Handle {
	var raw [16]byte
	decoded, _ := hex.DecodeString(id)
	copy(raw[:], decoded)
	return m.sign(kind, raw, user)
}

// resume rebuilds a statement that the session's last node had sent to the engine.
func (s *Session) resume(kept spark.Kept) {
	var record operationRecord
	if s.m.unseal(kept.Operation, kept.Record, &record) != nil {
		return
	}
	o := s.newOperation(record.Memo)
	o.handle, o.status.Started = s.m.handleFor(operationHandle, kept.Operation, s.identity.Authenticated), record.Started
	o.kept.Store(true)
	if kept.Resumable {
		s.m.workers.Go(func() {
			defer o.limitTo(record.Timeout)()
			o.conclude(o.stream(spark.Statement{Ref: o.ref(), Resume: true, Window: record.Window}, s.grants.current()))
		})
	} else {
		o.cursor.fail(errPosition)
		o.offer(&result.Schema{})
	}
	_ = s.register(o) // the session has no more statements than it had before
}

// begin must come before a client gets rows, so that no other node sends them again.
func (o *Operation) begin(ctx context.Context) error {
	if !o.kept.Load() || o.begun.Load() {
		return nil
	}
	if err := o.session.agent.Begin(context.WithoutCancel(ctx), o.ref()); err != nil {
		err = withState(fmt.Errorf("cannot start sending the result: %w", err), stateUnknown)
		o.abort(Failed, err)
		return err
	}
	o.begun.Store(true)
	return nil
}

// release has the engine forget a durable statement.
func (o *Operation) release() {
	s := o.session
	if o.kept.Swap(false) && s.ctx.Err() == nil {
		s.m.workers.Go(func() {
			ctx, cancel := context.WithTimeout(s.m.ctx, closeTimeout)
			defer cancel()
			_ = s.agent.Release(ctx, o.ref()) // otherwise it goes with the session
		})
	}
}

// handOver gives a durable session up for another node to take, if no client is waiting on it.
func (s *Session) handOver(ctx context.Context) (gone bool) {
	s.handing.Lock()
	defer s.handing.Unlock()
	if s.ctx.Err() != nil {
		return errors.Is(context.Cause(s.ctx), errHandedOver)
	}
	if s.launch.Status().State != Finished || slices.ContainsFunc(s.openOperations(), (*Operation).underWay) {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, closeTimeout)
	defer cancel()
	if _, err := s.agent.Transfer(ctx, s.id, s.m.Engines.Node, ""); err != nil {
		return false
	}
	s.abandon()
	return true
}

// abandon drops a session here and leaves it open in its engine.
func (s *Session) abandon() {
	s.end(errHandedOver)
	s.Close()
}
