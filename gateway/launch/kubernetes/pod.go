package kubernetes

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	core "k8s.io/api/core/v1"
	meta "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/launch/submit"
	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/spark/agent"
)

const (
	sparkContainer = "spark"
	startContainer = "kitsune-start"
	// scratchVolume is /tmp, where Spark keeps shuffles and spills. A template may bring its own.
	scratchVolume = "scratch"

	confDir  = "/kitsune/conf"
	filesDir = "/kitsune/files"
	workDir  = "/kitsune/work"
	bootDir  = "/kitsune/boot"
	keyDir   = "/kitsune/key"

	sparkUID = 185 // as in Spark's own images

	missingJarExit = 66
)

// startScript checks that the image has the jars in its arguments. It then copies the engine's key
// and settings to where the agent can delete them, so that Spark's container need not mount them.
var startScript = fmt.Sprintf(`for jar; do [ -r "$jar" ] || { printf %%s "$jar" >%s; exit %d; }; done; exec cp %s/* %s/`,
	core.TerminationMessagePathDefault, missingJarExit, keyDir, bootDir)

// sparkProgram runs one from the bin directory of the image's Spark.
func sparkProgram(name string) []string {
	return []string{"/bin/sh", "-c", `exec "${SPARK_HOME:?the image must set it}/bin/$0" "$@"`, name}
}

// literal keeps Kubernetes from expanding $(NAME) in an argument or a variable.
func literal(text string) string { return strings.ReplaceAll(text, "$", "$$") }

func (l *Launcher) driverPod(p plan) (*core.Pod, error) {
	t, spark, err := l.pod(p, driverRole, l.driver)
	if err != nil {
		return nil, err
	}
	t.Spec.Volumes = append(t.Spec.Volumes,
		secretVolume("kitsune-key", p.name, item(bootstrapKey), item(propertiesKey)),
		core.Volume{Name: "kitsune-boot", VolumeSource: core.VolumeSource{EmptyDir: &core.EmptyDirVolumeSource{Medium: core.StorageMediumMemory}}})
	spark.VolumeMounts = append(spark.VolumeMounts, core.VolumeMount{Name: "kitsune-boot", MountPath: bootDir})
	spark.Command = sparkProgram("spark-submit")
	properties := bootDir + "/" + propertiesKey
	spark.Args = []string{"--properties-file", properties, "--class", agent.EngineMain, "spark-internal", bootDir + "/" + bootstrapKey, properties}

	start := core.Container{
		Name: startContainer, Image: spark.Image, ImagePullPolicy: spark.ImagePullPolicy, Resources: spark.Resources, SecurityContext: spark.SecurityContext,
		Command:      []string{"/bin/sh", "-c", startScript, startContainer},
		VolumeMounts: append(slices.Clone(spark.VolumeMounts), core.VolumeMount{Name: "kitsune-key", MountPath: keyDir}),
	}
	for _, jar := range p.jars {
		start.Args = append(start.Args, literal(jar))
	}
	t.Spec.InitContainers = append(t.Spec.InitContainers, start)
	t.Name = p.name
	return &core.Pod{ObjectMeta: t.ObjectMeta, Spec: t.Spec}, nil
}

