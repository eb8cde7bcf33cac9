apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
address: 10.96.0.1
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
protectKernelDefaults: true
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
# The host's disk may well be full enough to evict pods and delete images, which nothing could pull again.
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
authentication:
  anonymous: {enabled: true}
  webhook: {enabled: false}
authorization: {mode: AlwaysAllow}
