package api

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// ownAttributes says where the settings that spark_conf refuses belong.
var ownAttributes = map[string]string{
	sparkconf.DriverMemory:   "the driver_memory attribute",
	sparkconf.DriverCores:    "the driver_cores attribute",
	sparkconf.ExecutorMemory: "the executor_memory attribute",
	sparkconf.ExecutorCores:  "the executor_cores attribute",
	sparkconf.MaxExecutors:   "the max_executors attribute",
	sparkconf.Queue:          "a queue mapping",
}

// Conf returns the Spark settings of a valid pool, secrets included, under their canonical keys and
// with sizes in one spelling.
func (p EnginePool) Conf() map[string]string {
	p = WithDefaults(p)
	conf := map[string]string{}
	for key, text := range map[string]string{sparkconf.DriverMemory: p.DriverMemory, sparkconf.ExecutorMemory: p.ExecutorMemory} {
		if n, err := units.ParseSize(text); err == nil {
			conf[key] = sparkconf.Normal(key, units.Size(n).String())
		}
	}
	for key, n := range map[string]*int{sparkconf.DriverCores: p.DriverCores, sparkconf.ExecutorCores: p.ExecutorCores, sparkconf.MaxExecutors: p.MaxExecutors} {
		if n != nil {
			conf[key] = strconv.Itoa(*n)
		}
	}
	if p.MaxExecutors != nil {
		conf["spark.dynamicAllocation.enabled"] = "true"
	}
	for _, settings := range []map[string]string{p.SparkConf, p.SecretSparkConf} {
		for key, value := range settings {
			key = sparkconf.Canonical(key)
			conf[key] = sparkconf.Normal(key, value)
		}
	}
	return conf
}

// eachSetting visits spark_conf and secret_spark_conf in a stable order.
func (p EnginePool) eachSetting(c checker, visit func(c checker, key, value string, secret bool)) {
	for _, key := range slices.Sorted(maps.Keys(p.SparkConf)) {
		visit(c.at("spark_conf", key), key, p.SparkConf[key], false)
	}
	for _, key := range slices.Sorted(maps.Keys(p.SecretSparkConf)) {
		visit(c.at("secret_spark_conf", key), key, p.SecretSparkConf[key], true)
	}
}

func (c checker) sparkConf(p EnginePool) {
	seen := map[string]string{}
	p.eachSetting(c, func(c checker, written, value string, _ bool) {
		key := sparkconf.Canonical(written)
		switch err := sparkconf.CheckKey(key); {
		case err != nil:
			c.check(err)
		case !strings.HasPrefix(key, "spark."):
			c.errorf("Spark ignores keys outside spark.*; for a Hadoop or Hive setting write spark.hadoop.%s", key)
		case sparkconf.Reserved(key):
			c.errorf("the gateway sets %s itself", key)
		case ownAttributes[key] != "":
			c.errorf("set %s with %s", key, ownAttributes[key])
		case seen[key] != "":
			c.errorf("%s sets the same thing", seen[key])
		case len(value) > sparkconf.MaxValueLength || strings.Contains(value, "\x00"):
			c.errorf("the value holds a NUL or is longer than %d bytes", sparkconf.MaxValueLength)
		}
		seen[key] = Problem{Path: c.path}.Attribute()
	})
}

func (c checker) hostFiles(p EnginePool, cluster Cluster) {
	p.eachSetting(c, func(c checker, key, value string, secret bool) {
		err := cluster.CheckSetting(sparkconf.Canonical(key), value)
		if err != nil && secret {
			err = errors.New("names a file on the gateway's host that engines may not read")
		}
		c.check(err)
	})
}

// fixedFiles reports a fixed value that would get every session refused, whichever cluster it runs on.
func (c checker) fixedFiles(a ConfigAllowlist, host Host) {
	for _, key := range slices.Sorted(maps.Keys(a.Settings)) {
		fixed := a.Settings[key].Fixed
		if fixed == nil {
			continue
		}
		var err error
		for _, name := range slices.Sorted(maps.Keys(host.Clusters)) {
			if err = host.Clusters[name].CheckSetting(sparkconf.Canonical(key), *fixed); err == nil {
				break
			}
		}
		c.at(key, "fixed").check(err)
	}
}

// CheckSetting reports whether a setting would hand an engine a file of the gateway's host that it
// may not have. It goes by the text alone and follows no symbolic link.
func (c Cluster) CheckSetting(key, value string) error {
	if c.Type == ClusterKubernetes {
		return checkPodSetting(key, value)
	}
	if c.Type == ClusterYARN && sparkconf.SteersSubmission(key) {
		return fmt.Errorf("on YARN %s would act on the gateway's host, with its credentials; put Hadoop's settings in the cluster's hadoop_conf_dir, and jars in HDFS", key)
	}
	return c.checkHostFiles(key, value)
}

// checkJars is CheckSetting for the jars that a launcher delivers itself, as every kind does.
func (c Cluster) checkJars(jars []string) error {
	return c.checkHostFiles("spark.jars", strings.Join(jars, ","))
}

func (c Cluster) checkHostFiles(key, value string) error {
	files, err := sparkconf.HostFiles(key, value, c.Type == ClusterLocal)
	if err != nil {
		return err
	}
	for _, file := range files {
		if slices.ContainsFunc(c.Secrets, func(secret string) bool { return within(file, secret) || within(secret, file) }) {
			return fmt.Errorf("%s would give engines the gateway's own secrets or data", file)
		}
		if !slices.ContainsFunc(c.Paths, func(dir string) bool { return within(file, dir) }) {
			return fmt.Errorf("%s is outside the host directories that engines may read, %q; add its directory to the cluster's paths in the server's file", file, c.Paths)
		}
	}
	return nil
}

func within(file, dir string) bool {
	return strings.HasPrefix(path.Clean(file)+"/", strings.TrimSuffix(path.Clean(dir), "/")+"/")
}
