package api

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// SQL can read whatever its engine can, so a pool's secrets are as private as the pool. These
// warnings say so where a change widens the circle.

var secretKey = regexp.MustCompile(`(?i)(password|passwd|secret|secret[._-]?(access[._-]?)?key|[._-]token|api[._-]?key|private[._-]?key|\.account\.key\..*)$`)

// PlainSecrets warns of settings in a pool's spark_conf whose keys suggest a secret.
func PlainSecrets(r Resource) Problems {
	pool, _ := r.(EnginePool)
	c := checker{found: new(Problems), resource: r.Ref()}
	for _, key := range slices.Sorted(maps.Keys(pool.SparkConf)) {
		if secretKey.MatchString(key) {
			c.at("spark_conf", key).warnf("this looks like a secret, which the pool's SQL users, every API token and anyone with the plan or the state can read; " +
				"secret_spark_conf hides it from all but the SQL users")
		}
	}
	return c.done()
}

// AttachesSecrets names the attribute with which the pool attaches one of the resources that holds
// secrets, or is empty.
func (p EnginePool) AttachesSecrets(resources []Resource) string {
	for _, r := range resources {
		if !slices.Contains(p.Attached(), r.Ref()) {
			continue
		}
		set := AttributesOf(r)
		if slices.ContainsFunc(CollectionOf(r.Ref().Kind).Secrets, func(f Field) bool { return set[f.Version()] != nil }) {
			return r.Ref().Kind.Slug() + "s"
		}
	}
	return ""
}

// SecretReaders warns of who can read the secrets that an attribute gives the pool, given the share policies.
func (p EnginePool) SecretReaders(attribute string, policies []Resource) Problem {
	var names []string
	for _, r := range policies {
		if policy, _ := r.(SharePolicy); policy.Pool == p.Name || policy.FallbackPool == p.Name {
			names = append(names, policy.Name)
		}
	}
	slices.Sort(names)
	readers := "no share policy uses it yet"
	if names != nil {
		readers = fmt.Sprintf("that is everyone admitted by the share policies %q", names)
	}
	return Problem{
		Resource: p.Ref(), Path: []string{attribute}, Warning: true,
		Message: "whoever runs SQL in this pool can use these secrets and may be able to read them; " + readers,
	}
}

// SecretsReached warns where the policy admits its users to a pool among resources that holds or attaches secrets.
func (p SharePolicy) SecretsReached(resources []Resource) Problems {
	c := checker{found: new(Problems), resource: p.Ref()}
	for _, r := range resources {
		pool, isPool := r.(EnginePool)
		attribute, used := map[string]string{p.FallbackPool: "fallback_pool", p.Pool: "pool"}[pool.Name]
		if isPool && used && (pool.SecretSparkConfVersion != nil || pool.AttachesSecrets(resources) != "") {
			c.at(attribute).warnf("%s holds secrets, which everyone whom this policy admits can use and may be able to read", pool.Ref())
		}
	}
	return c.done()
}
