# tidegate in guard mode. Rendered from chart/ by manifests/render: edit the chart, not this file.
---
apiVersion: v1
kind: Namespace
metadata:
  name: "tidegate"
  labels:
    app.kubernetes.io/name: tidegate
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
  namespace: "tidegate"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
  namespace: "tidegate"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
rules:
# The webhook judges an edit against these.
- {apiGroups: [pingcap.com], resources: [tidbclusters, backups, restores, backupschedules], verbs: [list, watch]}
- {apiGroups: [pingcap.com], resources: [tidbmonitors, tidbinitializers, tidbdashboards, tidbngmonitorings], verbs: [list, watch]}
- {apiGroups: [apps], resources: [statefulsets], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods, persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
# Keeping its own caBundle and secret path right.
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  resourceNames: [tidegate]
  verbs: [get, list, watch, patch]
---
# Reading a Restore's storage credentials and a cluster's client certificate, and making root's password,
# the Secrets that keep credentials out of a Job's arguments, and those of the add-ons.
# Its binding may be removed, or given namespace by namespace.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegate-secrets
  labels:
    app.kubernetes.io/name: tidegate
rules:
- {apiGroups: [""], resources: [secrets], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidegate}
subjects:
- kind: ServiceAccount
  name: tidegate
  namespace: "tidegate"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tidegate-secrets
  labels:
    app.kubernetes.io/name: tidegate
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tidegate-secrets}
subjects:
- kind: ServiceAccount
  name: tidegate
  namespace: "tidegate"
---
# In its own namespace. RBAC cannot limit `create` to a name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
  namespace: "tidegate"
rules:
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [tidegate-certificate], verbs: [get, list, watch, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
  namespace: "tidegate"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tidegate}
subjects:
- kind: ServiceAccount
  name: tidegate
  namespace: "tidegate"
---
apiVersion: v1
kind: Service
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
  namespace: "tidegate"
spec:
  selector:
    app.kubernetes.io/name: tidegate
  ports:
  - {name: webhook, port: 443, targetPort: 9443}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
  namespace: "tidegate"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tidegate
    spec:
      serviceAccountName: tidegate
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: tidegate
      containers:
      - name: tidegate
        image: "tidegate:0.3.0"
        imagePullPolicy: IfNotPresent
        args:
        - serve
        - --mode=webhook
        - --metrics-listen=:8080
        - --listen=:9443
        - "--stock-account=^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$"
        - "--audit-period=10m"
        - --log-level=info
        - --log-format=text
        env:
        - name: POD_NAME
          valueFrom: {fieldRef: {fieldPath: metadata.name}}
        - name: POD_NAMESPACE
          valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
        - name: POD_IP
          valueFrom: {fieldRef: {fieldPath: status.podIP}}
        - {name: GLIBC_TUNABLES, value: glibc.malloc.tcache_count=1}
        ports:
        - {name: webhook, containerPort: 9443}
        - {name: metrics, containerPort: 8080}
        readinessProbe:
          httpGet: {path: /readyz, port: 8080}
          periodSeconds: 2
          timeoutSeconds: 2
        livenessProbe:
          httpGet: {path: /healthz, port: 8080}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        terminationMessagePolicy: FallbackToLogsOnError
        resources:
          limits:
            memory: 256Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
- name: defaults.tidegate.io
  failurePolicy: Ignore
  sideEffects: None
  reinvocationPolicy: IfNeeded
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443, path: /mutate}
  rules:
  - apiGroups: [pingcap.com]
    apiVersions: [v1alpha1]
    resources: [tidbclusters, tidbmonitors, tidbinitializers, tidbdashboards, tidbngmonitorings]
    operations: [CREATE, UPDATE]
# TiDB Operator raises the partition above upgraded Pods when it scales during a rollout. This keeps the old one.
- name: partition.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  reinvocationPolicy: IfNeeded
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443}
  rules:
  - apiGroups: [apps]
    apiVersions: [v1]
    resources: [statefulsets]
    operations: [UPDATE]
  objectSelector:
    matchLabels:
      app.kubernetes.io/name: tidb-cluster
      app.kubernetes.io/managed-by: tidb-operator
  matchConditions:
  - name: raised-by-tidb-operator
    expression: >-
      request.userInfo.username.matches("^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$") &&
      object.spec.?updateStrategy.?rollingUpdate.?partition.orValue(0) >
      oldObject.spec.?updateStrategy.?rollingUpdate.?partition.orValue(0)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: tidegate
  labels:
    app.kubernetes.io/name: tidegate
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
# The only hook that fails closed. With tidegate down, people's spec edits wait and nothing else does.
- name: spec.tidegate.io
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443}
  rules:
  - apiGroups: [pingcap.com]
    apiVersions: [v1alpha1]
    resources: [tidbclusters, backups, restores, backupschedules, tidbmonitors, tidbinitializers, tidbdashboards, tidbngmonitorings]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: spec-edit
    expression: >-
      request.userInfo.username != "system:serviceaccount:tidegate:tidegate" &&
      !request.userInfo.username.matches("^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$") &&
      object.?metadata.?annotations[?"tidegate.io/emergency"].orValue("") != "true" &&
      (request.operation == "CREATE" ||
      (object.?spec != oldObject.?spec && !(request.resource.resource in ["backups", "restores"] &&
      request.userInfo.username.startsWith("system:serviceaccount:" + request.namespace + ":") &&
      has(object.status) && object.?status != oldObject.?status)))
