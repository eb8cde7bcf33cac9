// Package kubernetes is the acceptance suite for engines on Kubernetes. It installs the Helm chart
// on a real one-node cluster, so the gateway runs in a pod with the chart's rights and no others.
package kubernetes
