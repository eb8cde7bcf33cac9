// Package yarn runs engines as applications on a kerberized YARN cluster, each as the user whom it
// serves. It submits through spark-submit, and finds and kills through the ResourceManager by tag,
// so it keeps nothing that another gateway would need. It knows nothing of pools or sessions.
package yarn

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark/agent"
)

const (
	killInterval = 200 * time.Millisecond
	killTimeout  = time.Minute
	// maxErrands is how many JVMs may fetch tokens, upload or tidy at once, beside the launches.
	maxErrands    = 2
	errandTimeout = 10 * time.Minute
)

// Options is what a Launcher works with.
type Options struct {
	Settings
	// Deployment is the same on all gateways that share a store, and on no other.
	Deployment string
	// Dir is the launcher's own, on this host.
	Dir     string
	Runtime func(name string) (spark.Runtime, error)
	Secrets []string // files that no engine may get
	Log     *slog.Logger
}

// Launcher implements engine.Launcher and engine.TokenSource.
type Launcher struct {
	Options
	jar string
	rm  *resourceManager

	applications sync.Map // engine id to application id, which is far cheaper to ask for than a tag
	archives     sync.Map // Spark's directory to its jars' URL
	uploads      singleflight.Group
	queues       queues

	errands *semaphore.Weighted
	ctx     context.Context // ends at Close
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// Open checks the settings. It does not contact the cluster, so a gateway starts while one is down.
func Open(o Options) (_ *Launcher, err error) {
	if o.Settings, err = o.complete(); err != nil {
		return nil, err
	}
	o.Secrets = append(slices.Clone(o.Secrets), o.Keytab)
	if _, err := o.kerberos(); err != nil {
		return nil, err
	}
	if err := o.checkShipped(o.Secrets); err != nil {
		return nil, err
	}
	l := &Launcher{Options: o, errands: semaphore.NewWeighted(maxErrands)}
	if l.rm, err = newResourceManager(o.Settings, o.Log); err != nil {
		return nil, err
	}
	// A gateway that was killed mid-launch has left settings here, which may be secret.
	if err := errors.Join(os.RemoveAll(l.scratch()), os.MkdirAll(l.scratch(), 0o700)); err != nil {
		return nil, err
	}
	if l.jar, err = agent.Install(o.Dir); err != nil {
		return nil, err
	}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	return l, nil
}

// Close ends the launcher's background work, once no other method is running. Engines are not touched.
func (l *Launcher) Close() error {
	l.cancel()
	l.workers.Wait()
	l.rm.client.CloseIdleConnections()
	return nil
}

func (l *Launcher) scratch() string { return filepath.Join(l.Dir, "submit") }

func (l *Launcher) deploymentTag() string      { return "kitsune:" + l.Deployment }
func (l *Launcher) engineTag(id string) string { return l.deploymentTag() + ":" + id }

// Status implements engine.Launcher.
func (l *Launcher) Status(ctx context.Context, id string) (engine.Status, error) {
	app, err := l.find(ctx, id)
	switch {
	case errors.Is(err, errNotFound):
		return engine.Status{Phase: engine.Ended, Detail: "YARN has no application for it"}, nil
	case err != nil:
		return engine.Status{}, err
	case app.in(waitingStates):
		return engine.Status{Phase: engine.Waiting, Detail: whyWaiting(app, l.queues.waiting(ctx, l.rm, app.Queue))}, nil
	case app.in(liveStates):
		return engine.Status{Phase: engine.Running, Detail: app.ID + " is running in queue " + app.Queue}, nil
	default:
		return engine.Status{Phase: engine.Ended, Detail: whyEnded(app)}, nil
	}
}

// find returns an engine's latest application. It has several if its launch was tried again.
func (l *Launcher) find(ctx context.Context, id string) (application, error) {
	if known, ok := l.applications.Load(id); ok {
		appID, _ := known.(string)
		return l.rm.application(ctx, appID)
	}
	apps, err := l.rm.applications(ctx, url.Values{"applicationTags": {l.engineTag(id)}})
	if err != nil {
		return application{}, err
	}
	if len(apps) == 0 {
		return application{}, errNotFound
	}
	return apps[len(apps)-1], nil
}

// Kill implements engine.Launcher.
func (l *Launcher) Kill(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, killTimeout)
	defer cancel()
	l.applications.Delete(id)
	apps, err := l.rm.applications(ctx, url.Values{"applicationTags": {l.engineTag(id)}})
	if err != nil {
		return err
	}
	for _, app := range apps {
		switch err := l.end(ctx, app); {
		case errors.Is(err, errForbidden):
			// Ours all let the gateway kill them, but any user of the cluster can copy a tag.
			l.Log.Warn("an application has an engine's tag, and may not be killed", "application", app.ID, "user", app.User, "error", err)
		case err != nil && !errors.Is(err, errNotFound):
			return fmt.Errorf("kill %s: %w", app.ID, err)
		case app.FinalStatus != "SUCCEEDED" && app.State != "KILLED":
			l.workers.Go(func() { l.tidy(app) })
		}
	}
	return nil
}

func (l *Launcher) end(ctx context.Context, app application) error {
	for app.in(liveStates) {
		if ended, err := l.rm.kill(ctx, app.ID); ended || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(killInterval):
		}
	}
	return nil
}

// List implements engine.Launcher.
func (l *Launcher) List(ctx context.Context) ([]string, error) {
	apps, err := l.rm.applications(ctx, url.Values{"applicationTags": {l.deploymentTag()}, "states": {liveStates}})
	var ids []string
	for _, app := range apps {
		for tag := range strings.SplitSeq(app.ApplicationTags, ",") {
			if id, ok := strings.CutPrefix(tag, l.engineTag("")); ok && id != "" {
				ids = append(ids, id)
			}
		}
	}
	return ids, err
}
