package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/admin"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/keyring"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/relay"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store"
)

// balancerNotice is how long a draining node goes on passing requests to the others, so that a
// balancer sees it fail its readiness check before its port closes.
const balancerNotice = 5 * time.Second

// PeerSettings says where other nodes reach this one to pass it requests.
type PeerSettings struct {
	Listen    string `yaml:"listen"`    // by default a free port on the first listener's interface
	Advertise string `yaml:"advertise"` // host or host:port
}

func (g *Gateway) openPeers(ctx context.Context, keys *keyring.Keyring) error {
	if g.settings.Peers == nil && !g.shared {
		return nil
	}
	s := cmp.Or(g.settings.Peers, &PeerSettings{})
	host, _, _ := net.SplitHostPort(g.sql.Addrs()[0].String())
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cmp.Or(s.Listen, net.JoinHostPort(host, "0")))
	if err != nil {
		return fmt.Errorf("peers.listen: %w", err)
	}
	g.peers = relay.New(listener, keys.Peers(), g.log)
	g.onClose(always(func() { g.peers.Close(ctx) }))
	host, port, err := advertised(s.Advertise, listener.Addr())
	if err != nil {
		return fmt.Errorf("peers.advertise: %w", err)
	}
	g.peerAddress = net.JoinHostPort(host, port)
	return nil
}

func (g *Gateway) servePeers(front *hs2.Server) {
	g.peers.Serve(func(ctx context.Context, call relay.Call) []byte {
		if call.Admin {
			return g.admin.Answer(call.Request)
		}
		return front.Answer(ctx, call)
	})
}

// otherNodes is how the admin API reaches them, if there can be any.
func (g *Gateway) otherNodes() admin.Nodes {
	if g.peers == nil {
		return nil
	}
	return nodes{g}
}

type nodes struct{ *Gateway }

func (n nodes) Others() (addresses []string) {
	for _, node := range n.engines.Nodes() {
		if node.Address != "" && node.Address != n.peerAddress {
			addresses = append(addresses, node.Address)
		}
	}
	// A node that has restarted is listed twice for a while.
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

func (n nodes) Ask(ctx context.Context, address string, request []byte) ([]byte, error) {
	return n.peers.Forward(ctx, address, relay.Call{Admin: true, Request: request}, nil)
}

// sharedStore is the store, if other nodes may be using it.
func (g *Gateway) sharedStore() store.Store {
	if !g.shared {
		return nil
	}
	return g.store
}

// drain returns when this node has no more work for clients or for other nodes, or when ctx ends.
func (g *Gateway) drain(ctx context.Context, front *hs2.Server) {
	if g.peers == nil {
		g.sessions.Drain(ctx)
		return
	}
	notice, cancel := context.WithTimeout(ctx, balancerNotice)
	defer cancel()
	g.engines.AnnounceDrain(notice)
	g.sessions.Drain(ctx)
	if len(g.engines.Nodes()) > 1 {
		g.engines.AwaitLaunches(ctx)
		<-notice.Done()
	}
	front.AwaitQuiet(ctx)
	g.peers.Close(ctx)
}
