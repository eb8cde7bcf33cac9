# docs/kubernetes.md says how to use this chart.

# Required. The gateway's image, built from deploy/gateway.Containerfile.
image: ""
imagePullSecrets: []

# Required. A kubernetes.io/tls Secret for the SQL listeners and the admin API.
tlsSecret: ""
# A Secret whose keys become files in /etc/kitsune/secret, for `config` to name.
secret: ""
# A Secret whose key "token" is the first admin token. Without one, each pod writes its own.
adminTokenSecret: ""

# The server's file, merged over what the chart writes. It must have `authentication`. It ends up
# in a ConfigMap, so it should name files rather than hold passwords.
config: {}

# The cluster that pools know as "kubernetes".
engines:
  # Required. The engines' image, built from deploy/engine.Containerfile.
  image: ""
  # Required. Namespaces that exist. The gateway gets rights in these alone; the first is the default queue.
  namespaces: []
  # An account that exists in each of them; {user} is whom the engine runs as. Without one the chart makes one.
  serviceAccount: ""
  nodeSelector: {}
  podTemplate: {}
  executorPodTemplate: {}
  runAsUsers: []
  # Lets only the gateway, and engines of the same namespace, connect to an engine.
  networkPolicy: true

# More than one needs config.store.zookeeper and config.keyring.
replicas: 1
# How long running statements may delay the end of a pod.
shutdownSeconds: 300

service:
  type: ClusterIP
  annotations: {}

# Each pod's data directory: the store, the keyring and the audit log.
persistence:
  size: 10Gi
  storageClass: null

resources:
  requests: {cpu: 250m, memory: 256Mi}
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
