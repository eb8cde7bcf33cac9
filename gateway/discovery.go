package gateway

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/auth"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/hs2/transport"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/store/zookeeper"
)

// DiscoverySettings is one element of `discovery`: a listener that clients find in ZooKeeper.
type DiscoverySettings struct {
	// Namespace is the clients' zooKeeperNamespace. It is not under the store's chroot.
	Namespace string `yaml:"namespace"`
	// Listener is the address of one of the listeners, as written there. It defaults to the first.
	Listener string `yaml:"listener"`
	// Advertise is the host, or host:port, that clients dial. It defaults to the listener's address,
	// or to this host's name if that is every interface.
	Advertise string `yaml:"advertise"`
}

// advertise registers the listeners for discovery, until withdraw.
func (g *Gateway) advertise(ctx context.Context, version string, login *auth.Authenticator) error {
	for i, d := range g.settings.Discovery {
		if err := g.register(ctx, d, version, login); err != nil {
			return fmt.Errorf("discovery[%d]: %w", i, err)
		}
	}
	return nil
}

func (g *Gateway) register(ctx context.Context, d DiscoverySettings, version string, login *auth.Authenticator) error {
	ensemble, ok := g.store.(*zookeeper.Store)
	if !ok {
		return errors.New("it needs store.zookeeper, which names the ensemble")
	}
	namespace, err := zookeeper.CleanPath(d.Namespace)
	if err != nil {
		return fmt.Errorf("namespace: %w", err)
	}
	i := slices.IndexFunc(g.settings.Listeners, func(l transport.Settings) bool {
		return !l.IsConnect() && (d.Listener == "" || l.Address == d.Listener)
	})
	if i < 0 {
		return fmt.Errorf("listener: none that speaks HiveServer2 has the address %q", d.Listener)
	}
	e, err := g.endpoint(i, d.Advertise, login)
	if err != nil {
		return fmt.Errorf("advertise: %w", err)
	}
	// JDBC drivers read the node's data, and gohive its name.
	data := []string{"hive.server2.thrift.bind.host=" + e.host}
	if e.httpPath != "" {
		data = append(data, "hive.server2.transport.mode=http", "hive.server2.thrift.http.port="+e.port, "hive.server2.thrift.http.path="+e.httpPath)
	} else {
		data = append(data, "hive.server2.transport.mode=binary", "hive.server2.thrift.port="+e.port)
	}
	if e.tls {
		data = append(data, "hive.server2.use.SSL=true")
	}
	if e.principal != "" {
		data = append(data, "hive.server2.authentication=KERBEROS", "hive.server2.authentication.kerberos.principal="+e.principal)
	}
	name := fmt.Sprintf("serverUri=%s;version=%s;sequence=", net.JoinHostPort(e.host, e.port), strings.ReplaceAll(version, "/", "-"))
	withdraw, err := ensemble.Advertise(ctx, namespace, name, []byte(strings.Join(data, ";")))
	if err == nil {
		g.withdrawals = append(g.withdrawals, withdraw)
		g.onClose(always(withdraw))
	}
	return err
}

// withdraw takes this node out of discovery.
func (g *Gateway) withdraw() {
	for _, withdraw := range g.withdrawals {
		withdraw()
	}
}
