package api

import (
	"errors"
	"fmt"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/sparkconf"
)

// ClusterKubernetes is the type of a cluster whose engines are pods.
const ClusterKubernetes = "kubernetes"

// checkPodSetting refuses what would shape a pod, or would be passed over in one without a word.
func checkPodSetting(key, value string) error {
	switch lower := strings.ToLower(key); {
	case strings.HasPrefix(lower, "spark.kubernetes."):
		return errors.New("the gateway makes the pods, and only the server's file says how: see the cluster's image, service_account and pod_template; a queue mapping chooses the namespace")
	case lower == "spark.driver.port":
		return fmt.Errorf("on Kubernetes the gateway sets %s itself", key)
	case lower == "spark.kerberos.keytab" || lower == "spark.kerberos.principal":
		return errors.New("engines on Kubernetes cannot log in to a kerberized Hadoop; run this pool on YARN")
	}
	files, err := sparkconf.HostFiles(key, value, false)
	if err == nil && len(files) > 0 {
		err = fmt.Errorf("a pod cannot read %s from the gateway's host; give a URL, or local://%[1]s if it is in the cluster's image", files[0])
	}
	return err
}

// podRuntime reports a runtime that a cluster of pods would not use.
func (c checker) podRuntime(p EnginePool, cluster Cluster) {
	if cluster.Type == ClusterKubernetes && p.Runtime != WithDefaults(EnginePool{}).Runtime {
		c.at("runtime").errorf("on Kubernetes the cluster's image decides which Spark runs; for another, declare a second cluster")
	}
}
