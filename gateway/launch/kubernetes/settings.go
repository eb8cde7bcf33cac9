package kubernetes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	strict "sigs.k8s.io/json"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/internal/units"
)

// Settings is a Kubernetes cluster's part of the server's file.
type Settings struct {
	// Kubeconfig is a file whose current context is used. Without one the gateway must run in a
	// pod, and uses that pod's service account.
	Kubeconfig string `yaml:"kubeconfig"`
	// Namespaces are where engines may run. A queue is one of them.
	Namespaces []string `yaml:"namespaces"`

	Image string `yaml:"image"`
	// ServiceAccount is that of an engine's pods, in which {user} stands for whom it runs as.
	ServiceAccount string            `yaml:"service_account"`
	NodeSelector   map[string]string `yaml:"node_selector"`
	// PodTemplate is a pod's metadata and spec. It serves executors too, unless they have their own.
	PodTemplate         map[string]any `yaml:"pod_template"`
	ExecutorPodTemplate map[string]any `yaml:"executor_pod_template"`

	// ExecutorTimeout is how long statements wait while their engine has no executor at all.
	ExecutorTimeout units.Duration `yaml:"executor_timeout"`
}

const (
	defaultExecutorTimeout = 10 * time.Minute
	// gatewayUser is whom an engine runs as if it serves nobody.
	gatewayUser = "kitsune"
)

// complete checks the settings and fills in the defaults.
func (s Settings) complete() (Settings, error) {
	s.ExecutorTimeout = cmp.Or(s.ExecutorTimeout, units.Duration(defaultExecutorTimeout))
	switch {
	case s.Image == "":
		return s, errors.New("set image to one that holds Spark and Java, such as one built from deploy/engine.Containerfile")
	case len(s.Namespaces) == 0:
		return s, errors.New("list the namespaces in which engines may run in namespaces")
	case time.Duration(s.ExecutorTimeout) < time.Second:
		return s, errors.New("executor_timeout must be at least 1s")
	}
	for _, name := range s.Namespaces {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return s, fmt.Errorf("namespaces: %q is not a namespace: use up to 63 lower-case letters, digits and '-'", name)
		}
	}
	if _, err := s.account(gatewayUser); err != nil {
		return s, fmt.Errorf("service_account: %q is not a name: use lower-case letters, digits, '-', '.' and %s", s.ServiceAccount, api.PlaceholderUser)
	}
	if s.ExecutorPodTemplate == nil {
		s.ExecutorPodTemplate = s.PodTemplate
	}
	return s, nil
}

// account refuses a user whose name does not fit, since any way to make it fit could give two
// users one account.
func (s Settings) account(user string) (string, error) {
	name := strings.ReplaceAll(s.ServiceAccount, api.PlaceholderUser, user)
	if name != "" && len(validation.IsDNS1123Subdomain(name)) > 0 {
		return "", fmt.Errorf("no engine can run as %q, since %q cannot name a service account; a share policy's run_as can give another user", user, name)
	}
	return name, nil
}

// parseTemplate refuses unknown fields, as the API server would drop them, and whatever would
// let SQL out of its engine.
func parseTemplate(fields map[string]any) (core.PodTemplateSpec, error) {
	var manifest struct {
		meta.TypeMeta // so that a pod's manifest, as Spark takes one, can be pasted
		core.PodTemplateSpec
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return core.PodTemplateSpec{}, err
	}
	unknown, err := strict.UnmarshalStrict(text, &manifest)
	t := manifest.PodTemplateSpec
	if err = errors.Join(append(unknown, err)...); err != nil {
		return t, fmt.Errorf("it must be a pod's metadata and spec: %w", err)
	}
	spec := t.Spec
	switch {
	case spec.AutomountServiceAccountToken != nil && *spec.AutomountServiceAccountToken, slices.ContainsFunc(spec.Volumes, holdsAPIToken):
		return t, errors.New("SQL could read a token for the Kubernetes API, and engines need none: leave out automountServiceAccountToken, and give a projected token an audience")
	case spec.HostNetwork || spec.HostPID || spec.HostIPC:
		return t, errors.New("hostNetwork, hostPID and hostIPC would let engines on a node reach each other: leave them out")
	case spec.ServiceAccountName != "" || spec.DeprecatedServiceAccount != "":
		return t, errors.New("name the service account in the cluster's service_account")
	case t.Name != "" || t.Namespace != "" || spec.RestartPolicy != "" && spec.RestartPolicy != core.RestartPolicyNever:
		return t, errors.New("the gateway sets a pod's name, namespace and restartPolicy: leave them out")
	}
	for _, c := range spec.Containers {
		switch {
		case c.Name != sparkContainer && c.Image == "":
			return t, fmt.Errorf("container %q has no image; the one that runs Spark is named %q", c.Name, sparkContainer)
		case c.Name == sparkContainer && (c.Image != "" || c.Command != nil || c.Args != nil):
			return t, fmt.Errorf("container %q takes its image from the cluster's image, and its command from the gateway: leave them out", c.Name)
		case c.Name == sparkContainer && (!c.Resources.Requests.Memory().IsZero() || !c.Resources.Limits.Memory().IsZero()):
			return t, fmt.Errorf("container %q takes its memory from the pool's driver_memory and executor_memory: leave it out", c.Name)
		}
	}
	return t, nil
}

// holdsAPIToken is true of a projected token without an audience, which is one for the API server.
func holdsAPIToken(v core.Volume) bool {
	return v.Projected != nil && slices.ContainsFunc(v.Projected.Sources, func(s core.VolumeProjection) bool {
		return s.ServiceAccountToken != nil && s.ServiceAccountToken.Audience == ""
	})
}
