package kubernetes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/engine"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
)

const (
	// slowStart is the age at which a pod that has not started is worth asking about.
	slowStart  = 10 * time.Second
	maxMessage = 600
)

// state is what a pod's status means.
type state struct {
	engine.Status
	stuck     bool // it waits for something that may never come
	byCluster bool // Kubernetes ended it
	exited    bool // Spark ended by itself, so its log has the cause
}

// explain reads a pod's status, and its log or events where the status does not say enough.
func (l *Launcher) explain(ctx context.Context, pod *core.Pod) state {
	s := stateOf(pod)
	switch {
	case s.exited:
		s.Detail += because(submit.Cause(l.api.logTail(ctx, pod)))
	case s.Phase == engine.Waiting && !s.stuck && time.Since(pod.CreationTimestamp.Time) > slowStart:
		if warning := lastWarning(pod, l.api.warningsOf(ctx, pod)); warning != "" {
			s.Detail, s.stuck = s.Detail+because(warning), true
		}
	}
	s.Detail = "pod " + pod.Namespace + "/" + pod.Name + " " + s.Detail
	return s
}

func because(reason string) string {
	if reason = strings.Join(strings.Fields(reason), " "); reason == "" {
		return ""
	}
	return ": " + reason
}

func said(message string) string { return because(fmt.Sprintf("%.*s", maxMessage, message)) }

func ended(detail string) state {
	return state{Status: engine.Status{Phase: engine.Ended, Detail: detail}}
}

func stateOf(pod *core.Pod) state {
	disruption := condition(pod, core.DisruptionTarget, core.ConditionTrue)
	switch {
	case pod.DeletionTimestamp != nil:
		return ended("was deleted" + said(disruption.Message))
	case pod.Status.Phase == core.PodFailed && cmp.Or(pod.Status.Reason, disruption.Reason) != "":
		s := ended("was stopped by its node, as " + cmp.Or(pod.Status.Reason, disruption.Reason) + said(cmp.Or(pod.Status.Message, disruption.Message)))
		s.byCluster = true
		return s
	}
	// What becomes of a sidecar must not end an engine that runs.
	if slices.ContainsFunc(pod.Status.ContainerStatuses, func(c core.ContainerStatus) bool { return c.Name == sparkContainer && c.State.Running != nil }) {
		return state{Status: engine.Status{Phase: engine.Running, Detail: "is running on node " + pod.Spec.NodeName}}
	}
	for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if w := c.State.Waiting; w != nil {
			if s, ok := cannotStart(c.Image, w); ok {
				return s
			}
		} else if t := c.State.Terminated; t != nil && (c.Name == sparkContainer || t.ExitCode != 0 && pod.Status.Phase == core.PodFailed) {
			return exited(c.Name, t)
		}
	}
	switch unscheduled := condition(pod, core.PodScheduled, core.ConditionFalse); {
	case pod.Status.Phase == core.PodFailed || pod.Status.Phase == core.PodSucceeded:
		return ended("ended as " + string(pod.Status.Phase))
	case unscheduled.Reason != "":
		// This does not end it: a node may be added, or come free.
		return state{Status: engine.Status{Detail: "cannot be scheduled" + said(unscheduled.Message)}, stuck: true}
	case pod.Spec.NodeName == "":
		return state{Status: engine.Status{Detail: "is waiting for the scheduler"}}
	}
	return state{Status: engine.Status{Detail: "is starting on node " + pod.Spec.NodeName}}
}

func condition(pod *core.Pod, kind core.PodConditionType, status core.ConditionStatus) core.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == kind && c.Status == status {
			return c
		}
	}
	return core.PodCondition{}
}

// cannotStart ends a pod that the kubelet would go on trying for ever.
func cannotStart(image string, w *core.ContainerStateWaiting) (state, bool) {
	switch w.Reason {
	case "ErrImagePull", "ImagePullBackOff", "RegistryUnavailable", "InvalidImageName", "ErrImageNeverPull":
		s := ended(fmt.Sprintf("cannot pull image %s; an administrator can check the cluster's image and imagePullSecrets%s", image, said(w.Message)))
		s.Final = w.Reason == "InvalidImageName" || w.Reason == "ErrImageNeverPull"
		return s, true
	case "CreateContainerConfigError":
		return ended("cannot start; an administrator can check the cluster's pod_template" + said(w.Message)), true
	}
	return state{}, false
}

func exited(container string, t *core.ContainerStateTerminated) state {
	s := ended(fmt.Sprintf("exited with code %d", t.ExitCode))
	switch {
	case t.Reason == "OOMKilled":
		s.Detail, s.byCluster = "was killed for using more than its memory limit; raise the pool's spark.driver.memoryOverhead or spark.executor.memoryOverhead", true
	case container == startContainer && t.ExitCode == missingJarExit:
		s.Detail, s.Final = "has no jar "+t.Message+": on Kubernetes a pool's jars must be in the cluster's image, at the same path as on the gateway", true
	case container != sparkContainer:
		s.Detail += " in container " + container + said(t.Message)
	default:
		s.Detail, s.exited = s.Detail+said(t.Message), true
	}
	return s
}

// lastWarning passes over the complaint about the engine's own Secret, which comes just after its pod.
func lastWarning(pod *core.Pod, events []core.Event) (message string) {
	var latest time.Time
	for _, e := range events {
		if !e.LastTimestamp.Time.Before(latest) && e.Reason != "FailedScheduling" && !strings.Contains(e.Message, `secret "`+pod.Name+`"`) {
			latest, message = e.LastTimestamp.Time, fmt.Sprintf("%.*s", maxMessage, e.Message)
		}
	}
	return message
}

// whyRefused explains the API server's answer to the creation of an object. It gives the same
// status for a quota as for a lack of rights, so only its text tells them apart.
func whyRefused(err error, namespace, what string) error {
	if err == nil {
		return nil
	}
	_, quota, exceeded := strings.Cut(err.Error(), "exceeded quota: ")
	switch {
	case apierrors.IsForbidden(err) && exceeded:
		return fmt.Errorf("the quota of namespace %s has no room for %s: exceeded quota: %s", namespace, what, quota)
	case apierrors.IsForbidden(err) && strings.Contains(err.Error(), "cannot create resource"):
		return engine.Final(fmt.Errorf("the gateway may not create %s in namespace %s; an administrator can add it to the chart's engines.namespaces (%w)", what, namespace, err))
	case apierrors.IsForbidden(err) || apierrors.IsInvalid(err) || apierrors.IsNotFound(err) || apierrors.IsBadRequest(err):
		return engine.Final(fmt.Errorf("namespace %s does not admit %s: %w", namespace, what, err))
	}
	return fmt.Errorf("create %s in namespace %s: %w", what, namespace, err)
}
