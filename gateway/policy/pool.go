package policy

import (
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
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

	SessionInitSQL []string
	Labels         map[string]string
}

// Launch is everything that is fixed when an engine starts.
type Launch struct {
	Cluster, Runtime string
	RunAs, Queue     string            // only where the cluster fixes them; an empty RunAs is the gateway's own user
	Conf             map[string]string // may hold secrets: never store or log it, use Redacted
	InitSQL          []string

	secrets       map[string]bool
	secretVersion int
}

// Fingerprint is equal for launches that give interchangeable engines. Secrets count by their
// version and not their values, so it is safe to show.
func (l Launch) Fingerprint() string {
	return digest(l.Redacted(), append([]string{l.Cluster, l.Runtime, l.RunAs, l.Queue, strconv.Itoa(l.secretVersion)}, l.InitSQL...))
}

// Redacted returns Conf with the values of secrets hidden.
func (l Launch) Redacted() map[string]string {
	if len(l.secrets) == 0 {
		return l.Conf
	}
	conf := maps.Clone(l.Conf)
	for key := range l.secrets {
		conf[key] = hiddenSecret
	}
	return conf
}

func digest(conf map[string]string, fields []string) string {
	text := strconv.AppendInt(nil, int64(len(conf)), 10)
	for _, key := range slices.Sorted(maps.Keys(conf)) {
		text = strconv.AppendQuote(strconv.AppendQuote(text, key), conf[key])
	}
	for _, field := range fields {
		text = strconv.AppendQuote(text, field)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:16])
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
		launch.secrets, launch.secretVersion = map[string]bool{}, valueOr(p.SecretSparkConfVersion, 0)
	}
	for key := range p.SecretSparkConf {
		launch.secrets[sparkconf.Canonical(key)] = true
	}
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
			SessionInitSQL: p.SessionInitSQL, Labels: p.Labels,
		},
		cluster: cluster,
		launch:  launch,
		broken:  misconfigured(p.Ref(), append(p.Validate(), p.Check(host)...)),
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
