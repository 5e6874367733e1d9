{{- $env := dict "SRMGATE_METRICS_HOST" "0.0.0.0" "SRMGATE_METRICS_PORT" "9464" }}
{{ include "srmgate.workload" (dict
  "root" . "part" "worker" "command" "worker" "port" 9464 "scheme" "HTTP"
  "env" $env "secrets" (dict)) }}
