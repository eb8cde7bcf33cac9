package yarn

import (
	"cmp"
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// submission is one run of spark-submit, with a class of the agent's jar.
type submission struct {
	runtime spark.Runtime
	user    string // empty for the gateway's own
	mode    string // in client mode the class runs on this host, and YARN sees nothing
	conf    map[string]string
	main    string
	args    []string
	// classPath follows Spark's in the containers.
	classPath []string
}

// submitError is why spark-submit failed, in its own words.
type submitError string

func (e submitError) Error() string { return string(e) }

// logSettings serve spark-submit, and travel with it to the driver and the executors.
const logSettings = submit.LogSettings + `logger.submission.name = org.apache.hadoop.yarn.client.api.impl.YarnClientImpl
logger.submission.level = info
logger.agent.name = kitsune
logger.agent.level = info
`

// submit runs in dir, an empty directory, and returns what was written to standard output and error.
func (l *Launcher) submit(ctx context.Context, dir string, s submission) (string, error) {
	if err := errors.Join(
		submit.WriteFiles(dir, map[string][]byte{"spark.properties": submit.Properties(s.conf)}),
		submit.WriteFiles(filepath.Join(dir, "conf"), map[string][]byte{"log4j2.properties": []byte(logSettings)}),
	); err != nil {
		return "", err
	}
	args := []string{"--master", "yarn", "--deploy-mode", s.mode, "--properties-file", "spark.properties", "--class", s.main}
	if s.user != "" {
		args = append(args, "--proxy-user", s.user)
	}
	cmd := exec.CommandContext(ctx, submit.Program(s.runtime), slices.Concat(args, []string{l.jar}, s.args)...)
	cmd.Dir, cmd.WaitDelay = dir, time.Second
	// Hadoop logs in with these by itself. Spark, which would ship a keytab, never hears of one.
	cmd.Env = append(submit.Environment(s.runtime, dir, filepath.Join(dir, "conf")),
		"HADOOP_CONF_DIR="+l.HadoopConfDir, "KRB5PRINCIPAL="+l.Principal, "KRB5KEYTAB="+l.Keytab, "KRB5CCNAME="+filepath.Join(dir, "no-ticket"),
		"SPARK_SUBMIT_OPTS="+submit.JavaOptions("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData",
			"-Djava.security.krb5.conf="+l.Krb5Conf, "-Djava.io.tmpdir="+dir, "-Duser.home="+dir))
	cmd.Env = append(cmd.Env, submit.AfterSpark(s.classPath)...)
	raw, err := cmd.CombinedOutput()
	output := string(raw)
	if _, exited := errors.AsType[*exec.ExitError](err); exited && ctx.Err() == nil {
		lines := strings.Split(strings.TrimSpace(output), "\n")
		err = submitError(cmp.Or(submit.Cause(output), lines[len(lines)-1], err.Error()))
	}
	return output, err
}
