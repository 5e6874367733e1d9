{{- if not .Values.policyConfigMap }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "srmgate.name" . }}-policy
  labels: {{- include "srmgate.labels" . | nindent 4 }}
data:
  policy.yaml: {{ quote .Values.policy }}
{{- end }}
