// Package local runs engines as processes on the gateway's host, confined where the kernel allows
// it, and serves the metastore that they share.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/enginelog"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark/agent"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

// hostKrb5Conf is what an engine reads unless its launch has such a file.
const hostKrb5Conf = "/etc/krb5.conf"

// Options says what local engines run with, and what they may touch.
type Options struct {
	DataDir string
	Runtime func(name string) (spark.Runtime, error)
	// Engines can read Readable and write Writable, apart from anything in Secrets.
	Readable, Writable, Secrets []string
	Log                         *slog.Logger
}

// Launcher implements engine.Launcher. Under the data directory it keeps:
//
//	engines/ID/       an engine's own directory
//	files/ID/         the files that it was launched with, which it cannot change
//	run/ID            its process id, locked for as long as the process lives
//	logs/engines/     its output
//	warehouse/        table data, which all engines share
//	metastore/        table definitions
//	lib/              the agent's jar, and archives of Spark's classes
type Launcher struct {
	Options
	jar       string
	metastore *metastore
	classes   *classArchives
	exits     sync.Map // engine id to how its process ended, for those that this launcher started
}

// Open prepares the directories and reserves the metastore's address.
func Open(o Options) (*Launcher, error) {
	l := &Launcher{Options: o}
	for _, dir := range []string{"engines", "run", "logs/engines", "warehouse", "metastore", "lib/conf"} {
		if err := os.MkdirAll(l.path(dir), 0o700); err != nil {
			return nil, err
		}
	}
	var err error
	if l.jar, err = agent.Install(l.path("lib")); err != nil {
		return nil, err
	}
	l.classes = newClassArchives(l)
	l.metastore, err = openMetastore(l)
	return l, err
}

// Prepare starts the metastore ahead of the first query that needs it.
func (l *Launcher) Prepare() { l.metastore.warm() }

// Close stops the metastore. Engines are not touched.
func (l *Launcher) Close() error {
	l.classes.close()
	return l.metastore.close()
}

func (l *Launcher) path(parts ...string) string {
	return filepath.Join(append([]string{l.DataDir}, parts...)...)
}

// classPath is the agent and Spark. As spark-submit does, it puts SLF4J ahead of jars that bundle it.
func (l *Launcher) classPath(runtime spark.Runtime) string {
	jars := filepath.Join(runtime.SparkHome, "jars")
	logging, _ := filepath.Glob(filepath.Join(jars, "slf4j-api-*"))
	return strings.Join(slices.Concat([]string{l.jar}, logging, []string{filepath.Join(jars, "*")}), string(os.PathListSeparator))
}

func (l *Launcher) logOf(id string) string { return enginelog.In(l.DataDir).Path(id) }

func (l *Launcher) warehouseURL() string {
	// Hadoop reads a path literally, with no percent-decoding.
	return "file:" + l.path("warehouse")
}

// Launch implements engine.Launcher.
func (l *Launcher) Launch(_ context.Context, spec engine.Spec) error {
	runtime, err := l.Runtime(spec.Runtime)
	if err != nil {
		return engine.Final(err)
	}
	jars, err := submit.Jars(spec.Jars, l.Secrets)
	if err = errors.Join(err, submit.Fit(jars, runtime)); err != nil {
		return engine.Final(err)
	}
	l.Prepare()
	dir := l.path("engines", spec.ID)
	if err := os.MkdirAll(filepath.Join(dir, "tmp"), 0o700); err != nil {
		return err
	}
	conf := l.settings(spec, dir)
	// An archive fits only the class path that it was made for.
	if spec.Conf["spark.driver.extraClassPath"] == "" {
		conf["spark.driver.extraClassPath"] = l.classPath(runtime)
		agent.Prepend(conf, "spark.driver.extraJavaOptions", submit.JavaOptions(l.classes.option(runtime, dir)), " ")
	}
	if err := submit.WriteFiles(dir, map[string][]byte{
		"bootstrap.json":    spec.Bootstrap,
		"spark.properties":  submit.Properties(conf),
		"log4j2.properties": []byte(submit.LogSettings),
	}); err != nil {
		return err
	}
	extras, err := l.deliver(spec, dir)
	if err != nil {
		return err
	}
	extras = append(extras, jars...)

	cmd, err := l.command(runtime, dir, extras, submit.Program(runtime),
		"--properties-file", "spark.properties", "--class", agent.EngineMain, "spark-internal", "bootstrap.json", "spark.properties")
	if err != nil {
		return err
	}
	l.exits.Delete(spec.ID)
	return process(l.path("run", spec.ID)).start(cmd, l.logOf(spec.ID), func() { l.exits.Store(spec.ID, cmd.ProcessState.String()) })
}

// deliver links an engine's files into its directory, and returns their entry in the class path.
// They lie outside it, so that SQL can neither rewrite them nor add a class beside them.
func (l *Launcher) deliver(spec engine.Spec, dir string) ([]string, error) {
	if len(spec.Files) == 0 {
		return nil, nil
	}
	if _, err := os.Stat(hostKrb5Conf); err == nil {
		if spec.Files, err = submit.WithKrb5Conf(spec.Files, hostKrb5Conf); err != nil {
			return nil, engine.Final(err)
		}
	}
	files := l.path("files", spec.ID)
	err := submit.WriteFiles(files, spec.Files)
	for name := range spec.Files {
		err = errors.Join(err, os.Symlink(filepath.Join(files, name), filepath.Join(dir, name)))
	}
	return []string{files}, err
}