// executorTemplate lacks only the arguments that executorPod adds.
func (l *Launcher) executorTemplate(p plan) (*core.PodTemplate, error) {
	t, spark, err := l.pod(p, executorRole, l.executor)
	if err != nil {
		return nil, err
	}
	limit, err := executorLimit(p.conf)
	if err != nil {
		return nil, err
	}
	size, _ := sizeOf(p.conf, executorRole)
	var env []core.EnvVar
	for i, name := range slices.Sorted(maps.Keys(p.executorEnvironment())) {
		env = append(env, core.EnvVar{Name: name, ValueFrom: &core.EnvVarSource{SecretKeyRef: &core.SecretKeySelector{
			LocalObjectReference: core.LocalObjectReference{Name: p.name}, Key: envPrefix + strconv.Itoa(i),
		}}})
	}
	// The template's variables and ours stand, whatever the pool's spark.executorEnv says.
	env = slices.DeleteFunc(env, func(v core.EnvVar) bool {
		return slices.ContainsFunc(spark.Env, func(set core.EnvVar) bool { return set.Name == v.Name })
	})
	spark.Env = slices.Concat(env, spark.Env, []core.EnvVar{{Name: "SPARK_EXECUTOR_MEMORY", Value: fmt.Sprintf("%dm", size.heap>>20)}})
	spark.Command = sparkProgram("spark-class")
	spark.Args = []string{
		"org.apache.spark.executor.CoarseGrainedExecutorBackend",
		"--app-id", p.conf["spark.app.id"], "--cores", strconv.Itoa(size.cores), "--hostname", "$(SPARK_LOCAL_IP)",
	}
	return &core.PodTemplate{
		ObjectMeta: meta.ObjectMeta{Name: p.name, Labels: l.labels(p), Annotations: map[string]string{limitAnnotation: strconv.Itoa(limit)}},
		Template:   t,
	}, nil
}

// pod adds to a copy of a template what drivers and executors share, and returns Spark's container
// within it.
func (l *Launcher) pod(p plan, role string, template core.PodTemplateSpec) (core.PodTemplateSpec, *core.Container, error) {
	t := *template.DeepCopy()
	size, err := sizeOf(p.conf, role)
	if err != nil {
		return t, nil, err
	}
	t.Labels = merged(t.Labels, l.labels(p), map[string]string{roleLabel: role})
	t.Annotations = merged(t.Annotations, map[string]string{"kitsune/name": p.Name})
	spec := &t.Spec
	spec.NodeSelector = merged(spec.NodeSelector, l.NodeSelector)
	spec.RestartPolicy, spec.ServiceAccountName, spec.AutomountServiceAccountToken = core.RestartPolicyNever, p.account, new(false)
	spec.EnableServiceLinks = cmp.Or(spec.EnableServiceLinks, new(false))

	spark := sparkOf(spec)
	spark.Image, spark.WorkingDir = l.Image, workDir
	size.claim(&spark.Resources)
	restrict(spec, spark)
	mount(p, spec, spark)
	spark.Env = append(spark.Env, environment(p)...)
	return t, spark, nil
}

// sparkOf returns Spark's container, which it adds if there is none.
func sparkOf(spec *core.PodSpec) *core.Container {
	i := slices.IndexFunc(spec.Containers, func(c core.Container) bool { return c.Name == sparkContainer })
	if i < 0 {
		i, spec.Containers = 0, slices.Insert(spec.Containers, 0, core.Container{Name: sparkContainer})
	}
	return &spec.Containers[i]
}

// restrict meets the "restricted" Pod Security Standard, wherever the template says nothing else.
func restrict(spec *core.PodSpec, spark *core.Container) {
	pod, container := cmp.Or(spec.SecurityContext, &core.PodSecurityContext{}), cmp.Or(spark.SecurityContext, &core.SecurityContext{})
	pod.RunAsNonRoot, pod.RunAsUser = cmp.Or(pod.RunAsNonRoot, new(true)), cmp.Or(pod.RunAsUser, new(int64(sparkUID)))
	pod.SeccompProfile = cmp.Or(pod.SeccompProfile, &core.SeccompProfile{Type: core.SeccompProfileTypeRuntimeDefault})
	container.AllowPrivilegeEscalation = cmp.Or(container.AllowPrivilegeEscalation, new(false))
	container.ReadOnlyRootFilesystem = cmp.Or(container.ReadOnlyRootFilesystem, new(true))
	container.Capabilities = cmp.Or(container.Capabilities, &core.Capabilities{Drop: []core.Capability{"ALL"}})
	spec.SecurityContext, spark.SecurityContext = pod, container
}

