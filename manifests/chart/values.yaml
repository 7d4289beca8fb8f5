# operator: the webhook and the reconciler in one container, in place of TiDB Operator.
# sidecar:  the same in two containers.
# guard:    the webhook alone, beside TiDB Operator.
mode: operator

# Adds the Namespace itself. For `helm install`, use --create-namespace instead.
createNamespace: false

image:
  repository: tidegate
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

replicas: 2

# Reconcile only the TidbClusters whose labels match, such as "operator=tidegate". Empty is all of them, but then
# nothing is reconciled while TiDB Operator runs.
selector: ""

# Further flags for every container: see `tidegate serve --help`.
extraArgs: []

policy:
  # Warn instead of refusing, as for a first week. A rule named below keeps the level given there.
  warnOnly: false
  # By rule id: deny, warn or "off". `tidegate rules` lists the ids.
  rules: {}
  # Stored objects are audited when they change, and otherwise this often. 0s audits none.
  auditPeriod: 10m

webhook:
  port: 9443
  timeoutSeconds: 5
  # TiDB Operator's user name, as a pattern. Its writes never wait for tidegate.
  stockAccount: "^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$"
  # For both webhook configurations, such as cert-manager.io/inject-ca-from.
  annotations: {}

# /healthz, /readyz and /metrics. The sidecar takes the next port.
metrics:
  port: 8080

# tidegate makes and rotates its own certificate, unless this names a Secret with tls.crt and tls.key.
tls:
  existingSecret: ""
  caBundle: "" # PEM of that Secret's CA, unless something else injects it

# Where tidegate may get a Secret by name, for a Restore's object storage and for tlsCluster,
# and create one, for initializer.createPassword.
secretAccess:
  allNamespaces: true
  namespaces: [] # if any are named, only these

# Of each container.
resources:
  requests:
    cpu: 50m
    memory: 64Mi
  limits:
    memory: 256Mi

nodeSelector: {}
tolerations: []
priorityClassName: ""