# Its twin judges exactly what it skips, so a spec edit cannot hide behind a status write.
- name: other-writes.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443}
  rules:
  - apiGroups: [pingcap.com]
    apiVersions: [v1alpha1]
    resources: [tidbclusters, backups, restores, backupschedules, tidbmonitors, tidbinitializers, tidbdashboards, tidbngmonitorings]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: not-a-spec-edit
    expression: >-
      !(request.userInfo.username != "system:serviceaccount:tidegate:tidegate" &&
      !request.userInfo.username.matches("^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$") &&
      object.?metadata.?annotations[?"tidegate.io/emergency"].orValue("") != "true" &&
      (request.operation == "CREATE" ||
      (object.?spec != oldObject.?spec && !(request.resource.resource in ["backups", "restores"] &&
      request.userInfo.username.startsWith("system:serviceaccount:" + request.namespace + ":") &&
      has(object.status) && object.?status != oldObject.?status))))
- name: statefulsets.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443}
  rules:
  - apiGroups: [apps]
    apiVersions: [v1]
    resources: [statefulsets]
    operations: [UPDATE]
  objectSelector:
    matchLabels:
      app.kubernetes.io/name: tidb-cluster
      app.kubernetes.io/managed-by: tidb-operator
- name: deletions.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443}
  rules:
  - apiGroups: [pingcap.com]
    apiVersions: [v1alpha1]
    resources: [tidbclusters, backups, restores, backupschedules, tidbmonitors, tidbinitializers, tidbdashboards, tidbngmonitorings]
    operations: [DELETE]
  matchConditions:
  - name: not-a-controller
    expression: >-
      request.userInfo.username != "system:serviceaccount:tidegate:tidegate" &&
      !request.userInfo.username.matches("^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$") &&
      !request.userInfo.username.matches("^system:(node:|kube-controller-manager$|serviceaccount:kube-system:((statefulset|namespace)-controller|(generic|pod)-garbage-collector)$)")
- name: member-deletions.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods, persistentvolumeclaims]
    operations: [DELETE]
  - apiGroups: [apps]
    apiVersions: [v1]
    resources: [statefulsets]
    operations: [DELETE]
  objectSelector:
    matchLabels:
      app.kubernetes.io/name: tidb-cluster
      app.kubernetes.io/managed-by: tidb-operator
  matchConditions:
  - name: not-a-controller
    expression: >-
      request.userInfo.username != "system:serviceaccount:tidegate:tidegate" &&
      !request.userInfo.username.matches("^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$") &&
      !request.userInfo.username.matches("^system:(node:|kube-controller-manager$|serviceaccount:kube-system:((statefulset|namespace)-controller|(generic|pod)-garbage-collector)$)")
# A Scale has no labels, so only its name can spare other people's StatefulSets the call.
- name: scale.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443}
  rules:
  - apiGroups: [apps]
    apiVersions: [v1]
    resources: [statefulsets/scale]
    operations: [UPDATE]
  matchConditions:
  - name: named-like-a-component
    expression: request.name.matches("-(pd|tikv|tidb|tiflash|ticdc|tiproxy)$")
# An Eviction has no labels either.
- name: evictions.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods/eviction]
    operations: [CREATE]
  matchConditions:
  - name: named-like-a-member
    expression: request.name.matches("-(pd|tikv|tidb|tiflash)-[0-9]+$")
---
# The rule deletion-protected once more, for when tidegate is down. The API server judges this by itself.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tidegate-protected
  labels:
    app.kubernetes.io/name: tidegate
