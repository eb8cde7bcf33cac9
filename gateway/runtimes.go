package gateway

import (
	"cmp"
	"fmt"
	"os"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

const defaultRuntime = "default"

// runtimes are the host's Spark installations. The default one always exists, even on a host with
// no Spark, so that the admin API works there and a launch says what to install.
type runtimes struct {
	byName  map[string]spark.Runtime
	missing error // why the default one cannot be used
}

func inspectRuntimes(declared map[string]spark.Runtime) (runtimes, error) {
	rs := runtimes{byName: map[string]spark.Runtime{}}
	inspect := func(r spark.Runtime) (spark.Runtime, error) {
		r.JavaHome = cmp.Or(r.JavaHome, os.Getenv("JAVA_HOME"))
		return r.Inspect()
	}
	for name, r := range declared {
		var err error
		if rs.byName[name], err = inspect(r); err != nil {
			return rs, fmt.Errorf("runtime %q: %w", name, err)
		}
	}
	if _, ok := declared[defaultRuntime]; !ok {
		rs.byName[defaultRuntime], rs.missing = inspect(spark.Runtime{SparkHome: os.Getenv("SPARK_HOME")})
	}
	return rs, nil
}

func (rs runtimes) get(name string) (spark.Runtime, error) {
	r, ok := rs.byName[name]
	switch {
	case !ok:
		return r, fmt.Errorf("the server's file declares no runtime %q", name)
	case name == defaultRuntime:
		return r, rs.missing
	}
	return r, nil
}

func (rs runtimes) versions() map[string]string {
	versions := map[string]string{}
	for name, r := range rs.byName {
		versions[name] = r.Version
	}
	return versions
}
