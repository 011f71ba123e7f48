image:
  # `make image` builds this one. Load it on each node, or push it to your registry and name that.
  repository: localhost/ptally
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

port: 9747
hostNetwork: false

# The store is a directory on each node. Without it there are metrics, but no incident reports.
store:
  enabled: true
  hostPath: /var/lib/ptally
  retainSize: 1G
  retainTime: 7d

# Hides passwords and tokens in arguments before they are stored. The pattern is for further ones.
redact:
  enabled: true
  pattern: ""

# Further options of `ptally serve`, such as --states or --no-args.
extraArgs: []

# The limit on memory covers the kernel's maps, and a report that is run with kubectl exec.
resources:
  requests:
    cpu: 20m
    memory: 64Mi
  limits:
    cpu: "1"
    memory: 512Mi

# These are the least privileges that work. Kubernetes gives capabilities to no user but root.
securityContext:
  runAsUser: 0
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  seccompProfile:
    type: RuntimeDefault
  capabilities:
    drop: [ALL]
    add: [BPF, PERFMON]

updateStrategy: {}
tolerations:
  - operator: Exists
nodeSelector:
  kubernetes.io/os: linux
affinity: {}
priorityClassName: ""
podAnnotations: {}

# These two need the Prometheus Operator. Give them the labels that your Prometheus selects.
podMonitor:
  enabled: false
  interval: 15s
  labels: {}
rules:
  enabled: false
  labels: {}
