{{/* The labels that select the gateway's pods. */}}
{{- define "kitsune.selector" -}}
app.kubernetes.io/name: kitsune
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* The name of objects in the engines' namespaces, which releases from several namespaces may share. */}}
{{- define "kitsune.guest" -}}
{{ .Release.Name }}.{{ .Release.Namespace }}
{{- end }}

{{/* The server's file. */}}
{{- define "kitsune.config" -}}
{{- $engines := .Values.engines }}
{{- if not $engines.namespaces }}
  {{- fail "list the namespaces in which engines may run in engines.namespaces" }}
{{- end }}
{{- if not .Values.config.authentication }}
  {{- fail "set config.authentication: without it the gateway listens only on loopback" }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (not (and (dig "store" "zookeeper" "" .Values.config) .Values.config.keyring)) }}
  {{- fail "several replicas need config.store.zookeeper and config.keyring, or each would be a gateway of its own" }}
{{- end }}
{{- if .Values.config.shutdown_timeout }}
  {{- fail "set shutdownSeconds instead of config.shutdown_timeout, so that Kubernetes waits as long" }}
{{- end }}
{{- $tls := dict "cert_file" "/etc/kitsune/tls/tls.crt" "key_file" "/etc/kitsune/tls/tls.key" }}
{{- $cluster := dict
  "type" "kubernetes"
  "image" (required "set engines.image to the engines' image" $engines.image)
  "namespaces" $engines.namespaces
  "service_account" ($engines.serviceAccount | default (printf "%s.engine" (include "kitsune.guest" .)))
  "node_selector" $engines.nodeSelector
  "pod_template" $engines.podTemplate
  "executor_pod_template" ($engines.executorPodTemplate | default $engines.podTemplate)
  "run_as_users" $engines.runAsUsers }}
{{- $config := dict
  "log_format" "json"
  "shutdown_timeout" (printf "%ds" (int .Values.shutdownSeconds))
  "listeners" (list (dict "address" ":10009" "tls" $tls) (dict "address" ":10010" "transport" "http" "tls" $tls))
  "admin" (dict "listen" ":10099" "tls" $tls)
  "registrar" (dict "listen" ":10011")
  "clusters" (dict "kubernetes" $cluster) }}
{{- toYaml (mustMergeOverwrite (mustDeepCopy $config) .Values.config) }}
{{- end }}

{{/* The port of a HOST:PORT. */}}
{{- define "kitsune.port" -}}
{{ splitList ":" . | last }}
{{- end }}
