{{- if (.Values.networkPolicy).enabled }}
# Egress stays open: tidegate calls the API server, every database, and the object storage that a Backup names.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "tidegate.namespaced" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tidegate
  policyTypes: [Ingress]
  ingress:
  - from: {{ .Values.networkPolicy.webhookFrom | default list | toJson }}
    ports:
    - port: {{ .Values.webhook.port }}
  - from: {{ .Values.networkPolicy.metricsFrom | default list | toJson }}
    ports:
    - port: {{ .Values.metrics.port }}
    {{- if eq .Values.mode "sidecar" }}
    - port: {{ add1 .Values.metrics.port }}
    {{- end }}
{{- end }}
