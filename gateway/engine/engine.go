package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

// engine is a record and what this node knows beside it. The manager's mu guards what changes.
type engine struct {
	id          string
	clusterName string
	// ctx ends when the engine does, with the reason as its cause.
	ctx           context.Context
	end           context.CancelCauseFunc
	registrations chan spark.Registration
	probeNow      chan struct{}
	logCopy       logCopy

	record
	version int64

	agent    spark.Agent   // once it is ready
	changed  chan struct{} // closed and replaced when the record changes or a probe succeeds
	tickets  int           // this node's sessions
	others   int           // other nodes' sessions, as of the last probe
	probes   int           // sent so far
	answered int           // the number of the last one that was
	load     spark.Load    // as of the last answer
	lastUsed time.Time
	activity []api.EngineEvent
	leaving  bool // this node is about to stop it, and hands out no more tickets
	buried   bool
	tokens   tokenState
}

func (e *engine) sessions() int { return e.tickets + e.others }

// live reports whether the engine is or will be running.
func (e *engine) live() bool { return e.ctx.Err() == nil }

// open reports whether a new session may use the engine.
func (e *engine) open() bool {
	return e.live() && !e.draining() && !e.leaving && (!e.ready() || e.Protocol == spark.Protocol)
}

func (e *engine) signal() {
	close(e.changed)
	e.changed = make(chan struct{})
}

// count records a change in the engine's sessions.
func (e *engine) count(tickets, others int) {
	was := e.sessions()
	e.tickets, e.others = tickets, others
	if was > 0 || e.sessions() > 0 {
		e.lastUsed = time.Now()
	}
	if e.ready() && (was == 0) != (e.sessions() == 0) {
		e.activity = appendEvent(e.activity, e.shownState(), "")
	}
}

func (e *engine) shownState() string {
	if e.ready() && e.sessions() > 0 {
		return active
	}
	return e.state()
}

// apply takes a record into the local copy. The caller holds m.writing and m.mu.
func (m *Manager) apply(r record, version int64) {
	e := m.engines[r.ID]
	if e == nil {
		e = &engine{
			id: r.ID, clusterName: r.Cluster, lastUsed: time.Now(), changed: make(chan struct{}),
			registrations: make(chan spark.Registration, 1), probeNow: make(chan struct{}, 1),
		}
		e.ctx, e.end = context.WithCancelCause(m.ctx)
		m.engines[r.ID] = e
	}
	was := ""
	if e.version != 0 {
		was = e.state()
	}
	e.record, e.version = r, version
	if e.state() != was {
		m.Log.Info("engine "+e.state(), "engine", e.ID, "pool", e.Claim.Pool, "owner", e.Claim.Owner, "application_id", e.ApplicationID, "reason", e.last().Reason)
		m.entered(e)
	}
	e.signal()
	wait.Signal(m.wake)
}

func (m *Manager) entered(e *engine) {
	switch e.state() {
	case idle:
		e.lastUsed = time.Now()
		if e.sessions() > 0 {
			e.activity = appendEvent(e.activity, active, "")
		}
		agent, err := m.dial(e.ID, e.KeyID, e.Address)
		if err != nil {
			m.spawn(func() { m.stop(e, "it cannot be reached: "+err.Error()) })
			return
		}
		e.agent = agent
		m.spawn(func() { m.watch(e, agent) })
		m.spawn(func() { m.supplyExecutors(e.ctx, e, agent) })
	case stopped:
		e.end(fmt.Errorf("engine %s of pool %q stopped: %s", e.ID, e.Claim.Pool, e.last().Reason))
		m.metrics.stopped(e)
		m.stopped = append(m.stopped, e.status())
		m.stopped = m.stopped[max(0, len(m.stopped)-keptStopped):]
	}
}

// forget drops an engine whose record is gone. The caller holds m.writing and m.mu.
func (m *Manager) forget(e *engine) {
	if e.state() != stopped {
		e.enter(stopped, "another gateway stopped it")
		m.entered(e)
	}
	delete(m.engines, e.id)
}

func (m *Manager) dial(id, keyID, address string) (spark.Agent, error) {
	authority := m.authority
	if keyID != authority.KeyID {
		var err error
		if authority, err = m.Keyring.Authority(keyID); err != nil {
			return nil, err
		}
	}
	return m.Dial(address, authority.Dialer(id))
}

// cluster returns one that fails every call if the server's file no longer has the engine's.
func (m *Manager) cluster(e *engine) Cluster {
	if c, ok := m.Clusters[e.clusterName]; ok {
		return c
	}
	return Cluster{Launcher: missingCluster{}}
}

type missingCluster struct{}

var errMissingCluster = errors.New("its cluster is not in this gateway's file")

func (missingCluster) Launch(context.Context, Spec) error { return errMissingCluster }
func (missingCluster) Status(context.Context, string) (Status, error) {
	return Status{}, errMissingCluster
}
func (missingCluster) Kill(context.Context, string) error     { return nil }
func (missingCluster) List(context.Context) ([]string, error) { return nil, nil }

func (m *Manager) list() []*engine {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.where(func(*engine) bool { return true })
}

// where returns the engines that pass a test, oldest first. The caller holds m.mu.
func (m *Manager) where(test func(*engine) bool) []*engine {
	var found []*engine
	for e := range maps.Values(m.engines) {
		if test(e) {
			found = append(found, e)
		}
	}
	slices.SortFunc(found, func(a, b *engine) int {
		return cmp.Or(a.created().Compare(b.created()), cmp.Compare(a.id, b.id))
	})
	return found
}
