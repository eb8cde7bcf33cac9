package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark"
)

// limitAnnotation, on the executors' template, is the most that the engine may have.
const limitAnnotation = "kitsune/max-executors"

// SetExecutors implements engine.ExecutorSource. The driver chooses how many there are, up to its
// limit, and nothing else about them: they come from the template that was stored at its launch.
func (l *Launcher) SetExecutors(ctx context.Context, id string, wanted []int) (supply spark.Supply, err error) {
	pods, err := l.podsOf(ctx, id, "")
	if err != nil {
		return supply, err
	}
	driver := driverAmong(pods)
	if driver == nil || driver.DeletionTimestamp != nil {
		return supply, nil // the engine is ending
	}
	missing := map[int]bool{}
	for _, n := range wanted {
		missing[n] = true
	}
	var unwanted []string
	kept := 0
	for i := range pods {
		pod := &pods[i]
		n, err := strconv.Atoi(pod.Labels[executorLabel])
		if err != nil || !meta.IsControlledBy(pod, driver) {
			continue
		}
		if !missing[n] {
			if pod.DeletionTimestamp == nil {
				unwanted = append(unwanted, strconv.Itoa(n))
				l.noteLoss(ctx, id, pod)
			}
			continue
		}
		delete(missing, n)
		kept++
		switch s := l.explain(ctx, pod); {
		case s.Phase == engine.Ended:
			supply.Ended, supply.Trouble = append(supply.Ended, n), s.Detail
		case s.stuck:
			supply.Trouble = cmp.Or(supply.Trouble, s.Detail)
		}
	}
	if unwanted != nil {
		selector := fmt.Sprintf("%s,%s in (%s)", l.ofEngine(id), executorLabel, strings.Join(unwanted, ","))
		if err := l.api.deletePods(ctx, driver.Namespace, selector); err != nil {
			return supply, err
		}
	}
	return supply, l.startExecutors(ctx, driver, slices.DeleteFunc(slices.Clone(wanted), func(n int) bool { return !missing[n] }), kept)
}

// noteLoss logs what only Kubernetes knows of an executor that its driver has lost.
func (l *Launcher) noteLoss(ctx context.Context, id string, pod *core.Pod) {
	if pod.Status.Phase == core.PodFailed {
		if s := l.explain(ctx, pod); s.byCluster {
			l.Log.Warn("an executor was lost", "engine", id, "reason", s.Detail)
		}
	}
}

func (l *Launcher) startExecutors(ctx context.Context, driver *core.Pod, ids []int, existing int) error {
	// The driver can be up a moment before its node has reported the pod's address.
	if len(ids) == 0 || driver.Status.PodIP == "" {
		return nil
	}
	var template core.PodTemplate
	if err := l.api.get(ctx, driver.Namespace, "podtemplates", driver.Name, &template); err != nil {
		return fmt.Errorf("read the executors' template: %w", err)
	}
	limit, _ := strconv.Atoi(template.Annotations[limitAnnotation])
	for _, n := range ids[:max(0, min(len(ids), limit-existing))] {
		if err := l.api.create(ctx, driver.Namespace, "pods", executorPod(template.Template, driver, n)); err != nil && !apierrors.IsAlreadyExists(err) {
			return whyRefused(err, driver.Namespace, "an executor's pod")
		}
	}
	return nil
}

func executorPod(template core.PodTemplateSpec, driver *core.Pod, n int) *core.Pod {
	t, id := template.DeepCopy(), strconv.Itoa(n)
	pod := &core.Pod{ObjectMeta: t.ObjectMeta, Spec: t.Spec}
	pod.Name, pod.OwnerReferences = driver.Name+"-exec-"+id, ownedBy(driver)
	pod.Labels = merged(pod.Labels, map[string]string{executorLabel: id})
	pod.Spec.RestartPolicy = core.RestartPolicyNever
	spark := sparkOf(&pod.Spec)
	spark.Args = append(spark.Args, "--executor-id", id, "--driver-url", "spark://CoarseGrainedScheduler@"+net.JoinHostPort(driver.Status.PodIP, driverPort))
	return pod
}
