package policy

import (
	"maps"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const (
	redactionKey = "spark.redaction.regex"
	// redacted is Spark's default, and the name under which Iceberg takes an OAuth2 secret.
	redacted = `(?i)secret|password|token|access[.]?key|\.credential$`
)

// addCatalogs compiles a pool's valid catalogs into its launch, and returns them without their secrets.
func (l *Launch) addCatalogs(p api.EnginePool, catalogs []api.Catalog) (public []api.Resource) {
	hasSecrets := false
	for _, cat := range catalogs {
		c := cat.Conf()
		maps.Copy(c.Defaults, l.Conf)
		maps.Copy(c.Defaults, c.Conf)
		l.Conf = c.Defaults
		for key, value := range c.Secrets {
			l.setSecret(key, value)
			hasSecrets = true
		}
		l.hidden = append(l.hidden, cat.RESTSecret)
		for _, version := range []*int{cat.DatabasePasswordVersion, cat.RESTSecretVersion, cat.S3SecretKeyVersion} {
			l.addVersion(cat.Ref(), valueOr(version, 0))
		}
		l.addJars(cat.Jars...)
		l.addToList("spark.sql.extensions", c.Extensions...)
		if cat.Name == p.DefaultCatalog {
			l.Conf[api.DefaultCatalogKey] = cat.NameInSQL()
		}
		cat.DatabasePassword, cat.RESTSecret, cat.S3SecretKey = "", "", ""
		public = append(public, cat)
	}
	// SET, EXPLAIN, the event log and YARN's launch log all hide what this matches.
	if hasSecrets {
		l.Conf[redactionKey] = strings.TrimSuffix(redacted+"|"+l.Conf[redactionKey], "|")
	}
	return public
}
