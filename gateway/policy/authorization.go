package policy

import "github.com/kitsune-sql/terraform-provider-kitsune/internal/api"

// authorizationKey names the plugin that the agent loads. Like all of spark.kitsune.*, no pool's
// settings and no allowlist can reach it.
const authorizationKey = "spark.kitsune.authorization"

func (l *Launch) addAuthorization(a *api.Authorization) {
	if a == nil {
		return
	}
	put(&l.Conf, authorizationKey, a.Extension)
	l.addJars(a.Jars...)
	for name, content := range a.Files {
		l.addFile(name, []byte(content))
	}
}

// guarded reports whether a plugin decides what the pool's users may do.
func (p *pool) guarded() bool { return p.launch.Conf[authorizationKey] != "" }
