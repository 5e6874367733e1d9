{{/*
What every part has: pods with a disk each. One with a `port` also gets probes, a service and a budget.
Takes `root`, `part` (worker, front or notify), `command`, `port`, `scheme`, `env`, `secretEnv`,
which maps a variable to its `secretKeyRef`, and `secrets`, which maps a folder under /etc/srmgate
to the secret that is mounted there, if any.
*/}}
{{- define "srmgate.workload" -}}
{{- $values := .root.Values }}
{{- $own := get $values .part }}
{{- $name := printf "%s-%s" (include "srmgate.name" .root) .part }}
{{- $component := printf "\napp.kubernetes.io/component: %s" .part }}
{{- $selector := print (include "srmgate.selector" .root) $component }}
{{- $labels := print (include "srmgate.labels" .root) $component }}
{{- $secrets := merge (dict
  "kafka" $own.kafkaSecret "kafka-cert" $own.kafkaCertSecret "kafka-ca" $values.kafka.caSecret) .secrets }}
{{- $login := include "srmgate.login" (dict "kafka" $values.kafka "own" $own "part" .part) | fromJson }}
{{- $env := merge .env $login (dict
  "SRMGATE_BROKERS" (required "Set kafka.brokers to HOST:PORT" $values.kafka.brokers)
  "SRMGATE_TOPIC_PREFIX" $values.kafka.topicPrefix
  "SRMGATE_TLS" (toString $values.kafka.tls)
  "SRMGATE_POLICY" "/etc/srmgate/policy/policy.yaml"
  "SRMGATE_LOG_FORMAT" $values.logFormat) -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  serviceName: {{ $name }}
  replicas: {{ dig "replicas" 1 $own }}
  # None waits for another to start. An upgrade still replaces them one at a time.
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      annotations: {{ toJson $own.podAnnotations }}
    spec:
      # A service named srmgate would otherwise set SRMGATE_PORT=tcp://..., which is an option.
      enableServiceLinks: false
      automountServiceAccountToken: false
      {{- with $own.serviceAccountName }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      # A worker takes up to 20 s to finish what it has in hand, and 5 s to leave its group.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      nodeSelector: {{ toJson $own.nodeSelector }}
      tolerations: {{ toJson $own.tolerations }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- $selector | nindent 14 }}
      containers:
        - name: {{ .part }}
          {{- $repository := required "Set image.repository to your build of deploy/Dockerfile" $values.image.repository }}
          image: "{{ $repository }}:{{ $values.image.tag | default .root.Chart.AppVersion }}"
          imagePullPolicy: {{ $values.image.pullPolicy }}
          args: [{{ .command }}]
          env:
            {{- range $variable, $value := mergeOverwrite $env $own.env }}
            - {name: {{ $variable }}, value: {{ quote $value }}}
            {{- end }}
            {{- with $own.kafkaSecret }}
            - name: SRMGATE_SASL_USERNAME
              valueFrom:
                secretKeyRef: {name: {{ quote . }}, key: username}
            {{- end }}
            {{- range $variable, $source := .secretEnv }}
            - {name: {{ $variable }}, valueFrom: {secretKeyRef: {{ toJson $source }}}}
            {{- end }}
          {{- if .port }}
          ports:
            - {name: http, containerPort: {{ .port }}}
          startupProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ .scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          # Not /readyz: a restart helps neither a long recovery nor a broker that is away.
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ .scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 12
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ .scheme }}}
            periodSeconds: 5
            timeoutSeconds: 4
          {{- end }}
          {{- if eq .part "front" }}
          # Requests keep coming until every node has heard that this pod is going.
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
          {{- end }}
          resources: {{ toJson $own.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /var/lib/srmgate}
            - {name: tmp, mountPath: /tmp}
            # Whole folders, since a file that is mounted by subPath never changes.
            - {name: policy, mountPath: /etc/srmgate/policy, readOnly: true}
            {{- range $folder, $secret := $secrets }}
            {{- if $secret }}
            - {name: {{ $folder }}, mountPath: /etc/srmgate/{{ $folder }}, readOnly: true}
            {{- end }}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {}
        - name: policy
          configMap:
            name: {{ $values.policyConfigMap | default (print (include "srmgate.name" .root) "-policy") | quote }}
        {{- range $folder, $secret := $secrets }}
        {{- if $secret }}
        - name: {{ $folder }}
          secret:
            secretName: {{ quote $secret }}
            defaultMode: 288 # 0440
            {{- if eq $folder "kafka-ca" }}
            # Such a secret often holds the authority's key too.
            items: [{key: ca.crt, path: ca.crt}]
            {{- end }}
        {{- end }}
        {{- end }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $own.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote $own.storage.size }}}
{{- if .port }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- if eq .part "worker" }}
  clusterIP: None
  # A worker's metrics matter most while it is not ready.
  publishNotReadyAddresses: true
  {{- end }}
  selector: {{- $selector | nindent 4 }}
  ports:
    - {name: {{ lower .scheme }}, port: {{ .port }}, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- if $values.podMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ $name }}
  labels: {{ merge (fromYaml $labels) $values.podMonitor.labels | toJson }}
spec:
  selector:
    matchLabels: {{- $selector | nindent 6 }}
  podMetricsEndpoints:
    - port: http
      {{- if eq .scheme "HTTPS" }}
      scheme: https
      tlsConfig: {{ toJson $values.podMonitor.frontTlsConfig }}
      {{- end }}
      relabelings:
        - {targetLabel: job, replacement: {{ eq .part "worker" | ternary "srmgate" "srmgate-front" }}}
        - {targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
{{- end }}
{{- end }}
{{- end -}}
