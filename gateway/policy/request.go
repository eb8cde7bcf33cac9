package policy

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strings"
)

// maxRequestKeys bounds the configuration map of one session.
const maxRequestKeys = 1000

// Request is what a client asked for when it connected. Nothing in it is granted yet.
type Request struct {
	ProxyUser         string
	Cluster, Profile  string
	ShareLevel        string
	Subdomain         string
	Group             string
	Queue             string
	Catalog, Database string
	Name              string
	SparkConnect      bool // the client speaks that protocol; no configuration key sets this

	Settings  map[string]string // by canonical key
	Variables map[string]string
	Options   map[string]string
}

// ParseRequest sorts the configuration map of OpenSession, which may be nil. Its error is a *Refusal.
func ParseRequest(config map[string]string) (Request, error) {
	if len(config) > maxRequestKeys {
		return Request{}, refuse(BadRequest, "the connection gives %d settings and variables; the limit is %d", len(config), maxRequestKeys)
	}
	r := Request{Settings: map[string]string{}, Variables: map[string]string{}, Options: map[string]string{}}
	seen := map[string]entry{}
	for _, written := range slices.Sorted(maps.Keys(config)) {
		e, err := parseEntry(written, config[written])
		if err != nil {
			return Request{}, err
		}
		if other, ok := seen[e.key]; ok && other.value != e.value {
			return Request{}, refuse(BadRequest, "%s is given twice with different values, as %s and as %s", e.key, other.written, written)
		}
		seen[e.key] = e
		switch e.class {
		case classPlacement:
			*placementKeys[e.key](&r) = e.value
		case classSetting:
			r.Settings[e.key] = e.value
		case classVariable:
			r.Variables[e.key] = e.value
		case classOption:
			r.Options[e.key] = e.value
		case classInert:
		}
	}
	// Hive's driver passes on catalog/database whole, and sends applicationName as a variable.
	if catalog, database, ok := strings.Cut(r.Database, "/"); ok && r.Catalog == "" {
		r.Catalog, r.Database = catalog, database
	}
	r.Name = cmp.Or(r.Name, seen[appNameKey].value, r.Variables["wmapp"])
	return r, nil
}

// sentSessionKeys are the keys of a URL's ;session part that Hive's driver sends to the server.
var sentSessionKeys = map[string]string{
	proxyUserKey:      proxyUserKey,
	"fetchSize":       fetchSizeKey,
	"applicationName": "set:hivevar:wmapp",
	"wmPool":          "set:hivevar:wmpool",
}

// ParseURL returns the request that Hive's driver would make for
// jdbc:hive2://host:port/[catalog/]db;session?conf#vars. The part before the first slash, semicolon,
// question mark or hash may be left out. Errors never quote the URL, which may hold a password.
func ParseURL(jdbcURL string) (Request, error) {
	rest := strings.TrimSpace(jdbcURL)
	if rest != "" && !strings.ContainsAny(rest[:1], "/;?#") {
		scheme, after, _ := strings.Cut(rest, "://")
		if scheme = strings.ToLower(scheme); scheme != "jdbc:hive2" && scheme != "jdbc:kyuubi" {
			return Request{}, refuse(BadRequest, "a JDBC URL starts with jdbc:hive2:// or jdbc:kyuubi://")
		}
		rest = ""
		if end := strings.IndexAny(after, "/;?#"); end >= 0 {
			rest = after[end:]
		}
	}
	var path, conf, vars string
	rest, vars, _ = strings.Cut(rest, "#")
	path, conf, _ = strings.Cut(rest, "?")
	for _, part := range []*string{&path, &conf, &vars} {
		decoded, err := url.PathUnescape(*part)
		if err != nil {
			return Request{}, refuse(BadRequest, "the JDBC URL has a %% that two hex digits do not follow; write %%25 for a percent sign")
		}
		*part = decoded
	}
	database, session, _ := strings.Cut(strings.TrimPrefix(path, "/"), ";")
	config := map[string]string{databaseKey: cmp.Or(database, "default")}
	eachPair(session, func(key, value string) {
		if sent, ok := sentSessionKeys[key]; ok {
			config[sent] = value
		}
	})
	eachPair(conf, func(key, value string) { config["set:hiveconf:"+key] = value })
	eachPair(vars, func(key, value string) { config["set:hivevar:"+key] = value })
	return ParseRequest(config)
}

// eachPair splits as the driver does: at the last equals sign, and skipping what has none.
func eachPair(list string, visit func(key, value string)) {
	for pair := range strings.SplitSeq(list, ";") {
		if i := strings.LastIndexByte(pair, '='); i >= 0 {
			visit(pair[:i], pair[i+1:])
		}
	}
}
