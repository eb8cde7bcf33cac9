apiVersion: v2
name: kitsune
description: A multi-tenant SQL gateway for Spark, with its engines in the same Kubernetes cluster
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0"
