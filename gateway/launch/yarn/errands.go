package yarn

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/policy"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark/agent"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/glob"
)

// errand runs one of Errand.java's commands, which need Hadoop's own client, and returns its answer.
func (l *Launcher) errand(ctx context.Context, runtime spark.Runtime, user string, conf map[string]string, args ...string) ([]byte, error) {
	if err := errors.Join(checkUser(user), ctx.Err()); err != nil {
		return nil, err
	}
	if err := l.errands.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.errands.Release(1)
	ctx, cancel := context.WithTimeout(ctx, errandTimeout)
	defer cancel()
	dir, err := os.MkdirTemp(l.scratch(), "")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	if _, err := l.submit(ctx, dir, submission{runtime: runtime, user: user, mode: "client", conf: conf, main: agent.ErrandMain, args: args}); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Join(dir, "answer"))
}

// archive returns the URL of a runtime's jars in the cluster's file system, and puts them there if
// no gateway has. The upload goes on for the next launch if this one gives up.
func (l *Launcher) archive(ctx context.Context, runtime spark.Runtime) (string, error) {
	url, known := l.archives.Load(runtime.SparkHome)
	if !known {
		done := make(chan struct{})
		var err error
		l.workers.Go(func() {
			defer close(done)
			url, err, _ = l.uploads.Do(runtime.SparkHome, func() (any, error) {
				answer, err := l.errand(l.ctx, runtime, "", nil, "prepare", l.WorkDir, filepath.Join(runtime.SparkHome, "jars"))
				if err == nil {
					l.archives.Store(runtime.SparkHome, string(answer))
				}
				return string(answer), err
			})
		})
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-done:
		}
		if err != nil {
			return "", fmt.Errorf("put Spark's jars in the cluster's work_dir, %s, which should belong to %s: %w", l.WorkDir, l.user(), err)
		}
	}
	return fmt.Sprint(url), nil
}

// tokenSettings say which services an engine needs tokens for. The rest of a pool's settings must
// not reach a JVM that runs as a driver on the gateway's host.
var tokenSettings = glob.NewSet(strings.Fields(`spark.hadoop.* spark.hive.* spark.security.credentials.* spark.yarn.stagingDir
	spark.kerberos.access.hadoopFileSystems spark.yarn.kerberos.renewal.excludeHadoopFileSystems`)...)

// Tokens implements engine.TokenSource.
func (l *Launcher) Tokens(ctx context.Context, launch policy.Launch) ([]byte, error) {
	runtime, err := l.Runtime(launch.Runtime)
	user, userErr := l.engineUser(launch.RunAs)
	if err = errors.Join(err, userErr); err != nil {
		return nil, err
	}
	conf := maps.Clone(launch.Conf)
	maps.DeleteFunc(conf, func(key, _ string) bool { return !tokenSettings.Match(key) })
	return l.errand(ctx, runtime, user, conf, "tokens")
}

// tidy deletes the staging directory of an application that had no chance to.
func (l *Launcher) tidy(app application) {
	runtime, err := l.Runtime("default")
	if user := app.User; err == nil {
		if user == l.user() {
			user = ""
		}
		_, err = l.errand(l.ctx, runtime, user, nil, "tidy", app.ID)
	}
	if err != nil && l.ctx.Err() == nil {
		l.Log.Warn("cannot delete an application's staging directory", "application", app.ID, "user", app.User, "error", err)
	}
}
