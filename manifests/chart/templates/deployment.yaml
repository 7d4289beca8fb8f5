{{- $port := int .Values.metrics.port }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "tidegate.namespaced" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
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
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "priorityClassName" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
      {{- $first := dict "root" . "name" "tidegate" "metricsPort" $port "metricsPortName" "metrics" }}
      {{- if eq .Values.mode "operator" }}
      {{- include "tidegate.container" (set $first "serves" "all") | nindent 6 }}
      {{- else if has .Values.mode (list "guard" "sidecar") }}
      {{- include "tidegate.container" (set $first "serves" "webhook") | nindent 6 }}
      {{- else }}
      {{- fail (printf "mode must be operator, sidecar or guard, not %q" (toString .Values.mode)) }}
      {{- end }}
      {{- if eq .Values.mode "sidecar" }}
      {{- include "tidegate.container" (dict "root" . "name" "reconciler" "serves" "reconcile" "metricsPort" (add1 $port) "metricsPortName" "metrics-sidecar") | nindent 6 }}
      {{- end }}
      {{- with .Values.tls.existingSecret }}
      volumes:
      - name: tls
        secret: {secretName: {{ quote . }}}
      {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "tidegate.namespaced" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: tidegate
---
apiVersion: v1
kind: Service
metadata:
  {{- include "tidegate.namespaced" . | nindent 2 }}
spec:
  selector:
    app.kubernetes.io/name: tidegate
  ports:
  - {name: webhook, port: 443, targetPort: {{ .Values.webhook.port }}}
