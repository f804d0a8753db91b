{{/* Helpers that describe one part take `(list $ "part" ...)`. */}}

{{- define "stackroom.name" -}}
{{ ternary .Release.Name (printf "%s-stackroom" .Release.Name) (contains "stackroom" .Release.Name) | trunc 40 | trimSuffix "-" }}
{{- end }}

{{- define "stackroom.ours" -}}
app.kubernetes.io/name: stackroom
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "stackroom.labels" -}}
{{ include "stackroom.ours" (first .) }}
app.kubernetes.io/component: {{ index . 1 }}
{{- end }}

{{- define "stackroom.metadata" -}}
name: {{ include "stackroom.name" (first .) }}-{{ index . 1 }}
labels: {{- include "stackroom.labels" . | nindent 2 }}
{{- end }}

{{- define "stackroom.serviceAccount" -}}
{{ .Values.serviceAccount.name | default (ternary (include "stackroom.name" .) "default" .Values.serviceAccount.create) }}
{{- end }}

{{- define "stackroom.secret" -}}
{{ ternary (printf "%s-trial" (include "stackroom.name" .)) .Values.existingSecret .Values.trial.enabled }}
{{- end }}

{{- define "stackroom.prefectSecret" -}}
{{ ternary (printf "%s-trial-prefect" (include "stackroom.name" .)) .Values.prefect.existingSecret .Values.trial.enabled }}
{{- end }}

{{- define "stackroom.scheduler" -}}
tcp://{{ include "stackroom.name" . }}-dask-scheduler:{{ .Values.dask.scheduler.port }}
{{- end }}

{{/* Where people open our Prefect server, for the links in alerts and at the desk: by default, a forwarded port. */}}
{{- define "stackroom.prefectUiUrl" -}}
{{ dig "desk" "prefect_url" "http://localhost:4200" .Values.settings }}
{{- end }}

{{/* Restarts a pod when its settings change. */}}
{{- define "stackroom.checksum" -}}
checksum/settings: {{ include (print .Template.BasePath "/settings.yaml") . | sha256sum }}
{{- end }}

{{- define "stackroom.restricted" -}}
allowPrivilegeEscalation: false
capabilities: {drop: [ALL]}
runAsNonRoot: true
seccompProfile: {type: RuntimeDefault}
{{- end }}

{{/* A pod's fields, less its containers. One that does no flow's work gets no account, settings or folders.
With "prefect-home", here and for its container, it gets the Prefect server's volume. */}}
{{- define "stackroom.pod" -}}
{{- $ := first . }}{{ $works := index . 1 -}}
automountServiceAccountToken: false
enableServiceLinks: false  # they would read as STACKROOM_ settings
shareProcessNamespace: true  # so that the helpers of a killed run are reaped
{{- $security := $.Values.podSecurityContext }}
{{- if and $works $.Values.folders (hasKey $security "fsGroup") }}
{{- /* For an fsGroup the kubelet changes the group and mode of every file on the pod's volumes. */}}
{{- $groups := append ($security.supplementalGroups | default list) $security.fsGroup | uniq }}
{{- $security = set (omit $security "fsGroup" "fsGroupChangePolicy") "supplementalGroups" $groups }}
{{- end }}
securityContext: {{- toYaml $security | nindent 2 }}
{{- with $.Values.image.pullSecrets }}
imagePullSecrets: {{- toYaml . | nindent 2 }}
{{- end }}
{{- if $works }}
serviceAccountName: {{ include "stackroom.serviceAccount" $ }}
{{- end }}
volumes:
  - {name: scratch, emptyDir: {sizeLimit: {{ $.Values.scratchSize }}}}
  - {name: tmp, emptyDir: {sizeLimit: {{ $.Values.scratchSize }}}}
  {{- if has "prefect-home" (rest .) }}
  - {name: prefect-home, persistentVolumeClaim: {claimName: {{ include "stackroom.name" $ }}-prefect-home}}
  {{- end }}
  {{- if $works }}
  - {name: settings, configMap: {name: {{ include "stackroom.name" $ }}-settings}}
  {{- range $at, $folder := $.Values.folders }}
  - {name: folder-{{ $at }}, persistentVolumeClaim: {claimName: {{ $folder.claimName | quote }}, readOnly: {{ $folder.readOnly | default false }}}}
  {{- end }}
  {{- end }}
{{- end }}

{{- define "stackroom.image" -}}
image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
securityContext:
  readOnlyRootFilesystem: true
  {{- include "stackroom.restricted" . | nindent 2 }}
{{- end }}

