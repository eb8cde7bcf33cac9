package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// Observer is told what clients do. Its methods are called concurrently, and must not block.
type Observer interface {
	Refused(who api.Origin, why api.Fault)
	// Opened comes when the client is answered, which may be before the session has its engine.
	Opened(who api.Origin, took time.Duration)
	// Launched comes when a session that had to wait for a launch has its engine.
	Launched(who api.Origin, took time.Duration)
	Closed(who api.Origin, reason string)
	// Ended comes once for each statement, and no client waits for it.
	Ended(api.Statement)
	Fetched(pool string, took time.Duration)
}

type unobserved struct{}

func (unobserved) Refused(api.Origin, api.Fault)      {}
func (unobserved) Opened(api.Origin, time.Duration)   {}
func (unobserved) Launched(api.Origin, time.Duration) {}
func (unobserved) Closed(api.Origin, string)          {}
func (unobserved) Ended(api.Statement)                {}
func (unobserved) Fetched(string, time.Duration)      {}

// The layers that the gateway itself can find at fault. The agent names those behind Spark.
const (
	layerGateway   = "gateway"
	layerDirectory = "directory"
	layerPolicy    = "policy"
	layerLimits    = "limits"
	layerLaunch    = "launch"
	layerEngine    = "engine"
	layerCatalog   = "catalog"
	layerSQL       = "sql"
)

// layered is an error whose message ends with the layer at fault.
type layered struct {
	error
	layer string
}

func (l layered) Unwrap() error { return l.error }
func (l layered) Error() string { return l.error.Error() + l.mark() }
func (l layered) mark() string  { return " [layer: " + l.layer + "]" }

// inLayer blames a layer, unless the error is the policy's or already blames one.
func inLayer(layer string, err error) error {
	if _, known := errors.AsType[layered](err); known || err == nil {
		return err
	}
	if _, refusal := errors.AsType[*policy.Refusal](err); refusal {
		layer = layerPolicy
	}
	return layered{err, layer}
}

// faultOf describes one of the gateway's own errors.
func faultOf(err error, layer string) api.Fault {
	f := api.Fault{Layer: layer, Error: err.Error()}
	if l, ok := errors.AsType[layered](err); ok {
		f.Layer, f.Error = l.layer, strings.Replace(f.Error, l.mark(), "", 1)
	}
	if e, ok := errors.AsType[*result.Error](err); ok {
		f.SQLState = e.SQLState
	}
	return f
}

// barred says why an operator, or the gateway's own state, keeps a user from a pool.
func (m *Manager) barred(id auth.Identity, pool string) error {
	if m.Gate == nil {
		return nil
	}
	return inLayer(layerGateway, m.Gate(id, pool))
}

func (m *Manager) refused(g *grants, err error) {
	p := g.principal
	fault := faultOf(err, layerGateway)
	fault.SQLState = cmp.Or(fault.SQLState, stateRejected)
	// The name may be the very thing that was refused, and so of any size.
	user := fmt.Sprintf("%.256s", cmp.Or(g.request.ProxyUser, p.Name))
	who := originOf(auth.Identity{Authenticated: p.Name, User: user, Address: p.Address})
	who.Protocol = g.protocol()
	m.Observer.Refused(who, fault)
}

func originOf(id auth.Identity) api.Origin {
	o := api.Origin{User: id.User, AuthenticatedUser: id.Authenticated}
	if id.Address.IsValid() {
		o.ClientAddress = id.Address.String()
	}
	return o
}

func (s *Session) origin() api.Origin {
	o, p, held := originOf(s.identity), s.grants.current(), s.ticket.Load().Engine()
	o.Session, o.Policy, o.Pool, o.Queue = s.id, p.Policy, held.Claim.Pool, cmp.Or(held.Claim.Queue, p.Engine.Launch.Queue)
	o.Engine, o.ApplicationID, o.Labels = held.ID, held.ApplicationID, p.Engine.Labels()
	o.Protocol = s.grants.protocol()
	return o
}

func (s *Session) pool() string { return s.grants.current().Engine.Claim.Pool }

// StopSession ends a session, whose client is told who did it.
func (m *Manager) StopSession(id, actor string) {
	for _, s := range snapshotOf(m, m.sessions) {
		if s.id == id {
			cause := fmt.Errorf("an administrator (%s) stopped the session", actor)
			for _, o := range s.openOperations() {
				o.abort(Canceled, withState(cause, stateCanceled))
			}
			s.end(cause)
		}
	}
}

func (s *Session) observeEnd() { s.m.Observer.Closed(s.origin(), context.Cause(s.ctx).Error()) }
