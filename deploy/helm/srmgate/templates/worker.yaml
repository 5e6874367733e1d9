{{- $env := dict "SRMGATE_METRICS_HOST" "0.0.0.0" "SRMGATE_METRICS_PORT" "9464" }}
{{- $secret := .Values.worker.fingerprintSecret }}
{{- $secretEnv := dict
  "SRMGATE_SECRET" (dict "name" $secret "key" "secret")
  "SRMGATE_OLD_SECRETS" (dict "name" $secret "key" "old-secrets" "optional" true) }}
{{ include "srmgate.workload" (dict
  "root" . "part" "worker" "command" "worker" "port" 9464 "scheme" "HTTP"
  "env" $env "secretEnv" $secretEnv "secrets" (dict)) }}