{{/* A container's fields. They end with `env`, so that the caller can add to it. */}}
{{- define "stackroom.container" -}}
{{- $ := first . }}{{ $works := index . 1 -}}
{{ include "stackroom.image" $ }}
resources: {{- toYaml (index . 2) | nindent 2 }}
workingDir: /scratch
volumeMounts:
  - {name: scratch, mountPath: /scratch}
  - {name: tmp, mountPath: /tmp}
{{- if has "prefect-home" (rest .) }}
  - {name: prefect-home, mountPath: /scratch/prefect}
{{- end }}
{{- if $works }}
  - {name: settings, mountPath: /etc/stackroom, readOnly: true}
  {{- range $at, $folder := $.Values.folders }}
  - {name: folder-{{ $at }}, mountPath: {{ $folder.mountPath | quote }}, readOnly: {{ $folder.readOnly | default false }}}
  {{- end }}
envFrom:
  - configMapRef: {name: {{ include "stackroom.name" $ }}-variables}
  - secretRef: {name: {{ include "stackroom.secret" $ }}}
{{- end }}
env:
  - {name: HOME, value: /scratch}
  - {name: PREFECT_HOME, value: /scratch/prefect}
  - {name: DO_NOT_TRACK, value: "1"}
{{- if $works }}
  {{- /* Named, so that no pod starts without it and keeps a ledger of its own. */}}
  - {name: STACKROOM_LEDGER, valueFrom: {secretKeyRef: {name: {{ include "stackroom.secret" $ }}, key: STACKROOM_LEDGER}}}
  {{- with $.Values.env }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
{{- end }}

{{- define "stackroom.prefectCredentials" -}}
{{- $secret := include "stackroom.prefectSecret" . -}}
- {name: PREFECT_API_AUTH_STRING, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: auth, optional: true}}}
- {name: PREFECT_API_KEY, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: api-key, optional: true}}}
{{- end }}

{{/* Takes the check, as JSON. */}}
{{- define "stackroom.probes" -}}
{{- $check := trimPrefix "{" (trimSuffix "}" .) -}}
startupProbe: { {{- $check }}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 120}
readinessProbe: { {{- $check }}, periodSeconds: 10, timeoutSeconds: 10}
livenessProbe: { {{- $check }}, periodSeconds: 30, timeoutSeconds: 20, failureThreshold: 10}
{{- end }}

{{/* Takes the path and the port's name: a DaskCluster refuses a number. */}}
{{- define "stackroom.httpProbes" -}}
{{ include "stackroom.probes" (toJson (dict "httpGet" (dict "path" (first .) "port" (last .)))) }}
{{- end }}

{{- define "stackroom.service" -}}
apiVersion: v1
kind: Service
metadata: {{- include "stackroom.metadata" . | nindent 2 }}
spec:
  selector: {{- include "stackroom.labels" . | nindent 4 }}
  ports:
    - {name: main, port: {{ index . 2 }}}
{{- end }}

{{/* Takes the part, the replicas, the strategy, and the name of the template of its pod. */}}
{{- define "stackroom.deployment" -}}
apiVersion: apps/v1
kind: Deployment
metadata: {{- include "stackroom.metadata" . | nindent 2 }}
spec:
  replicas: {{ index . 2 }}
  strategy: {type: {{ index . 3 }}}
  selector:
    matchLabels: {{- include "stackroom.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stackroom.labels" . | nindent 8 }}
      {{- if regexMatch "worker|desk" (index . 1) }}
      annotations: {{- include "stackroom.checksum" (first .) | nindent 8 }}
      {{- end }}
    spec: {{- include (index . 4) (first .) | nindent 6 }}
{{- end }}

{{/* A Job cannot be changed, so each revision has its own. It is tried until the services are up. */}}
{{- define "stackroom.job" -}}
{{- $ := first . -}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ include "stackroom.name" $ }}-{{ index . 1 }}-{{ $.Release.Revision }}
  labels: {{- include "stackroom.labels" . | nindent 4 }}
spec:
  backoffLimit: 12
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {{- include "stackroom.labels" . | nindent 8 }}
    spec:
      restartPolicy: OnFailure
      {{- include "stackroom.pod" (list $ true) | nindent 6 }}
      containers:
        - name: {{ index . 1 }}
          command: {{ toJson (index . 2) }}
          {{- include "stackroom.container" (list $ true $.Values.jobs.resources) | nindent 10 }}
            {{- include "stackroom.prefectCredentials" $ | nindent 12 }}
{{- end }}