func (l *Launcher) settings(spec engine.Spec, dir string) map[string]string {
	conf := agent.Settings(spec.Conf)
	cores := "*"
	if n, ok := conf["spark.driver.cores"]; ok {
		cores = n
	}
	if _, named := conf["spark.sql.catalogImplementation"]; !named {
		conf["spark.sql.catalogImplementation"] = "hive"
	}
	if !namesMetastore(conf) {
		conf["spark.hadoop.hive.metastore.uris"] = (&url.URL{Scheme: "thrift", Host: l.metastore.address()}).String()
		conf["spark.sql.warehouse.dir"] = cmp.Or(conf[api.LocalWarehouse], l.warehouseURL())
		// A Hive client from other jars could not load the class.
		if conf["spark.sql.hive.metastore.jars"] == "" && conf["spark.hadoop.fs.file.impl"] == "" {
			conf["spark.hadoop.fs.file.impl"] = "kitsune.agent.LocalFiles"
		}
	}
	tmp := filepath.Join(dir, "tmp")
	maps.Copy(conf, map[string]string{
		"spark.master":                             "local[" + cores + "]",
		"spark.app.name":                           spec.Name,
		"spark.driver.host":                        "127.0.0.1",
		"spark.driver.bindAddress":                 "127.0.0.1",
		"spark.local.dir":                          tmp,
		"spark.hadoop.hadoop.tmp.dir":              tmp,
		"spark.hadoop.hive.exec.scratchdir":        filepath.Join(tmp, "hive"),
		"spark.dynamicAllocation.enabled":          "false",
		"spark.hadoop.hive.scratch.dir.permission": "700",
	})
	agent.Prepend(conf, "spark.driver.extraClassPath", l.jar, string(os.PathListSeparator))
	options := javaOptions(dir)
	// Tasks run in this JVM, and the collector that costs them least leaves the most for queries.
	if !namesCollector.MatchString(conf["spark.driver.extraJavaOptions"] + " " + conf["spark.driver.defaultJavaOptions"]) {
		options = append(options, "-XX:+UseParallelGC")
	}
	agent.Prepend(conf, "spark.driver.extraJavaOptions", submit.JavaOptions(options...), " ")
	return conf
}

// namesCollector finds a pool's choice of garbage collector, or its tuning of Java's default one.
// A JVM that is given two does not start.
var namesCollector = regexp.MustCompile(`-XX:([+-]Use\w+GC\b|[+-]?G1|Flags=|VMOptionsFile=)`)

// namesMetastore reports whether a pool brings a catalog of its own.
func namesMetastore(conf map[string]string) bool {
	return conf["spark.sql.catalogImplementation"] != "hive" || submit.NamesMetastore(conf)
}

// javaOptions keep a JVM's files in its own directory.
func javaOptions(dir string) []string {
	return []string{
		"-Djava.io.tmpdir=" + filepath.Join(dir, "tmp"),
		"-Duser.home=" + dir,
		"-Dlog4j2.configurationFile=log4j2.properties",
		"-XX:-UsePerfData",
	}
}

// command runs a program in dir with a clean environment, able to write only there, in the
// warehouse, and where the server's file allows. The extras end spark-submit's class path, where
// they leave an archive of Spark's classes valid.
func (l *Launcher) command(runtime spark.Runtime, dir string, extras []string, argv ...string) (*exec.Cmd, error) {
	argv, err := confined(argv, access{
		Read:  withoutSecrets(slices.Concat(systemPaths(), []string{runtime.SparkHome, runtime.JavaHome}, l.Readable), l.Secrets, append(slices.Clone(extras), filepath.Dir(l.jar))...),
		Write: withoutSecrets(l.Writable, l.Secrets, dir, l.path("warehouse")),
	})
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(argv[0], argv[1:]...) //nolint:noctx // the process outlives any request
	cmd.Dir = dir
	cmd.Env = append(submit.Environment(runtime, dir, l.path("lib", "conf")), "SPARK_LOCAL_IP=127.0.0.1", "TMPDIR="+filepath.Join(dir, "tmp"))
	cmd.Env = append(cmd.Env, submit.AfterSpark(extras)...)
	return cmd, nil
}

// Status implements engine.Launcher.
func (l *Launcher) Status(_ context.Context, id string) (engine.Status, error) {
	if alive, err := process(l.path("run", id)).alive(); alive || err != nil {
		return engine.Status{Phase: engine.Running}, err
	}
	detail := "its process ended"
	if exit, ok := l.exits.Load(id); ok {
		detail += fmt.Sprintf(" (%s)", exit)
	}
	if cause := submit.CauseIn(l.logOf(id)); cause != "" {
		detail += ": " + cause
	}
	return engine.Status{Phase: engine.Ended, Detail: detail}, nil
}

// Kill implements engine.Launcher.
func (l *Launcher) Kill(ctx context.Context, id string) error {
	p := process(l.path("run", id))
	if err := p.kill(ctx); err != nil {
		return err
	}
	l.exits.Delete(id)
	return errors.Join(os.RemoveAll(l.path("files", id)), os.RemoveAll(l.path("engines", id)), os.RemoveAll(string(p)))
}

// List implements engine.Launcher.
func (l *Launcher) List(context.Context) ([]string, error) {
	dirs, err := os.ReadDir(l.path("engines"))
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, dir := range dirs {
		ids = append(ids, dir.Name())
	}
	return ids, nil
}
