{{/* Short enough for a suffix, within the 52 characters that a CronJob's name may have. */}}
{{- define "troika.name" -}}
{{ .Release.Name | trunc 36 | trimSuffix "-" }}
{{- end }}

{{/* Takes the root and a component's name. */}}
{{- define "troika.labels" -}}
app.kubernetes.io/name: troika
app.kubernetes.io/instance: {{ (index . 0).Release.Name | quote }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "troika.pod" -}}
automountServiceAccountToken: false
enableServiceLinks: false
{{- with .Values.imagePullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  seccompProfile: { type: RuntimeDefault }
volumes:
  - { name: tmp, emptyDir: {} }
{{- end }}

{{/* Takes the root, and an image or "". */}}
{{- define "troika.container" -}}
{{- $values := (index . 0).Values -}}
name: troika
image: {{ index . 1 | default $values.image | required "Set `image` to an image that holds your project." | quote }}
envFrom:
  - secretRef: { name: {{ required "Set `secret` to the Secret that holds the project's variables." $values.secret | quote }} }
{{- with $values.env }}
env:
{{- range $name, $value := . }}
  {{- /* Helm reads a number as a float, and `quote` alone would write 2000000 as 2e+06. */}}
  - { name: {{ quote $name }}, value: {{ kindIs "float64" $value | ternary (toJson $value) $value | quote }} }
{{- end }}
{{- end }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }
volumeMounts:
  - { name: tmp, mountPath: /tmp }
{{- end }}

{{/* Takes the root and a component's name. */}}
{{- define "troika.disruptionBudget" -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "troika.name" (index . 0) }}-{{ index . 1 }}
  labels: {{- include "troika.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "troika.labels" . | nindent 6 }}
{{- end }}
