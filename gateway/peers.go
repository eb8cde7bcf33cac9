package gateway

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"time"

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
