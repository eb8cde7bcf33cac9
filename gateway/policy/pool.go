package policy

import (
	"maps"
	"slices"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

// Pool is an engine pool with its defaults applied and its values parsed.
type Pool struct {
	Name     string
	Revision string // changes with the pool's launch settings, but not with their spelling

	MaxEngines, MaxReplicas, SessionsPerReplica int
	MaxSessionsPerEngine                        int // 0: no limit
	Spares, LaunchRetries, LaunchFailureLimit   int

	IdleTimeout, LaunchTimeout, DrainTimeout time.Duration
	MaxLifetime                              time.Duration // 0: no limit

	Attached       []api.Resource // what a proof of the pool tries, without secrets
	SessionInitSQL []string
	Labels         map[string]string
}

// Claim says whose an engine is. Sessions share an engine only if their claims and their launches'
// fingerprints are equal, and never at level CONNECTION.
type Claim struct {
	Pool      string `json:"pool"`
	Level     string `json:"level"`
	Owner     string `json:"owner,omitempty"` // the user or the group; empty at level SERVER
	Subdomain string `json:"subdomain,omitempty"`
	Queue     string `json:"queue,omitempty"`
}

// Engine describes the engine that a session needs.
type Engine struct {
	Pool      *Pool
	Claim     Claim
	Launch    Launch
	Overrides string // hash of the launch settings that differ from the pool's; empty if none do

	policyLabels map[string]string
}

// Labels returns the pool's labels and, over them, those of the share policy.
func (e Engine) Labels() map[string]string {
	labels := map[string]string{}
	maps.Copy(labels, e.Pool.Labels)
	maps.Copy(labels, e.policyLabels)
	return labels
}

type pool struct {
	Pool
	cluster api.Cluster
	launch  Launch
	broken  error
}

func newPool(p api.EnginePool, cfg api.Config, host api.Host) *pool {
	p = api.WithDefaults(p)
	cluster := host.Clusters[p.Cluster]
	launch := Launch{Cluster: p.Cluster, Runtime: p.Runtime, Conf: p.Conf(), InitSQL: p.InitSQL}
	if len(p.SecretSparkConf) > 0 {
		launch.secretVersion = valueOr(p.SecretSparkConfVersion, 0)
	}
	for key := range p.SecretSparkConf {
		key = sparkconf.Canonical(key)
		launch.setSecret(key, launch.Conf[key])
	}
	attached := cfg.CheckAttached(p, host)
	var provable []api.Resource
	if attached.Errors() == nil {
		provable = launch.addCatalogs(p, cfg.CatalogsOf(p))
		launch.addKafka(cfg.KafkaClustersOf(p))
		for _, k := range cfg.KafkaClustersOf(p) {
			provable = append(provable, api.KafkaCluster{Name: k.Name, SQLName: k.SQLName})
		}
	}
	launch.addAuthorization(p.Authorization)
	if cluster.FixesUser {
		launch.Queue = cluster.DefaultQueue
		if *p.SpareEngines > 0 {
			launch.RunAs = cfg.SpareUser(p.Name, cluster)
		}
	}
	return &pool{
		Pool: Pool{
			Name: p.Name, Revision: launch.Fingerprint(),
			MaxEngines: *p.MaxEngines, MaxReplicas: *p.MaxReplicas, SessionsPerReplica: *p.SessionsPerReplica,
			MaxSessionsPerEngine: valueOr(p.MaxSessionsPerEngine, 0),
			Spares:               *p.SpareEngines, LaunchRetries: *p.LaunchRetries, LaunchFailureLimit: *p.LaunchFailureLimit,
			IdleTimeout: duration(p.EngineIdleTimeout), MaxLifetime: duration(p.EngineMaxLifetime),
			LaunchTimeout: duration(p.LaunchTimeout), DrainTimeout: duration(p.DrainTimeout),
			Attached: provable, SessionInitSQL: p.SessionInitSQL, Labels: p.Labels,
		},
		cluster: cluster,
		launch:  launch,
		broken:  misconfigured(p.Ref(), slices.Concat(p.Validate(), p.Check(host), attached)),
	}
}

// engine combines the pool with a claim and with launch settings that an allowlist has admitted.
func (p *pool) engine(claim Claim, runAs string, overrides map[string]string) Engine {
	e := Engine{Pool: &p.Pool, Claim: claim, Launch: p.launch}
	if p.cluster.FixesUser {
		e.Launch.RunAs, e.Launch.Queue = runAs, claim.Queue
	}
	maps.DeleteFunc(overrides, func(key, value string) bool {
		own, ok := p.launch.Conf[key]
		return ok && own == value
	})
	if len(overrides) > 0 {
		e.Launch.Conf = maps.Clone(p.launch.Conf)
		maps.Copy(e.Launch.Conf, overrides)
		e.Overrides = digest(overrides, nil)
	}
	return e
}
