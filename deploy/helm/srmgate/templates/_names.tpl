{{/* Short enough for a suffix, and for the hash that a stateful set adds in a 63-byte label. */}}
{{- define "srmgate.name" -}}
{{- $name := contains "srmgate" .Release.Name | ternary .Release.Name (print .Release.Name "-srmgate") -}}
{{- $name | trunc 44 | trimSuffix "-" -}}
{{- end -}}

{{- define "srmgate.selector" -}}
app.kubernetes.io/name: srmgate
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{/* With no version: on a pod it would turn each upgrade of the chart into a restart. */}}
{{- define "srmgate.labels" -}}
{{ include "srmgate.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}
