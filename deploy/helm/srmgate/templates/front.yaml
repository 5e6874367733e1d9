{{- if .Values.front.enabled }}
{{- $front := .Values.front }}
{{- if not (or $front.tlsSecret $front.plainHttp) }}
{{- fail "Set front.tlsSecret, or front.plainHttp=true if a mesh or a proxy encrypts the tokens" }}
{{- end }}
{{- $access := required "Set front.accessSecret to a secret with `tokens`" $front.accessSecret }}
{{- $scheme := empty $front.tlsSecret | ternary "HTTP" "HTTPS" }}
{{- $env := dict
  "SRMGATE_HOST" "0.0.0.0"
  "SRMGATE_PORT" "8080"
  "SRMGATE_TOKENS" "/etc/srmgate/access/tokens"
  "SRMGATE_OPERATORS" "/etc/srmgate/access/operators" }}
{{- if $front.tlsSecret }}
{{- $_ := set $env "SRMGATE_HTTPS_CERT" "/etc/srmgate/https/tls.crt" }}
{{- $_ := set $env "SRMGATE_HTTPS_KEY" "/etc/srmgate/https/tls.key" }}
{{- end }}
{{ include "srmgate.workload" (dict
  "root" . "part" "front" "command" "serve" "port" 8080 "scheme" $scheme
  "env" $env "secretEnv" (dict) "secrets" (dict "access" $access "https" $front.tlsSecret)) }}
---
# Each front numbers the entries of its own index, so a browser must stay with one.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "srmgate.name" . }}-console
  labels: {{- include "srmgate.labels" . | nindent 4 }}
spec:
  # A front is not ready while no worker runs, but its console still shows the sessions.
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: {{ include "srmgate.name" . }}-front-0
  ports:
    - {name: {{ lower $scheme }}, port: 8080, targetPort: http}
{{- end }}
