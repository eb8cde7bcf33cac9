{{- $text := include "kitsune.config" . }}
{{- $config := fromYaml $text }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
data:
  kitsune.yaml: |
    {{- $text | nindent 4 }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ .Release.Name }}
  # In order, a pod that a bad value keeps from starting would also hold up the upgrade that corrects it.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "kitsune.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kitsune.selector" . | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (sha256sum $text)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      # A Service named kitsune would set KITSUNE_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdownSeconds 40 }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 185
        fsGroup: 185
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: gateway
          image: {{ required "set image to the gateway's image" .Values.image | quote }}
          args: [serve, --config, /etc/kitsune/config/kitsune.yaml, --data-dir, /var/lib/kitsune, --advertise, $(POD_IP)]
          env:
            - name: POD_IP
              valueFrom:
                fieldRef: {fieldPath: status.podIP}
          ports:
            - name: admin
              containerPort: {{ include "kitsune.port" $config.admin.listen }}
          startupProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: admin, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # Time for the Service to stop sending new clients before the listeners close.
            preStop:
              sleep: {seconds: 5}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/kitsune}
            - {name: tmp, mountPath: /tmp}
            - {name: config, mountPath: /etc/kitsune/config}
            - {name: tls, mountPath: /etc/kitsune/tls}
            {{- if .Values.secret }}
            - {name: secret, mountPath: /etc/kitsune/secret}
            {{- end }}
            {{- if .Values.adminTokenSecret }}
            - {name: admin-token, mountPath: /var/lib/kitsune/admin.token, subPath: token}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: config
          configMap: {name: {{ .Release.Name }}}
        - name: tls
          secret: {secretName: {{ required "set tlsSecret to a kubernetes.io/tls Secret" .Values.tlsSecret | quote }}, defaultMode: 0440}
        {{- with .Values.secret }}
        - name: secret
          secret: {secretName: {{ quote . }}, defaultMode: 0440}
        {{- end }}
        {{- with .Values.adminTokenSecret }}
        - name: admin-token
          secret: {secretName: {{ quote . }}, defaultMode: 0440, items: [{key: token, path: token}]}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- if kindIs "string" .Values.persistence.storageClass }}
        storageClassName: {{ quote .Values.persistence.storageClass }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.persistence.size }}}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector:
    {{- include "kitsune.selector" . | nindent 4 }}
  ports:
    {{- range $config.listeners }}
    - {name: sql-{{ include "kitsune.port" .address }}, port: {{ include "kitsune.port" .address }}}
    {{- end }}
---
# Apart from the SQL ports, so that a load balancer for those does not expose it.
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-admin
  namespace: {{ .Release.Namespace }}
spec:
  selector:
    {{- include "kitsune.selector" . | nindent 4 }}
  ports:
    - {name: admin, port: {{ include "kitsune.port" $config.admin.listen }}}
{{- if gt (int .Values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "kitsune.selector" . | nindent 6 }}
{{- end }}
