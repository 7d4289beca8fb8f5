# The chart's values at commit 1fe4dd8. They must keep working, with none of today's defaults beside them.
mode: operator
createNamespace: false
image:
  repository: tidegate
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
replicas: 2
selector: ""
namespaces: []
log:
  level: info
  format: text
extraArgs: []
extraEnv: []
policy:
  warnOnly: false
  rules: {}
  auditPeriod: 10m
webhook:
  port: 9443
  timeoutSeconds: 5
  stockAccount: "^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$"
  annotations: {}
  clientCAConfigMap: ""
metrics:
  port: 8080
tls:
  existingSecret: ""
  caBundle: ""
certManager:
  enabled: false
  issuerRef: {}
serviceAccount:
  annotations: {}
secretAccess:
  allNamespaces: true
  namespaces: []
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 256Mi
hostNetwork: false
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1
spread:
  topologyKeys: [kubernetes.io/hostname]
  whenUnsatisfiable: ScheduleAnyway
networkPolicy:
  enabled: false
  webhookFrom: []
  metricsFrom: []
monitoring:
  podMonitor: false
  alerts: false
  dashboard: false
  labels: {}
podAnnotations: {}
podLabels: {}
affinity: {}
nodeSelector: {}
tolerations: []
priorityClassName: ""
