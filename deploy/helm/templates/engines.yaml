{{- $name := include "kitsune.guest" . }}
{{- range .Values.engines.namespaces }}
---
# All that the gateway may do, anywhere in the cluster.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, list, deletecollection]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [podtemplates], verbs: [create, get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  - {kind: ServiceAccount, name: {{ $.Release.Name }}, namespace: {{ $.Release.Namespace }}}
{{- if not $.Values.engines.serviceAccount }}
---
# It has no rights.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}.engine
  namespace: {{ quote . }}
automountServiceAccountToken: false
{{- end }}
{{- if $.Values.engines.networkPolicy }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $name }}
  namespace: {{ quote . }}
spec:
  podSelector:
    matchExpressions: [{key: kitsune/engine, operator: Exists}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchExpressions: [{key: kitsune/engine, operator: Exists}]
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}}
          podSelector:
            matchLabels:
              {{- include "kitsune.selector" $ | nindent 14 }}
{{- end }}
{{- end }}
