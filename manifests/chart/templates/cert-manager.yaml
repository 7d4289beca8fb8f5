{{- if (.Values.certManager).enabled }}
{{- if .Values.tls.existingSecret }}
{{- fail "set either certManager.enabled or tls.existingSecret" }}
{{- end }}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "tidegate.namespaced" . | nindent 2 }}
spec:
  secretName: {{ include "tidegate.tlsSecret" . }}
  dnsNames: ["tidegate.{{ .Release.Namespace }}.svc"]
  privateKey: {algorithm: ECDSA, size: 256}
  issuerRef: {{ .Values.certManager.issuerRef | default (dict "name" "tidegate") | toJson }}
{{- if not .Values.certManager.issuerRef }}
---
# A CA in between, so that a renewal leaves the caBundle as it is.
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  {{- include "tidegate.namespaced" . | nindent 2 }}
spec:
  ca: {secretName: tidegate-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: tidegate-ca, namespace: {{ quote .Release.Namespace }}}
spec:
  isCA: true
  commonName: tidegate-ca
  secretName: tidegate-ca
  duration: 87600h
  privateKey: {algorithm: ECDSA, size: 256, rotationPolicy: Never}
  issuerRef: {name: tidegate-root}
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata: {name: tidegate-root, namespace: {{ quote .Release.Namespace }}}
spec:
  selfSigned: {}
{{- end }}
{{- end }}
