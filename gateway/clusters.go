package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/kubernetes"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/local"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/yarn"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const localType = "local"

// ClusterSettings is a place where engines run.
type ClusterSettings struct {
	Type         string `yaml:"type"`
	DefaultQueue string `yaml:"default_queue"`
	// Pools may name files under these host directories, and local engines can reach them.
	ReadablePaths []string `yaml:"readable_paths"`
	WritablePaths []string `yaml:"writable_paths"`
	// RunAsUsers are those that a share policy may name in run_as; * is a wildcard.
	RunAsUsers []string `yaml:"run_as_users"`

	YARN       yarn.Settings       `yaml:",inline"`
	Kubernetes kubernetes.Settings `yaml:",inline"`
}

// RegistrarSettings is where starting engines call this gateway, under mutual TLS.
type RegistrarSettings struct {
	// Listen defaults to a free port: on loopback, or on every interface if a cluster is not local.
	Listen string `yaml:"listen"`
	// Advertise is the host, or host:port, that a cluster's nodes dial. It defaults to the address
	// in Listen, or to this host's name if that is every interface.
	Advertise string `yaml:"advertise"`
}

// Advertising returns s with host, unless that is empty, wherever it names none for others to dial.
// So nodes that learn their address only as they start, as pods do, can share one file.
func (s Settings) Advertising(host string) Settings {
	s.Registrar.Advertise = cmp.Or(s.Registrar.Advertise, host)
	if s.Peers != nil || s.Store.ZooKeeper != nil {
		peers := *cmp.Or(s.Peers, &PeerSettings{})
		peers.Advertise = cmp.Or(peers.Advertise, host)
		s.Peers = &peers
	}
	s.Discovery = slices.Clone(s.Discovery)
	for i, d := range s.Discovery {
		s.Discovery[i].Advertise = cmp.Or(d.Advertise, host)
	}
	return s
}

func (s Settings) registrarListen() string {
	fallback := "127.0.0.1:0"
	for name, c := range s.Clusters {
		if c.kind(name) != localType {
			fallback = ":0"
		}
	}
	return cmp.Or(s.Registrar.Listen, fallback)
}

// dialAddress says how engines on this host, or on another, reach a listener.
func (s RegistrarSettings) dialAddress(listener net.Addr, onHost bool) (string, error) {
	typed := s.Advertise
	if onHost {
		typed = ""
		if tcp, ok := listener.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
			typed = "127.0.0.1"
		}
	}
	host, port, err := advertised(typed, listener)
	if err != nil {
		return "", fmt.Errorf("registrar.advertise: %w", err)
	}
	return net.JoinHostPort(host, port), nil
}

func (c ClusterSettings) kind(name string) string {
	return strings.ToLower(cmp.Or(c.Type, name))
}

// openClusters makes each cluster's launcher, and what resources may know of it.
func (g *Gateway) openClusters(ctx context.Context, rs runtimes, registrar net.Addr) (map[string]engine.Cluster, api.Host, error) {
	clusters := map[string]engine.Cluster{}
	host := api.Host{Clusters: map[string]api.Cluster{}, Runtimes: rs.versions(), CheckJars: g.jarCheck(rs)}
	for name, c := range g.settings.Clusters {
		kind, paths := c.kind(name), slices.Concat(c.ReadablePaths, c.WritablePaths)
		cluster := engine.Cluster{OnHost: kind == localType}
		var err error
		switch i := slices.IndexFunc(paths, func(path string) bool { return !filepath.IsAbs(path) }); {
		case i >= 0:
			err = fmt.Errorf("path %q is not absolute", paths[i])
		case kind == localType:
			err = g.openLocal(c, rs)
			cluster.Launcher = g.local
		case kind == api.ClusterYARN:
			cluster.Launcher, err = g.openYARN(ctx, name, c, rs)
		case kind == api.ClusterKubernetes:
			if len(c.Kubernetes.Namespaces) > 0 {
				c.DefaultQueue = cmp.Or(c.DefaultQueue, c.Kubernetes.Namespaces[0])
			}
			cluster.Launcher, err = g.openKubernetes(ctx, name, c)
		default:
			err = fmt.Errorf("its type is %q, and must be local, yarn or kubernetes", c.Type)
		}
		if err == nil {
			cluster.Registrar, err = g.settings.Registrar.dialAddress(registrar, cluster.OnHost)
		}
		if err != nil {
			return nil, host, fmt.Errorf("cluster %q: %w", name, err)
		}
		clusters[name] = cluster
		host.Clusters[name] = api.Cluster{
			Type: kind, DefaultQueue: cmp.Or(c.DefaultQueue, "default"), Paths: paths, Secrets: g.settings.secrets(),
			FixesUser: !cluster.OnHost, RunAsUsers: c.RunAsUsers,
		}
	}
	return clusters, host, nil
}

func (g *Gateway) openYARN(ctx context.Context, name string, c ClusterSettings, rs runtimes) (engine.Launcher, error) {
	if !api.IsName(name) {
		return nil, fmt.Errorf("that is not a name: %s", api.NameRule)
	}
	deployment, err := engine.Deployment(ctx, g.store)
	if err != nil {
		return nil, err
	}
	launcher, err := yarn.Open(yarn.Options{
		Settings: c.YARN, Deployment: deployment, Dir: filepath.Join(g.settings.DataDir, "yarn", name),
		Runtime: rs.get, Secrets: g.settings.secrets(), Log: g.log.With("cluster", name),
	})
	if err != nil {
		return nil, err
	}
	g.onClose(launcher.Close)
	return launcher, nil
}

func (g *Gateway) openKubernetes(ctx context.Context, name string, c ClusterSettings) (engine.Launcher, error) {
	if c.DefaultQueue != "" && !slices.Contains(c.Kubernetes.Namespaces, c.DefaultQueue) {
		return nil, fmt.Errorf("default_queue %q is not one of its namespaces", c.DefaultQueue)
	}
	deployment, err := engine.Deployment(ctx, g.store)
	if err != nil {
		return nil, err
	}
	launcher, err := kubernetes.Open(kubernetes.Options{
		Settings: c.Kubernetes, Deployment: deployment, Secrets: g.settings.secrets(), Log: g.log.With("cluster", name),
	})
	if err != nil {
		return nil, err
	}
	g.onClose(launcher.Close)
	return launcher, nil
}

func (g *Gateway) openLocal(c ClusterSettings, rs runtimes) error {
	if g.local != nil {
		return errors.New("only one cluster may be local")
	}
	runtime := rs.get
	if cause := local.CanConfine(); cause != nil && g.servesOtherHosts() {
		runtime = func(string) (spark.Runtime, error) {
			return spark.Runtime{}, fmt.Errorf("local engines cannot be confined (%w), so SQL could read the gateway's keys: they serve only a gateway that listens on loopback", cause)
		}
	} else if cause != nil {
		g.log.Warn("local engines are not confined, so SQL can read all that this OS user can", "reason", cause)
	}
	launcher, err := local.Open(local.Options{
		DataDir: g.settings.DataDir, Runtime: runtime, Log: g.log,
		Readable: c.ReadablePaths, Writable: c.WritablePaths, Secrets: g.settings.secrets(),
	})
	if err == nil {
		g.local = launcher
		g.onClose(launcher.Close)
	}
	return err
}

func (g *Gateway) servesOtherHosts() bool {
	for i, addr := range g.sql.Addrs() {
		if tcp, ok := addr.(*net.TCPAddr); !ok || !tcp.IP.IsLoopback() || len(g.settings.Listeners[i].TrustedProxies) > 0 {
			return true
		}
	}
	return false
}