spec:
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
    - {apiGroups: [pingcap.com], apiVersions: [v1alpha1], resources: [tidbclusters, backups, restores, backupschedules, tidbmonitors, tidbinitializers, tidbdashboards, tidbngmonitorings], operations: [DELETE]}
  matchConditions:
  - name: not-a-controller
    expression: >-
      request.userInfo.username != "system:serviceaccount:tidegate:tidegate" &&
      !request.userInfo.username.matches("^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$") &&
      !request.userInfo.username.matches("^system:(node:|kube-controller-manager$|serviceaccount:kube-system:((statefulset|namespace)-controller|(generic|pod)-garbage-collector)$)")
  variables:
  - name: protected
    expression: >-
      oldObject.metadata.?annotations[?"tidegate.io/deletion-protection"].orValue("false") != "false" &&
      !has(oldObject.metadata.deletionTimestamp) && !has(oldObject.metadata.deletionTimestamp)
  # CEL has no clock, so whether a lifting has run out is left to the webhook.
  - name: lifted
    expression: >-
      oldObject.metadata.?annotations[?"tidegate.io/allow"].orValue("").contains("deletion-protected")
  validations:
  - expression: '!variables.protected || variables.lifted'
    messageExpression: >-
      "this " + request.kind.kind + " is protected against deletion. " +
      "To delete it, first run: kubectl -n " + request.namespace + " annotate " + request.resource.resource + " " +
      oldObject.metadata.name + " tidegate.io/deletion-protection- [deletion-protected]"
---
# The rule deletion-protected once more, for when tidegate is down. The API server judges this by itself.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: tidegate-protected-children
  labels:
    app.kubernetes.io/name: tidegate
spec:
  failurePolicy: Ignore
  paramKind: {apiVersion: pingcap.com/v1alpha1, kind: TidbCluster}
  matchConstraints:
    objectSelector:
      matchLabels:
        app.kubernetes.io/name: tidb-cluster
        app.kubernetes.io/managed-by: tidb-operator
    resourceRules:
    - {apiGroups: [""], apiVersions: [v1], resources: [persistentvolumeclaims], operations: [DELETE]}
    - {apiGroups: [apps], apiVersions: [v1], resources: [statefulsets], operations: [DELETE]}
  matchConditions:
  - name: not-a-controller
    expression: >-
      request.userInfo.username != "system:serviceaccount:tidegate:tidegate" &&
      !request.userInfo.username.matches("^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$") &&
      !request.userInfo.username.matches("^system:(node:|kube-controller-manager$|serviceaccount:kube-system:((statefulset|namespace)-controller|(generic|pod)-garbage-collector)$)")
  variables:
  - name: protected
    expression: >-
      params.metadata.?annotations[?"tidegate.io/deletion-protection"].orValue("false") != "false" &&
      !has(params.metadata.deletionTimestamp) && !has(oldObject.metadata.deletionTimestamp)
  # CEL has no clock, so whether a lifting has run out is left to the webhook.
  - name: lifted
    expression: >-
      params.metadata.?annotations[?"tidegate.io/allow"].orValue("").contains("deletion-protected") ||
      oldObject.metadata.?annotations[?"tidegate.io/allow"].orValue("").contains("deletion-protected")
  - name: concerned
    expression: >-
      oldObject.metadata.labels[?"app.kubernetes.io/instance"].orValue("") ==
      params.metadata.?labels[?"app.kubernetes.io/instance"].orValue(params.metadata.name) &&
      (request.resource.resource == "statefulsets"
      ? oldObject.metadata.name == params.metadata.name + "-" + oldObject.metadata.labels[?"app.kubernetes.io/component"].orValue("")
      : oldObject.metadata.name.matches("-" + params.metadata.name + "-(pd|tikv|tiflash)-[0-9]+$") &&
      oldObject.?status.?phase.orValue("") == "Bound" &&
      !oldObject.metadata.?annotations[?"tidb.pingcap.com/pvc-defer-deleting"].hasValue())
  validations:
  - expression: '!variables.protected || variables.lifted || !variables.concerned'
    messageExpression: >-
      "this " + request.kind.kind + " belongs to TidbCluster " + params.metadata.name + ", which is protected against deletion. " +
      "To delete it, first run: kubectl -n " + request.namespace + " annotate " + "tidbclusters" + " " +
      params.metadata.name + " tidegate.io/deletion-protection- [deletion-protected]"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tidegate-protected
  labels:
    app.kubernetes.io/name: tidegate
spec:
  policyName: tidegate-protected
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: tidegate-protected-children
  labels:
    app.kubernetes.io/name: tidegate
spec:
  policyName: tidegate-protected-children
  validationActions: [Deny]
  paramRef: {selector: {}, parameterNotFoundAction: Allow}
