package yarn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark/agent"
)

const (
	bootstrapFile = "kitsune-bootstrap.json"
	// shippedJar is the name that Spark gives the agent's jar in every container.
	shippedJar = "__app__.jar"

	// YARN refuses an application past these, unless it is set up otherwise.
	maxTags, maxTagLength = 10, 100
)

var submitted = regexp.MustCompile(`Submitted application (application_\d+_\d+)`)

// Launch implements engine.Launcher.
func (l *Launcher) Launch(ctx context.Context, spec engine.Spec) error {
	runtime, err := l.Runtime(spec.Runtime)
	jars, jarsErr := submit.Jars(spec.Jars, l.Secrets)
	user, userErr := l.engineUser(spec.RunAs)
	if err = errors.Join(err, jarsErr, submit.Fit(jars, runtime), userErr, l.checkShipped(l.Secrets)); err != nil {
		return engine.Final(err)
	}
	archive, err := l.archive(ctx, runtime)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(l.scratch(), "")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	if spec.Files, err = submit.WithKrb5Conf(spec.Files, l.Krb5Conf); err != nil {
		return engine.Final(err)
	}
	conf := l.settings(spec, archive)
	classPath, err := ship(dir, spec, jars, conf)
	if err != nil {
		return err
	}

	l.applications.Delete(spec.ID)
	output, err := l.submit(ctx, dir, submission{
		runtime: runtime, user: user, mode: "cluster", conf: conf,
		classPath: classPath, main: agent.EngineMain, args: []string{bootstrapFile},
	})
	if failed, ok := errors.AsType[submitError](err); ok {
		if strings.Contains(string(failed), path.Base(archive)) {
			l.archives.Delete(runtime.SparkHome) // someone has deleted it, so the next try uploads it again
		}
		return whyRefused(string(failed), user, spec.Queue)
	}
	if m := submitted.FindStringSubmatch(output); m != nil {
		l.applications.Store(spec.ID, m[1])
	}
	return err
}

// ship has YARN put an engine's files and jars in the working directory of each container, which is
// on its class path, and returns the jars' names there. On this host they lie one level down, so
// that spark-submit, which holds the gateway's credentials, finds none under those names.
func ship(dir string, spec engine.Spec, jars []string, conf map[string]string) ([]string, error) {
	files := map[string][]byte{bootstrapFile: spec.Bootstrap}
	maps.Copy(files, spec.Files)
	err := submit.WriteFiles(filepath.Join(dir, "ship"), files)
	names := submit.JarNames(jars)
	for i, name := range names {
		err = errors.Join(err, os.Symlink(jars[i], filepath.Join(dir, "ship", name)))
	}
	for _, name := range append(slices.Sorted(maps.Keys(files)), names...) {
		// Without the fragment Spark follows a link, and ships the file under its target's name.
		agent.Prepend(conf, "spark.yarn.dist.files", "ship/"+name+"#"+name, ",")
	}
	return names, err
}

// defaults are the settings that a pool may change.
func defaults(conf map[string]string, workURL string) map[string]string {
	all := submit.Elastic(conf)
	maps.Copy(all, map[string]string{
		"spark.sql.catalogImplementation": "hive",
		// Executors that come and go over an engine's long life must not add up to its failure.
		"spark.executor.failuresValidityInterval": "1h",

		"spark.eventLog.enabled":    "true",
		"spark.eventLog.dir":        workURL + "/events",
		"spark.driver.log.dfsDir":   workURL + "/driver-logs",
		"spark.driver.log.localDir": "driver-log", // without it Spark copies the log only in client mode
	})
	return all
}

func (l *Launcher) settings(spec engine.Spec, archive string) map[string]string {
	// Spark takes a log directory without a scheme for a local one.
	workURL := strings.TrimSuffix(archive, "/lib/"+path.Base(archive))
	conf := defaults(spec.Conf, workURL)
	maps.Copy(conf, agent.Settings(spec.Conf))
	maps.Copy(conf, map[string]string{
		"spark.app.name":                      spec.Name,
		"spark.yarn.queue":                    spec.Queue,
		"spark.yarn.archive":                  archive,
		"spark.yarn.tags":                     l.tags(spec),
		"spark.yarn.maxAppAttempts":           "1", // a second would know none of the sessions
		"spark.yarn.submit.waitAppCompletion": "false",
		"spark.kitsune.tokens.refreshMillis":  strconv.FormatInt(time.Duration(l.TokenRefreshInterval).Milliseconds(), 10),
	})
	// Spark makes these the application's ACLs, so the gateway need not be an administrator of YARN.
	agent.Prepend(conf, "spark.admin.acls", l.user(), ",")
	agent.Prepend(conf, "spark.driver.extraClassPath", shippedJar, ":")
	agent.Prepend(conf, "spark.executor.extraClassPath", shippedJar, ":")
	return conf
}

var notInTags = regexp.MustCompile(`[^!-~]|,`)

// tags are ours, then the labels, then any from the pool's settings, as far as YARN has room.
func (l *Launcher) tags(spec engine.Spec) string {
	tags := []string{l.deploymentTag(), l.engineTag(spec.ID)}
	var wanted []string
	for _, key := range slices.Sorted(maps.Keys(spec.Labels)) {
		wanted = append(wanted, key+"="+spec.Labels[key])
	}
	for _, tag := range append(wanted, strings.Split(spec.Conf["spark.yarn.tags"], ",")...) {
		tag = fmt.Sprintf("%.*s", maxTagLength, notInTags.ReplaceAllString(strings.ToLower(strings.TrimSpace(tag)), "_"))
		switch {
		case tag == "":
		case len(tags) == maxTags || strings.HasPrefix(tag, "kitsune:"):
			l.Log.Warn("a tag is left off an application, as YARN has no room for it or it looks like the gateway's", "engine", spec.ID, "tag", tag)
		default:
			tags = append(tags, tag)
		}
	}
	return strings.Join(tags, ",")
}

// Hadoop would read a name with / or @ as a principal and shorten it, perhaps to someone else's.
var hadoopUser = regexp.MustCompile(`^[\pL\pN_][\pL\pN._-]*$`)

// checkUser admits the empty name, which stands for the gateway.
func checkUser(user string) error {
	if user != "" && !hadoopUser.MatchString(user) {
		return fmt.Errorf("no engine can run as %q on YARN: a name there has only letters, digits, '.', '_' and '-'; a share policy's run_as can give another", user)
	}
	return nil
}
