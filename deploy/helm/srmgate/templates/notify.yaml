{{- /* `helm upgrade --reuse-values` from an earlier chart gives no `notify` at all. */}}
{{- if (.Values.notify).enabled }}
{{- $notify := .Values.notify }}
{{- $secret := required "Set notify.receiversSecret to a secret with `slack-url` or `webhook-url`" $notify.receiversSecret }}
{{- $env := dict
  "SRMGATE_NOTIFY_CURSOR" "/var/lib/srmgate/notify-cursor"
  "SRMGATE_CONSOLE_URL" $notify.consoleUrl }}
{{- $secretEnv := dict }}
{{- range list "slack-url" "webhook-url" "webhook-secret" }}
{{- $_ := set $secretEnv (printf "SRMGATE_%s" (replace "-" "_" . | upper)) (dict "name" $secret "key" . "optional" true) }}
{{- end }}
{{ include "srmgate.workload" (dict
  "root" . "part" "notify" "command" "notify" "env" $env "secretEnv" $secretEnv "secrets" (dict)) }}
{{- end }}
