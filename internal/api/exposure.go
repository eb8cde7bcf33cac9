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

// SecretReaders warns of who can read the pool's secrets, given the share policies.
func (p EnginePool) SecretReaders(policies []Resource) Problem {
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
		Resource: p.Ref(), Path: []string{"secret_spark_conf"}, Warning: true,
		Message: "whoever runs SQL in this pool can use these secrets and may be able to read them; " + readers,
	}
}

// SecretsReached warns where the policy admits its users to one of the pools that holds secrets.
func (p SharePolicy) SecretsReached(pools []Resource) Problems {
	c := checker{found: new(Problems), resource: p.Ref()}
	for _, r := range pools {
		pool, _ := r.(EnginePool)
		attribute, used := map[string]string{p.FallbackPool: "fallback_pool", p.Pool: "pool"}[pool.Name]
		if used && pool.SecretSparkConfVersion != nil {
			c.at(attribute).warnf("%s holds secrets, which everyone whom this policy admits can use and may be able to read", pool.Ref())
		}
	}
	return c.done()
}
