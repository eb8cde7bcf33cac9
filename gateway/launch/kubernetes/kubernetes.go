// Package kubernetes runs engines as pods. The gateway creates the driver's pod and the executors'
// too, so no engine holds a credential for the API server. Pods are found by their labels, and the
// launcher keeps nothing that another gateway would need. It knows nothing of pools or sessions.
package kubernetes

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/wait"
)

// The labels of an engine's objects.
const (
	deploymentLabel = "kitsune/deployment"
	engineLabel     = "kitsune/engine"
	roleLabel       = "kitsune/role"
	executorLabel   = "kitsune/executor"

	driverRole, executorRole = "driver", "executor"
)

const (
	killInterval = 250 * time.Millisecond
	// killPatience is how long Kill waits for pods to go. Those on a dead node never do.
	killPatience = 10 * time.Second
)

// Options is what a Launcher works with.
type Options struct {
	Settings
	// Deployment is the same on all gateways that share a store, and on no other.
	Deployment string
	Secrets    []string // files that no engine may get
	Log        *slog.Logger
}

// Launcher implements engine.Launcher, engine.ExecutorSource and engine.LogLocator.
type Launcher struct {
	Options
	api              client
	driver, executor core.PodTemplateSpec

	homes sync.Map // engine id to its namespace, which spares a search of them all
}

// Open checks the settings. It does not contact the cluster, so a gateway starts while one is down.
func Open(o Options) (_ *Launcher, err error) {
	if o.Settings, err = o.complete(); err != nil {
		return nil, err
	}
	l := &Launcher{Options: o}
	if l.driver, err = parseTemplate(o.PodTemplate); err != nil {
		return nil, fmt.Errorf("pod_template: %w", err)
	}
	if l.executor, err = parseTemplate(o.ExecutorPodTemplate); err != nil {
		return nil, fmt.Errorf("executor_pod_template: %w", err)
	}
	if l.api, err = newClient(o.Kubeconfig, o.Log); err != nil {
		return nil, err
	}
	return l, nil
}

// Close frees the launcher's connections. Engines are not touched.
func (l *Launcher) Close() error {
	l.api.http.CloseIdleConnections()
	return nil
}

func (l *Launcher) ofDeployment() string { return deploymentLabel + "=" + l.Deployment }

func (l *Launcher) ofEngine(id string) string { return l.ofDeployment() + "," + engineLabel + "=" + id }

// search returns the pods that match in every namespace. One that is closed to the gateway holds
// none of its pods, and must not keep it from finding those in the others.
func (l *Launcher) search(ctx context.Context, selector string) (found []core.Pod, err error) {
	for _, namespace := range l.Namespaces {
		pods, err := l.api.pods(ctx, namespace, selector)
		if apierrors.IsForbidden(err) {
			l.Log.Warn("cannot look for engines in a namespace", "namespace", namespace, "error", err)
		} else if err != nil {
			return nil, fmt.Errorf("list pods in namespace %s: %w", namespace, err)
		}
		found = append(found, pods...)
	}
	return found, nil
}

// podsOf returns those of an engine's pods that meet further requirements, such as ",key=value".
func (l *Launcher) podsOf(ctx context.Context, id, further string) ([]core.Pod, error) {
	if home, ok := l.homes.Load(id); ok {
		namespace, _ := home.(string)
		return l.api.pods(ctx, namespace, l.ofEngine(id)+further)
	}
	pods, err := l.search(ctx, l.ofEngine(id)+further)
	if len(pods) > 0 {
		l.homes.Store(id, pods[0].Namespace)
	}
	return pods, err
}

// driverAmong returns nil if there is none. After a launch was tried again, the last attempt's pod
// may still be on its way out.
func driverAmong(pods []core.Pod) (driver *core.Pod) {
	for i, pod := range pods {
		if pod.Labels[roleLabel] == driverRole && (driver == nil || driver.DeletionTimestamp != nil) {
			driver = &pods[i]
		}
	}
	return driver
}

// Status implements engine.Launcher.
func (l *Launcher) Status(ctx context.Context, id string) (engine.Status, error) {
	pods, err := l.podsOf(ctx, id, ","+roleLabel+"="+driverRole)
	if err != nil {
		return engine.Status{}, err
	}
	if driver := driverAmong(pods); driver != nil {
		return l.explain(ctx, driver).Status, nil
	}
	return engine.Status{Phase: engine.Ended, Detail: "its pod was deleted"}, nil
}

// LocateLog implements engine.LogLocator.
func (l *Launcher) LocateLog(ctx context.Context, id string) string {
	pods, err := l.podsOf(ctx, id, "")
	switch {
	case err != nil:
		return fmt.Sprintf("The whole output is with the pods labelled %s, which were not found: %v.", l.ofEngine(id), err)
	case len(pods) == 0:
		return fmt.Sprintf("The whole output went with the pods labelled %s=%s, unless the cluster collects logs.", engineLabel, id)
	}
	return fmt.Sprintf("For the whole output, and the executors', run `kubectl logs --namespace %s --selector %s=%s --container %s --prefix --tail=-1`.",
		pods[0].Namespace, engineLabel, id, sparkContainer)
}

// Kill implements engine.Launcher. Kubernetes then removes the objects that the driver's pod owned.
func (l *Launcher) Kill(ctx context.Context, id string) error {
	defer l.homes.Delete(id)
	pods, err := l.podsOf(ctx, id, "")
	if err != nil || len(pods) == 0 {
		return err
	}
	namespace := pods[0].Namespace
	if err := l.api.deletePods(ctx, namespace, l.ofEngine(id)); err != nil {
		return fmt.Errorf("delete its pods in namespace %s: %w", namespace, err)
	}
	// They count against the namespace's quota until they are gone, and a new attempt may follow.
	patience, cancel := context.WithTimeout(ctx, killPatience)
	defer cancel()
	for len(pods) > 0 && wait.For(patience, killInterval) {
		pods, _ = l.api.pods(patience, namespace, l.ofEngine(id))
	}
	return nil
}

// List implements engine.Launcher.
func (l *Launcher) List(ctx context.Context) ([]string, error) {
	pods, err := l.search(ctx, l.ofDeployment()+","+roleLabel+"="+driverRole)
	var ids []string
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil {
			ids = append(ids, pod.Labels[engineLabel])
		}
	}
	// Engines that another node killed are forgotten here.
	l.homes.Range(func(key, _ any) bool {
		if id, _ := key.(string); err == nil && !slices.Contains(ids, id) {
			l.homes.Delete(key)
		}
		return true
	})
	return ids, err
}
