package engine

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

const (
	firstBackoff   = time.Second
	statusInterval = 500 * time.Millisecond
	// systemUser is current_user() in an engine's init SQL, unless the engine runs as someone.
	systemUser = "kitsune"
)

// Register takes the word of an engine that this node is launching.
func (m *Manager) Register(id string, r spark.Registration) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e := m.engines[id]; e != nil && e.live() && e.Node == m.Node && e.Address == "" {
		select {
		case e.registrations <- r:
			return nil
		default:
		}
	}
	return fmt.Errorf("this gateway is not waiting for engine %s", id)
}

// launch takes an engine from requested to idle, or stops it with the reason.
func (m *Manager) launch(e *engine, n need) {
	ended := m.metrics.launching(n.Pool.Name)
	err := m.attempt(e, n)
	for retry := 0; err != nil && e.live() && retry < n.Pool.LaunchRetries && !errors.As(err, &final{}); retry++ {
		delay := firstBackoff << retry
		m.report(e, requested, fmt.Sprintf("trying again in %s, because %v", delay, err))
		if m.cluster(e).Kill(e.ctx, e.id) != nil || !wait.For(e.ctx, delay) {
			break
		}
		err = m.attempt(e, n)
	}
	if !e.live() {
		return
	}
	ended(err)
	m.mu.Lock()
	if err == nil {
		delete(m.failures, n.fingerprint)
	} else {
		m.failures[n.fingerprint] = failure{m.failures[n.fingerprint].count + 1, time.Now(), err.Error()}
	}
	m.mu.Unlock()
	if err != nil {
		m.stop(e, "its launch failed: "+err.Error())
	}
}

func (m *Manager) attempt(e *engine, n need) error {
	select {
	case m.slots <- struct{}{}:
	default:
		m.report(e, requested, fmt.Sprintf("waiting its turn, as the gateway launches %d engines at a time", cap(m.slots)))
		select {
		case m.slots <- struct{}{}:
		case <-e.ctx.Done():
			return context.Cause(e.ctx)
		}
	}
	freeSlot := sync.OnceFunc(func() { <-m.slots })
	defer freeSlot()

	ctx, cancel := context.WithTimeout(e.ctx, n.Pool.LaunchTimeout)
	defer cancel()
	err := m.start(ctx, e, n, freeSlot)
	if err != nil {
		m.scrubLog(e, n.Launch)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		m.mu.Lock()
		last := e.last()
		m.mu.Unlock()
		// Clients have waited long enough, so this is not tried again.
		return final{timeout{fmt.Errorf("it was still %s after the pool's launch_timeout of %s: %s", last.State, n.Pool.LaunchTimeout, last.Reason)}}
	}
	return err
}

func (m *Manager) start(ctx context.Context, e *engine, n need, freeSlot func()) error {
	cluster := m.cluster(e)
	bootstrap, err := json.Marshal(spark.Bootstrap{
		EngineCredentials: m.authority.Issue(e.id),
		GatewayAddress:    cluster.Registrar,
		Secrets:           n.Launch.Secrets(),
		Loopback:          cluster.OnHost,
		LeaseMillis:       (time.Duration(m.Lease) + n.Pool.LaunchTimeout).Milliseconds(),
	})
	if err != nil {
		return err
	}
	select {
	case <-e.registrations: // of an attempt that has been killed
	default:
	}
	if !cluster.OnHost {
		m.report(e, requested, fmt.Sprintf("submitting it to cluster %q", n.Launch.Cluster))
	}
	name := fmt.Sprintf("kitsune %s %s %s", n.Pool.Name, n.Claim.Owner, e.id)
	if err := cluster.Launch(ctx, Spec{Launch: n.Launch, ID: e.id, Name: name, Labels: n.Labels(), Bootstrap: bootstrap}); err != nil {
		return scrubbed{err, n.Launch}
	}
	if !cluster.OnHost {
		freeSlot()
	}
	m.report(e, submitted, fmt.Sprintf("to cluster %q", n.Launch.Cluster))

	r, err := m.awaitRegistration(ctx, e, n)
	if err != nil {
		return err
	}
	m.report(e, registered, fmt.Sprintf("Spark %s, application %s", r.SparkVersion, r.ApplicationID))
	address := net.JoinHostPort(r.Host, strconv.Itoa(r.Port))
	if err := m.prepare(ctx, e, n, address); err != nil {
		return err
	}
	return m.update(ctx, e, func(rec *record) {
		rec.Protocol, rec.Address, rec.SparkVersion, rec.ApplicationID = r.Protocol, address, r.SparkVersion, r.ApplicationID
		rec.enter(idle, "")
	})
}

func (m *Manager) awaitRegistration(ctx context.Context, e *engine, n need) (spark.Registration, error) {
	for {
		status, err := m.cluster(e).Status(ctx, e.id)
		status.Detail = n.Launch.Scrub(status.Detail)
		switch {
		case err != nil:
			m.warn("cannot get an engine's status", err, "engine", e.id)
		case status.Phase == Ended && status.Final:
			return spark.Registration{}, Final(errors.New(status.Detail))
		case status.Phase == Ended:
			return spark.Registration{}, errors.New(status.Detail)
		case status.Phase == Running:
			m.report(e, starting, status.Detail)
		default:
			m.report(e, submitted, status.Detail)
		}
		select {
		case r := <-e.registrations:
			return r, nil
		case <-ctx.Done():
			return spark.Registration{}, ctx.Err()
		case <-time.After(statusInterval):
		}
	}
}

// prepare proves that the engine can be reached, runs its init SQL, and warms it up for as long as
// nobody is waiting for it.
func (m *Manager) prepare(ctx context.Context, e *engine, n need, address string) error {
	agent, err := m.dial(e.id, m.authority.KeyID, address)
	if err != nil {
		return err
	}
	defer agent.Close()
	ctx, done := context.WithCancel(ctx)
	defer done()
	m.spawn(func() { m.supplyExecutors(ctx, e, agent) }) // init SQL may need them
	session := spark.Session{ID: rand.Text(), Node: m.Node, User: n.Launch.RunAs}
	if session.User == "" {
		session.User = systemUser
	}
	if err := agent.OpenSession(ctx, session); err != nil {
		return fmt.Errorf("connect to it at %s: %w", address, err)
	}
	ref := spark.Ref{Session: session.ID, Node: m.Node}
	for i, sql := range n.Launch.InitSQL {
		if err := spark.Run(ctx, agent, ref, sql); errors.Is(err, spark.ErrUnreachable) {
			return fmt.Errorf("init_sql[%d]: %w", i, err)
		} else if err != nil {
			return Final(fmt.Errorf("init_sql[%d]: %s", i, n.Launch.Scrub(err.Error())))
		}
	}
	if n.background || (n.Claim.Level == "" && n.Pool.Spares > 0) {
		m.warmUp(ctx, e, agent, ref)
	}
	return agent.CloseSession(ctx, ref)
}

// report records a launch's progress, if it is news.
func (m *Manager) report(e *engine, state, reason string) {
	m.mu.Lock()
	last := e.last()
	m.mu.Unlock()
	if last.State != state || (reason != "" && last.Reason != reason) {
		m.warn("cannot record an engine's progress", m.update(e.ctx, e, func(r *record) { r.enter(state, reason) }), "engine", e.id)
	}
}
