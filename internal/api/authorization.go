package api

import (
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Authorization is a Spark extension that decides what each user of a pool's engines may do.
type Authorization struct {
	Extension string            `json:"extension" doc:"The plugin's class, such as org.apache.kyuubi.plugin.spark.authz.ranger.RangerSparkExtension. An engine that cannot load it does not start."`
	Jars      []string          `json:"jars,omitzero" doc:"The plugin's jars on the gateway's host, such as /opt/ranger/*.jar. Omit them if the runtime has them."`
	Files     map[string]string `json:"files,omitzero" doc:"Content of its configuration files by name, such as ranger-spark-security.xml. They are put on the class path and in the working directory."`
}

const maxPluginFiles = 256 << 10

// takenFile matches what Spark, YARN or the gateway put in an engine's working directory, and
// Hadoop's own configuration, which a file there would hide.
var takenFile = regexp.MustCompile(`^((kitsune|kafka)-.*|krb5\.conf|bootstrap\.json|(spark|log4j2)\.properties|classes\.lst|tmp|driver-log|` +
	`container_tokens|.*\.(sh|jar|class)|(core|hdfs|yarn|mapred|hive)-site\.xml)$`)

func (c checker) authorization(p EnginePool) {
	a := p.Authorization
	if a == nil {
		return
	}
	if !javaClass.MatchString(a.Extension) {
		c.at("extension").errorf("%q is not the name of one Java class", a.Extension)
	} else if slices.Contains(strings.Fields(strings.ReplaceAll(p.Conf()["spark.sql.extensions"], ",", " ")), a.Extension) {
		c.at("extension").errorf("spark.sql.extensions would load it a second time: take it out there")
	}
	c.at("jars").each(a.Jars, checker.jar)
	size := 0
	for _, name := range slices.Sorted(maps.Keys(a.Files)) {
		size += len(a.Files[name])
		if c.at("files", name).name(name); takenFile.MatchString(name) {
			c.at("files", name).errorf("an engine has its own use for a file of this name")
		}
	}
	if size > maxPluginFiles {
		c.at("files").errorf("they hold %d bytes, and the limit is %d; put larger ones in a jar", size, maxPluginFiles)
	}
}

func (c checker) authorizationOn(a *Authorization, cluster Cluster) {
	if a != nil {
		c.at("jars").check(cluster.checkJars(a.Jars))
	}
}

// guardedFallback refuses a way round a plugin that any user could take by filling its pool.
func (c checker) guardedFallback(p SharePolicy, pools []EnginePool) {
	if p.FallbackPool == "" {
		return
	}
	first, second := named(pools, []string{p.Pool}), named(pools, []string{p.FallbackPool})
	if first != nil && second != nil && first[0].Authorization != nil && second[0].Authorization == nil {
		c.errorf("%s has an authorization plugin and %s has none, so sessions that fall back would go unchecked", first[0].Ref(), second[0].Ref())
	}
}
