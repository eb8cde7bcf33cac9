package session

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/result"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

const (
	locateTimeout = 20 * time.Second
	// searchTimeout is how long an engine that the handle does not name gets to answer.
	searchTimeout = 2 * time.Second
)

// Absent is the error for a request that this node cannot serve but another may: one with a
// handle that it does not have, or, while it drains, one for a new session.
type Absent struct {
	handle Handle // zero for a new session
	err    *result.Error
}

func (a *Absent) Error() string { return a.err.Message }
func (a *Absent) Unwrap() error { return a.err }

// Route is what has been learned while placing one request.
type Route struct {
	Forwarded   bool     // another node sent it here
	Unreachable []string // addresses of nodes that did not answer
}

// Locate returns the address of the node that should serve a request, or "" once this node has
// taken the session over. If no node can serve it, the error is absent itself.
func (m *Manager) Locate(ctx context.Context, p auth.Principal, absent *Absent, route *Route) (address string, err error) {
	h, others := absent.handle, m.otherNodes(route)
	if h == (Handle{}) {
		return anyServing(others, absent)
	}
	if !m.signed(sessionHandle, h, p.Name) && !m.signed(operationHandle, h, p.Name) {
		return "", absent
	}
	// The node that made a handle nearly always still owns it, and asking it spares the engine.
	maker := slices.IndexFunc(others, func(n engine.Node) bool { return nodeTag(n.ID) == h.node() })
	if maker >= 0 && !route.Forwarded && !others[maker].Draining {
		return others[maker].Address, nil
	}

	ctx, cancel := context.WithTimeout(ctx, locateTimeout)
	defer cancel()
	engineID, agent, found, err := m.find(ctx, h)
	switch {
	case err != nil:
		return "", m.misplaced(engineID, err)
	case found.Session == "" && maker >= 0:
		// It may still be waiting for its engine, or be a result that only its node holds.
		if route.Forwarded && !others[maker].Draining {
			return "", absent
		}
		return others[maker].Address, nil
	case found.Session == "":
		return m.lostMaker(h, route, absent)
	case found.Node == m.Engines.Node:
		return "", m.awaitTakeover(h, absent)
	}
	// Only a failed call shows that a node is dead: it may just have lost the store.
	if owner, ok := m.addresses.Load(found.Node); ok && owner != m.Engines.PeerAddress {
		if address, _ := owner.(string); !slices.Contains(route.Unreachable, address) {
			return address, nil
		}
	}
	if m.draining.Load() {
		return anyServing(others, absent)
	}
	return "", m.misplaced(engineID, m.takeOver(ctx, p, engineID, agent, found))
}

// misplaced says why a session could be neither found nor taken over. Mostly its engine has just died.
func (m *Manager) misplaced(engineID string, err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, spark.ErrUnreachable) || m.Engines.Running()[engineID] == nil:
		return inLayer(layerEngine, fmt.Errorf("the session's engine %s did not answer, so this call had no effect; if it has stopped, connect again: %w", engineID, err))
	}
	return inLayer(layerGateway, fmt.Errorf("the session's gateway is gone, and this one cannot go on with it: %w", err))
}

// lostMaker returns the node that made a handle, if that has left the store's list but may still be running.
func (m *Manager) lostMaker(h Handle, route *Route, otherwise error) (address string, err error) {
	for id, known := range m.addresses.Range {
		node, _ := id.(string)
		address, _ = known.(string)
		if nodeTag(node) == h.node() && !route.Forwarded && address != m.Engines.PeerAddress && !slices.Contains(route.Unreachable, address) {
			return address, nil
		}
	}
	return "", otherwise
}

// otherNodes returns the live nodes that have not failed this request.
func (m *Manager) otherNodes(route *Route) []engine.Node {
	return slices.DeleteFunc(m.Engines.Nodes(), func(n engine.Node) bool {
		m.addresses.Store(n.ID, n.Address)
		return n.Address == "" || n.Address == m.Engines.PeerAddress || slices.Contains(route.Unreachable, n.Address)
	})
}

func anyServing(nodes []engine.Node, otherwise error) (string, error) {
	nodes = slices.DeleteFunc(nodes, func(n engine.Node) bool { return n.Draining })
	if len(nodes) == 0 {
		return "", otherwise
	}
	return nodes[rand.IntN(len(nodes))].Address, nil
}

// find asks the engine that a handle names. If that one is gone it asks the rest, since a session
// whose launch failed may have got another.
func (m *Manager) find(ctx context.Context, h Handle) (id string, agent spark.Agent, found spark.Found, err error) {
	agents := m.Engines.Running()
	id = hex.EncodeToString(h.ID[:engine.IDBytes])
	if agent = agents[id]; agent != nil {
		found, err = agent.Locate(ctx, h.String())
		return id, agent, found, err
	}
	for id, agent = range agents {
		ask, cancel := context.WithTimeout(ctx, searchTimeout)
		found, err = agent.Locate(ask, h.String())
		cancel()
		if found.Session != "" || (err != nil && !errors.Is(err, spark.ErrUnreachable)) {
			return id, agent, found, err
		}
	}
	return "", nil, spark.Found{}, nil
}

// nodeTagBytes is how much of a handle names the node that made it.
const nodeTagBytes = 3

func nodeTag(node string) [nodeTagBytes]byte {
	sum := sha256.Sum256([]byte(node))
	return [nodeTagBytes]byte(sum[:])
}

func (h Handle) node() [nodeTagBytes]byte { return [nodeTagBytes]byte(h.ID[engine.IDBytes:]) }
