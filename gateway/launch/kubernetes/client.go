package kubernetes

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
)

const requestTimeout = 20 * time.Second

// client speaks core/v1 alone. The generated clientset would load every API group at start.
type client struct {
	rest *rest.RESTClient
	http *http.Client
}

func restConfig(kubeconfig string) (*rest.Config, error) {
	if kubeconfig != "" {
		config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
		if err != nil {
			return nil, fmt.Errorf("kubeconfig: %w", err)
		}
		return config, nil
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return nil, fmt.Errorf("set kubeconfig, or run the gateway in a pod that has a service account's token: %w", err)
	}
	return config, nil
}

func newClient(kubeconfig string, log *slog.Logger) (client, error) {
	config, err := restConfig(kubeconfig)
	if err != nil {
		return client{}, err
	}
	scheme := runtime.NewScheme()
	if err := core.AddToScheme(scheme); err != nil {
		return client{}, err
	}
	config.APIPath, config.GroupVersion = "/api", &core.SchemeGroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.UserAgent, config.Timeout, config.WarningHandler = "kitsune", requestTimeout, warnings{log}
	config.QPS = -1 // the API server shares itself out; a limit here would let launches starve kills
	var c client
	if c.http, err = rest.HTTPClientFor(config); err == nil {
		c.rest, err = rest.RESTClientForConfigAndClient(config, c.http)
	}
	return c, err
}

type warnings struct{ log *slog.Logger }

func (w warnings) HandleWarningHeader(_ int, _, text string) {
	w.log.Warn("Kubernetes warns of a request", "warning", text)
}

// create stores an object, and replaces it with what was stored.
func (c client) create(ctx context.Context, namespace, resource string, object runtime.Object) error {
	return c.rest.Post().Namespace(namespace).Resource(resource).Body(object).Do(ctx).Into(object)
}

func (c client) get(ctx context.Context, namespace, resource, name string, into runtime.Object) error {
	return c.rest.Get().Namespace(namespace).Resource(resource).Name(name).Do(ctx).Into(into)
}

func (c client) pods(ctx context.Context, namespace, selector string) ([]core.Pod, error) {
	var list core.PodList
	err := c.rest.Get().Namespace(namespace).Resource("pods").Param("labelSelector", selector).Do(ctx).Into(&list)
	return list.Items, err
}

// deletePods gives them a second. With none the API server would forget pods that still run.
func (c client) deletePods(ctx context.Context, namespace, selector string) error {
	return c.rest.Delete().Namespace(namespace).Resource("pods").
		Param("labelSelector", selector).Param("gracePeriodSeconds", "1").Do(ctx).Error()
}

// logTail returns the end of what Spark wrote in a pod, or nothing if the node will not say.
func (c client) logTail(ctx context.Context, pod *core.Pod) string {
	text, err := c.rest.Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("log").
		Param("container", sparkContainer).Param("tailLines", "500").Param("limitBytes", "262144").Do(ctx).Raw()
	if err != nil {
		return ""
	}
	return string(text)
}

// warningsOf returns a pod's events that are warnings, or none if the API server will not say.
func (c client) warningsOf(ctx context.Context, pod *core.Pod) []core.Event {
	var list core.EventList
	_ = c.rest.Get().Namespace(pod.Namespace).Resource("events").
		Param("fieldSelector", "type=Warning,involvedObject.uid="+string(pod.UID)).Do(ctx).Into(&list)
	return list.Items
}