func mount(p plan, spec *core.PodSpec, spark *core.Container) {
	empty := core.VolumeSource{EmptyDir: &core.EmptyDirVolumeSource{}}
	if !slices.ContainsFunc(spec.Volumes, func(v core.Volume) bool { return v.Name == scratchVolume }) {
		spec.Volumes = append(spec.Volumes, core.Volume{Name: scratchVolume, VolumeSource: empty})
	}
	spec.Volumes = append(spec.Volumes, core.Volume{Name: "kitsune-work", VolumeSource: empty}, secretVolume("kitsune-conf", p.name, item(jarKey), item(logKey)))
	spark.VolumeMounts = append(spark.VolumeMounts,
		core.VolumeMount{Name: scratchVolume, MountPath: "/tmp"},
		core.VolumeMount{Name: "kitsune-work", MountPath: workDir},
		core.VolumeMount{Name: "kitsune-conf", MountPath: confDir})
	if len(p.Files) == 0 {
		return // a volume that lists no keys would hold them all
	}
	var files []core.KeyToPath
	for i, name := range slices.Sorted(maps.Keys(p.Files)) {
		files = append(files, core.KeyToPath{Key: filePrefix + strconv.Itoa(i), Path: name})
		spark.VolumeMounts = append(spark.VolumeMounts, core.VolumeMount{Name: "kitsune-files", MountPath: workDir + "/" + name, SubPath: name, ReadOnly: true})
	}
	spec.Volumes = append(spec.Volumes, secretVolume("kitsune-files", p.name, files...))
	spark.VolumeMounts = append(spark.VolumeMounts, core.VolumeMount{Name: "kitsune-files", MountPath: filesDir})
}

func item(key string) core.KeyToPath { return core.KeyToPath{Key: key, Path: key} }

func secretVolume(name, secret string, items ...core.KeyToPath) core.Volume {
	return core.Volume{Name: name, VolumeSource: core.VolumeSource{Secret: &core.SecretVolumeSource{SecretName: secret, Items: items}}}
}

func environment(p plan) []core.EnvVar {
	// Pods reach each other by address, so they need neither a Service nor DNS.
	address := &core.EnvVarSource{FieldRef: &core.ObjectFieldSelector{FieldPath: "status.podIP"}}
	env := []core.EnvVar{{Name: "SPARK_LOCAL_IP", ValueFrom: address}, {Name: "SPARK_LOCAL_HOSTNAME", ValueFrom: address}}
	extras := p.jars
	if len(p.Files) > 0 {
		extras = append([]string{filesDir}, extras...)
	}
	for _, pair := range append(submit.AfterSpark(extras), "SPARK_CONF_DIR="+confDir, "HOME="+workDir, "SPARK_USER="+p.user, "HADOOP_USER_NAME="+p.user) {
		name, value, _ := strings.Cut(pair, "=")
		env = append(env, core.EnvVar{Name: name, Value: literal(value)})
	}
	return env
}

var notInLabels = regexp.MustCompile(`[^A-Za-z0-9._-]`)

// labels are ours and, under a prefix, the pool's. Without one, whoever manages a pool could put
// its pods behind another's Service or inside another's network policy.
func (l *Launcher) labels(p plan) map[string]string {
	fit := func(text string) string {
		return strings.Trim(fmt.Sprintf("%.63s", notInLabels.ReplaceAllString(text, "_")), "._-")
	}
	labels := map[string]string{"app.kubernetes.io/managed-by": "kitsune", deploymentLabel: l.Deployment, engineLabel: p.ID}
	for _, key := range slices.Sorted(maps.Keys(p.Labels)) {
		if name := fit(key); name != "" {
			labels["label.kitsune/"+name] = fit(p.Labels[key])
		}
	}
	return labels
}

func merged(layers ...map[string]string) map[string]string {
	all := map[string]string{}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	return all
}
