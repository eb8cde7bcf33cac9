image: localhost/kitsune-gateway:test
tlsSecret: tls
secret: logins
adminTokenSecret: admin
persistence: {size: 1Gi, storageClass: ""}
resources:
  requests: {cpu: 10m}
engines:
  image: &image localhost/kitsune-engine:test
  namespaces: [team-a, team-b, full]
  nodeSelector: {kubernetes.io/hostname: node}
  podTemplate: &template
    metadata:
      labels: {from-template: "yes"}
    spec:
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
      containers:
        - name: spark
          volumeMounts: [{name: data, mountPath: /data}]
          # One small node runs them all.
          resources: {requests: {cpu: 10m}}
          env: [{name: JAVA_TOOL_OPTIONS, value: "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"}]
config:
  authentication: {password_file: /etc/kitsune/secret/passwords}
  clusters:
    kubernetes: {executor_timeout: 90s, readable_paths: [/usr/lib/jvm, /etc/kitsune/secret]}
    impatient: {type: kubernetes, image: *image, namespaces: [team-b], pod_template: *template, executor_timeout: 8s, service_account: "engine-{user}"}
    no-image: {type: kubernetes, image: "REGISTRY/spark:missing", namespaces: [team-a], pod_template: *template}
    no-node: {type: kubernetes, image: *image, namespaces: [team-a], node_selector: {disk: none}}
    no-rights: {type: kubernetes, image: *image, namespaces: [default]}
    no-volume:
      type: kubernetes
      image: *image
      namespaces: [team-a]
      pod_template:
        spec:
          volumes: [{name: hadoop, configMap: {name: hadoop}}]
          containers: [{name: spark, volumeMounts: [{name: hadoop, mountPath: /etc/hadoop}], resources: {requests: {cpu: 10m}}}]
