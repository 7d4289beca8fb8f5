# The chart's values in the first release. They must keep working, with none of today's defaults beside them.
mode: operator
createNamespace: false
image:
  repository: tidegate
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []
replicas: 2
selector: ""
extraArgs: []
webhook:
  port: 9443
  timeoutSeconds: 5
  stockAccount: "^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$"
  annotations: {}
metrics:
  port: 8080
tls:
  existingSecret: ""
  caBundle: ""
secretAccess:
  allNamespaces: true
  namespaces: []
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 256Mi
nodeSelector: {}
tolerations: []
priorityClassName: ""
