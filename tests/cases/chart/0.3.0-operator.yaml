# manifests/operator.yaml of commit 1fe4dd8, which today's manifests must apply over.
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
- {apiGroups: [pingcap.com], resources: [tidbclusters, backups, restores, backupschedules], verbs: [list, watch]}
- {apiGroups: [apps], resources: [statefulsets], verbs: [list, watch]}
- {apiGroups: [""], resources: [pods, persistentvolumeclaims, persistentvolumes], verbs: [list, watch]}
- {apiGroups: [storage.k8s.io], resources: [storageclasses], verbs: [list, watch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
  resourceNames: [tidegate]
  verbs: [get, list, watch, patch]
- {apiGroups: [pingcap.com], resources: [tidbclusters], verbs: [get, patch]}
- {apiGroups: [pingcap.com], resources: [tidbclusters/finalizers], verbs: [update]}
- {apiGroups: [apps], resources: [statefulsets], verbs: [get, create, update, patch, delete]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, patch, delete]}
- {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [pods], verbs: [get, patch, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, patch, delete]}
- {apiGroups: [""], resources: [persistentvolumes], verbs: [list, watch, patch]}
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
- {apiGroups: [""], resources: [events], verbs: [list]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [pingcap.com], resources: [backups, restores, backupschedules], verbs: [get, list, watch, patch]}
- {apiGroups: [pingcap.com], resources: [backups], verbs: [create, delete]}
- {apiGroups: [pingcap.com], resources: [backups/finalizers, restores/finalizers, backupschedules/finalizers], verbs: [update]}
- {apiGroups: [batch], resources: [jobs], verbs: [list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
- {apiGroups: [""], resources: [persistentvolumes, persistentvolumeclaims], verbs: [get, create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tidegate-secrets
  labels:
    app.kubernetes.io/name: tidegate
rules:
- {apiGroups: [""], resources: [secrets], verbs: [get, create]}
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
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [tidegate], verbs: [get, update]}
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
        runAsUser: 65532
        runAsGroup: 65532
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
        - --mode=all
        - "--own-image=tidegate:0.3.0"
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
    resources: [tidbclusters]
    operations: [CREATE, UPDATE]
- name: partition.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  reinvocationPolicy: IfNeeded
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443, path: /mutate}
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
  - name: raised-by-stock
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
webhooks:
- name: spec.tidegate.io
  failurePolicy: Fail
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443, path: /validate}
  rules:
  - apiGroups: [pingcap.com]
    apiVersions: [v1alpha1]
    resources: [tidbclusters, backups, restores, backupschedules]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: spec-edit
    expression: >-
      request.userInfo.username != "system:serviceaccount:tidegate:tidegate" &&
      !request.userInfo.username.matches("^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$") &&
      object.?metadata.?annotations[?"tidegate.io/emergency"].orValue("") != "true" &&
      (request.operation == "CREATE" ||
      (object.?spec != oldObject.?spec && (!has(object.status) || object.?status == oldObject.?status)))
- name: other-writes.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443, path: /validate}
  rules:
  - apiGroups: [pingcap.com]
    apiVersions: [v1alpha1]
    resources: [tidbclusters, backups, restores, backupschedules]
    operations: [CREATE, UPDATE]
  matchConditions:
  - name: not-a-spec-edit
    expression: >-
      !(request.userInfo.username != "system:serviceaccount:tidegate:tidegate" &&
      !request.userInfo.username.matches("^system:serviceaccount:[^:]+:tidb-controller-manager(-[^:]+)?$") &&
      object.?metadata.?annotations[?"tidegate.io/emergency"].orValue("") != "true" &&
      (request.operation == "CREATE" ||
      (object.?spec != oldObject.?spec && (!has(object.status) || object.?status == oldObject.?status))))
- name: statefulsets.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443, path: /validate}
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
    service: {namespace: "tidegate", name: tidegate, port: 443, path: /validate}
  rules:
  - apiGroups: [pingcap.com]
    apiVersions: [v1alpha1]
    resources: [tidbclusters, backups, restores, backupschedules]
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
    service: {namespace: "tidegate", name: tidegate, port: 443, path: /validate}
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
- name: scale.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443, path: /validate}
  rules:
  - apiGroups: [apps]
    apiVersions: [v1]
    resources: [statefulsets/scale]
    operations: [UPDATE]
  matchConditions:
  - name: named-like-a-component
    expression: request.name.matches("-(pd|tikv|tidb|tiflash|ticdc|tiproxy)$")
- name: evictions.tidegate.io
  failurePolicy: Ignore
  sideEffects: NoneOnDryRun
  admissionReviewVersions: [v1]
  timeoutSeconds: 5
  clientConfig:
    service: {namespace: "tidegate", name: tidegate, port: 443, path: /validate}
  rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [pods/eviction]
    operations: [CREATE]
  matchConditions:
  - name: named-like-a-member
    expression: request.name.matches("-(pd|tikv|tidb|tiflash)-[0-9]+$")
