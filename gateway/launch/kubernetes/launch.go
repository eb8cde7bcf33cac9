package kubernetes

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark/agent"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// The keys of an engine's Secret.
const (
	jarKey        = "agent.jar"
	logKey        = "log4j2.properties"
	propertiesKey = "spark.properties"
	bootstrapKey  = "bootstrap.json"
	filePrefix    = "file."
	envPrefix     = "env."
)

const (
	driverPort          = "7078"
	defaultMaxExecutors = "10"
	// noWarehouse cannot be written to. Spark's default is in the pod, where each executor would
	// keep its own part of a table, and the driver would find the table empty.
	noWarehouse = "file:/proc/set-spark.sql.warehouse.dir-to-shared-storage"
)

// plan is one attempt at launching an engine.
type plan struct {
	engine.Spec
	name, user, account string // the name is that of its pod, its Secret and its executors' template
	jars                []string
	conf                map[string]string
}

// Launch implements engine.Launcher.
func (l *Launcher) Launch(ctx context.Context, spec engine.Spec) error {
	driver, secret, executors, err := l.objects(spec)
	if err != nil {
		return engine.Final(err)
	}
	// The pod comes first, so that nothing ever exists without an owner. It waits for its Secret.
	if err := l.api.create(ctx, spec.Queue, "pods", driver); err != nil {
		return whyRefused(err, spec.Queue, "the driver's pod")
	}
	l.homes.Store(spec.ID, spec.Queue)
	secret.OwnerReferences, executors.OwnerReferences = ownedBy(driver), ownedBy(driver)
	if err := l.api.create(ctx, spec.Queue, "secrets", secret); err != nil {
		return whyRefused(err, spec.Queue, "the engine's Secret")
	}
	return whyRefused(l.api.create(ctx, spec.Queue, "podtemplates", executors), spec.Queue, "the executors' template")
}

func ownedBy(pod *core.Pod) []meta.OwnerReference {
	return []meta.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: pod.Name, UID: pod.UID, Controller: new(true)}}
}

// objects returns all that makes up an engine. Of the pool's settings only sizes are outside the Secret.
func (l *Launcher) objects(spec engine.Spec) (*core.Pod, *core.Secret, *core.PodTemplate, error) {
	p, err := l.plan(spec)
	if err != nil {
		return nil, nil, nil, err
	}
	secret, secretErr := l.secret(p)
	driver, driverErr := l.driverPod(p)
	executors, executorsErr := l.executorTemplate(p)
	return driver, secret, executors, errors.Join(secretErr, driverErr, executorsErr)
}

func (l *Launcher) plan(spec engine.Spec) (p plan, err error) {
	if !slices.Contains(l.Namespaces, spec.Queue) {
		return p, fmt.Errorf("queue %q is not one of the cluster's namespaces, %q; an administrator can change the queue mapping or the server's file", spec.Queue, l.Namespaces)
	}
	// The last attempt's objects may still be on their way out, so each has a name of its own.
	p = plan{Spec: spec, name: "kitsune-" + spec.ID + "-" + strings.ToLower(rand.Text()[:5]), user: cmp.Or(spec.RunAs, gatewayUser), conf: l.settings(spec)}
	if p.account, err = l.account(p.user); err != nil {
		return p, err
	}
	p.jars, err = submit.Jars(spec.Jars, l.Secrets)
	return p, err
}

// defaults are the settings that a pool may change.
func defaults(pool map[string]string) map[string]string {
	conf := submit.Elastic(pool)
	conf[sparkconf.ExecutorCores], conf[sparkconf.MaxExecutors] = "1", defaultMaxExecutors
	if submit.NamesMetastore(pool) {
		conf["spark.sql.catalogImplementation"] = "hive"
	}
	if pool["spark.hadoop.hive.metastore.warehouse.dir"] == "" {
		conf["spark.sql.warehouse.dir"] = noWarehouse
	}
	return conf
}

func (l *Launcher) settings(spec engine.Spec) map[string]string {
	conf := defaults(spec.Conf)
	maps.Copy(conf, agent.Settings(spec.Conf))
	maps.Copy(conf, map[string]string{
		"spark.master":              spark.SuppliedMaster,
		"spark.app.id":              "kitsune-" + spec.ID,
		"spark.app.name":            spec.Name,
		"spark.driver.port":         driverPort,
		"spark.authenticate.secret": rand.Text() + rand.Text(),
		spark.ExecutorTimeout:       strconv.Itoa(int(time.Duration(l.ExecutorTimeout).Seconds())) + "s",
	})
	for _, role := range []string{driverRole, executorRole} {
		agent.Prepend(conf, "spark."+role+".extraClassPath", confDir+"/"+jarKey, ":")
	}
	return conf
}

// executorEnvironment is how an executor gets the settings that it needs before it has reached its driver.
func (p plan) executorEnvironment() map[string]string {
	env := map[string]string{}
	options := []string{"-XX:+ExitOnOutOfMemoryError"}
	for _, key := range slices.Sorted(maps.Keys(p.conf)) {
		if name, ok := strings.CutPrefix(key, "spark.executorEnv."); ok {
			env[name] = p.conf[key]
		} else if key == "spark.authenticate" || strings.HasPrefix(key, "spark.network.") || strings.HasPrefix(key, "spark.rpc.") || strings.HasPrefix(key, "spark.ssl.") {
			options = append(options, "-D"+key+"="+p.conf[key])
		}
	}
	if path := p.conf["spark.executor.extraLibraryPath"]; path != "" {
		env["LD_LIBRARY_PATH"] = path
	}
	env["SPARK_EXECUTOR_OPTS"] = submit.JavaOptions(options...) + " " + p.conf["spark.executor.extraJavaOptions"]
	env["SPARK_EXECUTOR_CLASSPATH"] = p.conf["spark.executor.extraClassPath"]
	env["_SPARK_AUTH_SECRET"] = p.conf["spark.authenticate.secret"]
	return env
}

func (l *Launcher) secret(p plan) (*core.Secret, error) {
	data := map[string][]byte{
		jarKey: agent.Jar(), logKey: []byte(submit.LogSettings), propertiesKey: submit.Properties(p.conf), bootstrapKey: p.Bootstrap,
	}
	// Numbers stand for names, since a key may hold fewer characters than they can.
	for i, name := range slices.Sorted(maps.Keys(p.Files)) {
		data[filePrefix+strconv.Itoa(i)] = p.Files[name]
	}
	env := p.executorEnvironment()
	for i, name := range slices.Sorted(maps.Keys(env)) {
		data[envPrefix+strconv.Itoa(i)] = []byte(env[name])
	}
	size := 0
	for _, value := range data {
		size += len(value)
	}
	if size > core.MaxSecretSize {
		return nil, fmt.Errorf("the pool's settings and files are %d bytes too many for a Secret, which holds %s; mount large files through the cluster's pod_template",
			size-core.MaxSecretSize, units.Size(core.MaxSecretSize))
	}
	return &core.Secret{ObjectMeta: meta.ObjectMeta{Name: p.name, Labels: l.labels(p)}, Immutable: new(true), Data: data}, nil
}
