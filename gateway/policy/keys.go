package policy

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

const (
	proxyUserKey  = "hive.server2.proxy.user"
	fetchSizeKey  = "hive.server2.thrift.resultset.default.fetch.size"
	databaseKey   = "use:database"
	catalogKey    = "use:catalog"
	appNameKey    = "spark.app.name"
	clusterKey    = "kyuubi.session.cluster"
	profileKey    = "kyuubi.session.conf.profile"
	shareLevelKey = "kyuubi.engine.share.level"
	subdomainKey  = "kyuubi.engine.share.level.subdomain"
	groupKey      = "kitsune.group"
)

// placementKeys say where a session goes, so they count only when it opens.
var placementKeys = map[string]func(*Request) *string{
	proxyUserKey:          func(r *Request) *string { return &r.ProxyUser },
	clusterKey:            func(r *Request) *string { return &r.Cluster },
	profileKey:            func(r *Request) *string { return &r.Profile },
	shareLevelKey:         func(r *Request) *string { return &r.ShareLevel },
	subdomainKey:          func(r *Request) *string { return &r.Subdomain },
	groupKey:              func(r *Request) *string { return &r.Group },
	sparkconf.Queue:       func(r *Request) *string { return &r.Queue },
	catalogKey:            func(r *Request) *string { return &r.Catalog },
	databaseKey:           func(r *Request) *string { return &r.Database },
	"kyuubi.session.name": func(r *Request) *string { return &r.Name },
}

var gatewayAliases = map[string]string{
	"kyuubi.session.proxy.user":            proxyUserKey,
	"kyuubi.session.engine.share.level":    shareLevelKey,
	"kyuubi.engine.share.level.sub.domain": subdomainKey,
}

// options are read by the gateway and need no allowlist. A nil list takes any value; otherwise the
// value is one of the list, in either case.
var options = map[string][]string{
	fetchSizeKey:                                      nil,
	"kyuubi.client.version":                           nil,
	"kitsune.result.dialect":                          {"spark", "hive"},
	"kyuubi.engine.type":                              {"SPARK_SQL"},
	"kyuubi.operation.language":                       {"SQL"},
	"kyuubi.operation.result.format":                  {"thrift", "arrow"},
	"kyuubi.session.close.on.disconnect":              {"true", "false"},
	"kyuubi.operation.result.arrow.timestampAsString": {"true", "false"},
	"kyuubi.operation.get.current.catalog":            nil,
	"kyuubi.operation.set.current.catalog":            nil,
	"kyuubi.operation.get.current.database":           nil,
	"kyuubi.operation.set.current.database":           nil,
}

// inert keys are sent by drivers and tools unasked, or ask for what always holds here. They pass and
// reach nothing. A client's own word on its address is among them.
var inert = glob.NewSet(appNameKey, "kyuubi.client.*", "kyuubi.operation.incremental.collect",
	"kyuubi.engine.spark.operation.incremental.collect", "kyuubi.session.engine.launch.async",
	"hive.resultset.use.unique.column.names", "hive.server2.logging.operation.*", "hive.query.id", "hive.query.tag",
	"spark.sql.thriftServer.incrementalCollect", "airflow.ctx.*",
	"spark.sql.execution.arrow.pyspark.enabled", "spark.sql.execution.arrow.pyspark.fallback.enabled")

type class int

const (
	classSetting class = iota
	classVariable
	classPlacement
	classOption
	classInert
)

// entry is a key and value as a client gave them, by any route, after prefixes and aliases.
type entry struct {
	class               class
	written, key, value string
}

var variableName = regexp.MustCompile(`^[\pL\pN_-]+$`)

func parseKey(written string) (entry, error) {
	e := entry{written: written, key: strings.TrimSpace(written)}
	if len(written) > 2*sparkconf.MaxKeyLength {
		return e, refuse(BadRequest, "the name %.80q... is longer than %d bytes", written, sparkconf.MaxKeyLength)
	}
	for e.key != databaseKey && e.key != catalogKey {
		prefix, rest, ok := strings.Cut(e.key, ":")
		if !ok {
			break
		}
		switch strings.ToLower(prefix) {
		case "set", "hiveconf", "hivevar", "spark", "sparkconf":
			e.key = strings.TrimSpace(rest)
		default:
			return e, refuse(SettingRefused, "%q cannot be set: only the prefixes hiveconf:, hivevar: and spark: are understood", written)
		}
	}
	if strings.HasPrefix(e.key, "spark.kyuubi.") {
		e.key = strings.TrimPrefix(e.key, "spark.")
	}
	if current, ok := gatewayAliases[e.key]; ok {
		e.key = current
	}
	if !strings.ContainsAny(e.key, ".:") {
		if e.class = classVariable; len(e.key) > sparkconf.MaxKeyLength || !variableName.MatchString(e.key) {
			return e, refuse(BadRequest, "%.80q is not the name of a variable: use up to %d letters, digits, '_' and '-'", e.key, sparkconf.MaxKeyLength)
		}
		return e, nil
	}
	e.key = sparkconf.Canonical(e.key)
	_, isOption := options[e.key]
	switch {
	case placementKeys[e.key] != nil:
		e.class = classPlacement
	case isOption:
		e.class = classOption
	case inert.Match(e.key):
		e.class = classInert
	default:
		if err := sparkconf.CheckKey(e.key); err != nil {
			return e, refuse(BadRequest, "%v", err)
		}
	}
	return e, nil
}

func parseEntry(written, value string) (entry, error) {
	e, err := parseKey(written)
	if err != nil {
		return e, err
	}
	if len(value) > sparkconf.MaxValueLength {
		return e, refuse(BadRequest, "the value of %s is longer than %d bytes", e.key, sparkconf.MaxValueLength)
	}
	if e.value = value; e.class != classVariable {
		e.value = strings.TrimSpace(value)
	}
	if choices := options[e.key]; choices != nil {
		i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, e.value) })
		if i < 0 {
			return e, refuse(BadRequest, "%s=%.80q is not supported: use %s", e.key, e.value, strings.Join(choices, " or "))
		}
		e.value = choices[i]
	}
	return e, nil
}
