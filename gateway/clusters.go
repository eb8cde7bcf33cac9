package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/local"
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
}

// openClusters makes each cluster's launcher, and what resources may know of it.
func (g *Gateway) openClusters(rs runtimes, registrar net.Addr) (map[string]engine.Cluster, api.Host, error) {
	clusters := map[string]engine.Cluster{}
	host := api.Host{Clusters: map[string]api.Cluster{}, Runtimes: rs.versions()}
	for name, c := range g.settings.Clusters {
		kind, paths := strings.ToLower(cmp.Or(c.Type, name)), slices.Concat(c.ReadablePaths, c.WritablePaths)
		var err error
		switch i := slices.IndexFunc(paths, func(path string) bool { return !filepath.IsAbs(path) }); {
		case i >= 0:
			err = fmt.Errorf("path %q is not absolute", paths[i])
		case kind == localType:
			err = g.openLocal(c, rs)
			clusters[name] = engine.Cluster{Launcher: g.local, OnHost: true, Registrar: registrar.String()}
		default:
			err = fmt.Errorf("its type is %q, and must be local", c.Type)
		}
		if err != nil {
			return nil, host, fmt.Errorf("cluster %q: %w", name, err)
		}
		host.Clusters[name] = api.Cluster{Type: kind, DefaultQueue: cmp.Or(c.DefaultQueue, "default"), Paths: paths, Secrets: g.settings.secrets()}
	}
	return clusters, host, nil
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
