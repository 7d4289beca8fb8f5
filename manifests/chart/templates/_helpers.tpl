{{/*
`helm upgrade --reuse-values` brings the earlier chart's values and none of this one's defaults. So a value that is
added must be allowed to be absent: hence the brackets in `(.Values.certManager).enabled`.
*/}}

{{/* Every mode has the same objects under the same names, so that applying one mode over another leaves nothing behind. */}}
{{- define "tidegate.metadata" -}}
name: tidegate
labels:
  app.kubernetes.io/name: tidegate
{{- end }}

{{- define "tidegate.namespaced" -}}
{{ include "tidegate.metadata" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{- define "tidegate.subjects" -}}
subjects:
- kind: ServiceAccount
  name: tidegate
  namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* The Secret of a certificate that tidegate does not make itself, or nothing. */}}
{{- define "tidegate.tlsSecret" -}}
{{ if (.Values.certManager).enabled }}tidegate-tls{{ else }}{{ .Values.tls.existingSecret }}{{ end }}
{{- end }}

{{/* Takes root, name, serves (the value of --mode), metricsPort and metricsPortName. */}}
{{- define "tidegate.container" -}}
{{- $values := .root.Values }}
{{- $tlsSecret := include "tidegate.tlsSecret" .root }}
{{- $admits := ne .serves "reconcile" -}}
- name: {{ .name }}
  image: "{{ $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
  imagePullPolicy: {{ $values.image.pullPolicy }}
  args:
  - serve
  - --mode={{ .serves }}
  {{- if ne .serves "webhook" }}
  - "--own-image={{ $values.image.repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
  {{- end }}
  {{- if $values.lendPullSecrets }}
  - --lend-pull-secrets
  {{- end }}
  - --metrics-listen=:{{ .metricsPort }}
  {{- if $admits }}
  - --listen=:{{ $values.webhook.port }}
  - {{ print "--stock-account=" $values.webhook.stockAccount | quote }}
  {{- with $values.policy }}
  {{- if .warnOnly }}
  - --warn-only
  {{- end }}
  {{- range $id, $level := .rules }}
  {{- /* YAML reads a bare off as false. */}}
  - {{ printf "--rule-level=%s=%s" $id (eq (toString $level) "false" | ternary "off" (toString $level)) | quote }}
  {{- end }}
  {{- if hasKey . "auditPeriod" }}
  - {{ print "--audit-period=" .auditPeriod | quote }}
  {{- end }}
  {{- end }}
  {{- if eq $values.mode "sidecar" }}
  - --with-reconciler
  {{- end }}
  {{- if $tlsSecret }}
  - --tls-cert-file=/etc/tidegate/tls/tls.crt
  - --tls-key-file=/etc/tidegate/tls/tls.key
  {{- end }}
  {{- if $values.webhook.clientCAConfigMap }}
  - --client-ca-file=/etc/tidegate/client-ca/ca.crt
  {{- end }}
  {{- end }}
  {{- with $values.selector }}
  - {{ print "--selector=" . | quote }}
  {{- end }}
  {{- with $values.namespaces }}
  - --namespaces={{ join "," . }}
  {{- end }}
  {{- with ($values.log).level }}
  - --log-level={{ . }}
  {{- end }}
  {{- with ($values.log).format }}
  - --log-format={{ . }}
  {{- end }}
  {{- range $values.extraArgs }}
  - {{ quote . }}
  {{- end }}
  env:
  - name: POD_NAME
    valueFrom: {fieldRef: {fieldPath: metadata.name}}
  - name: POD_NAMESPACE
    valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
  {{- /* For extraArgs such as --listen=[$(POD_IP)]:9443. */}}
  - name: POD_IP
    valueFrom: {fieldRef: {fieldPath: status.podIP}}
  {{- /* Each of some 45 threads would keep 7 freed blocks of every small size, which comes to over 2 MiB. */}}
  {{- if not (toJson $values.extraEnv | contains "\"name\":\"GLIBC_TUNABLES\"") }}
  - {name: GLIBC_TUNABLES, value: glibc.malloc.tcache_count=1}
  {{- end }}
  {{- with $values.extraEnv }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
  ports:
  {{- if $admits }}
  - {name: webhook, containerPort: {{ $values.webhook.port }}}
  {{- end }}
  - {name: {{ .metricsPortName }}, containerPort: {{ .metricsPort }}}
  readinessProbe:
    httpGet: {path: /readyz, port: {{ .metricsPort }}}
    periodSeconds: 2
    timeoutSeconds: 2
  livenessProbe:
    httpGet: {path: /healthz, port: {{ .metricsPort }}}
    periodSeconds: 10
    timeoutSeconds: 5
    failureThreshold: 6
  terminationMessagePolicy: FallbackToLogsOnError
  resources:
    {{- toYaml $values.resources | nindent 4 }}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: {drop: [ALL]}
  {{- if and $admits (or $tlsSecret $values.webhook.clientCAConfigMap) }}
  volumeMounts:
  {{- if $tlsSecret }}
  - {name: tls, mountPath: /etc/tidegate/tls, readOnly: true}
  {{- end }}
  {{- if $values.webhook.clientCAConfigMap }}
  - {name: client-ca, mountPath: /etc/tidegate/client-ca, readOnly: true}
  {{- end }}
  {{- end }}
{{- end }}

{{- define "tidegate.configuration" -}}
{{ include "tidegate.metadata" . }}
{{- /* Otherwise AKS rewrites each namespaceSelector, and the next server-side apply fails on the conflict. */}}
{{- $annotations := merge (deepCopy (.Values.webhook.annotations | default dict)) (dict "admissions.enforcer/disabled" "true") }}
{{- if (.Values.certManager).enabled }}
{{- $_ := set $annotations "cert-manager.io/inject-ca-from" (print .Release.Namespace "/tidegate") }}
{{- end }}
annotations:
  {{- toYaml $annotations | nindent 2 }}
{{- end }}

{{/*
Takes the root, a path, and "secret" if tidegate adds its secret to that path. A caBundle or a path that is left out is
one that applying this again cannot wipe.
*/}}
{{- define "tidegate.hook" -}}
{{- $root := first . -}}
admissionReviewVersions: [v1]
timeoutSeconds: {{ $root.Values.webhook.timeoutSeconds }}
{{- with $root.Values.namespaces }}
namespaceSelector:
  matchExpressions:
  - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
{{- end }}
clientConfig:
  service: {namespace: {{ $root.Release.Namespace | quote }}, name: tidegate, port: 443{{ if ne (last .) "secret" }}, path: {{ index . 1 }}{{ end }}}
  {{- if and $root.Values.tls.existingSecret $root.Values.tls.caBundle }}
  caBundle: {{ b64enc $root.Values.tls.caBundle }}
  {{- end }}
{{- end }}

{{/*
Whether a write is someone's spec edit, in CEL. These kinds have no status subresource, and TiDB Operator's Jobs rewrite
the spec of a Backup or Restore when they write its status. They run under an account of that namespace.
The annotation is the emergency exit: it only hands the edit to the twin, which judges it whenever tidegate is up.
*/}}
{{- define "tidegate.specEdit" -}}
request.userInfo.username != {{ printf "system:serviceaccount:%s:tidegate" .Release.Namespace | quote }} &&
!request.userInfo.username.matches({{ quote .Values.webhook.stockAccount }}) &&
object.?metadata.?annotations[?"tidegate.io/emergency"].orValue("") != "true" &&
(request.operation == "CREATE" ||
(object.?spec != oldObject.?spec && !(request.resource.resource in ["backups", "restores"] &&
request.userInfo.username.startsWith("system:serviceaccount:" + request.namespace + ":") &&
has(object.status) && object.?status != oldObject.?status)))
{{- end }}

{{/* The webhook would admit these writers anyway. Not calling it spares them its timeout while it is down. */}}
{{- define "tidegate.byAPerson" -}}
- name: not-a-controller
  expression: >-
    request.userInfo.username != {{ printf "system:serviceaccount:%s:tidegate" .Release.Namespace | quote }} &&
    !request.userInfo.username.matches({{ quote .Values.webhook.stockAccount }}) &&
    !request.userInfo.username.matches("^system:(node:|kube-controller-manager$|serviceaccount:kube-system:((statefulset|namespace)-controller|(generic|pod)-garbage-collector)$)")
{{- end }}

{{- define "tidegate.tidbRules" -}}
rules:
- apiGroups: [pingcap.com]
  apiVersions: [v1alpha1]
  resources: [tidbclusters, backups, restores, backupschedules, tidbmonitors, tidbinitializers, tidbdashboards, tidbngmonitorings]
  operations: [CREATE, UPDATE]
{{- end }}
