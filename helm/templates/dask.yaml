{{- define "stackroom.daskScheduler" -}}
{{- $scheduler := .Values.dask.scheduler -}}
{{ include "stackroom.pod" (list . false) }}
containers:
  - name: scheduler
    command: [dask, scheduler, --host=0.0.0.0, --port={{ $scheduler.port }}, --no-dashboard, "--dashboard-address=0.0.0.0:{{ $scheduler.httpPort }}"]
    ports:
      - {name: tcp-comm, containerPort: {{ $scheduler.port }}}
      - {name: http-dashboard, containerPort: {{ $scheduler.httpPort }}}
    {{- include "stackroom.httpProbes" (list "/health" "http-dashboard") | nindent 4 }}
    {{- include "stackroom.container" (list . false $scheduler.resources) | nindent 4 }}
      {{- /* A batch gains a strike whenever its pod is evicted, and takes about a second. */}}
      - {name: DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES, value: "6"}
      - {name: DASK_DISTRIBUTED__ADAPTIVE__TARGET_DURATION, value: 500ms}
      - {name: DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH, value: "0"}
      {{- /* Without the second, the operator removes the newest workers, busy or not. */}}
      - name: DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES
        value: "['distributed.http.health', 'distributed.http.scheduler.api']"
{{- end }}

{{- define "stackroom.daskWorker" -}}
{{- $workers := .Values.dask.workers -}}
{{ include "stackroom.pod" (list . true) }}
{{- with $workers.nodeSelector }}
nodeSelector: {{- toYaml . | nindent 2 }}
{{- end }}
{{- with $workers.tolerations }}
tolerations: {{- toYaml . | nindent 2 }}
{{- end }}
containers:
  - name: worker
    command:
      - dask
      - worker
      - {{ include "stackroom.scheduler" . }}
      - --nthreads=1
      - --memory-limit=0
      - --no-dashboard
      - --dashboard-address=0.0.0.0:{{ $workers.httpPort }}
      {{- if .Values.dask.autoscaling.enabled }}
      - --name=$(DASK_WORKER_NAME)
      {{- end }}
    ports: [{name: http, containerPort: {{ $workers.httpPort }}}]
    {{- include "stackroom.httpProbes" (list "/health" "http") | nindent 4 }}
    {{- include "stackroom.container" (list . true $workers.resources) | nindent 4 }}
      - {name: DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED, value: "False"}
      - {name: DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH, value: "0"}
      - {name: DASK_DISTRIBUTED__WORKER__HTTP__ROUTES, value: "['distributed.http.health']"}
{{- end }}

{{- $dask := .Values.dask }}
{{- if $dask.autoscaling.enabled }}
{{- if gt (int $dask.autoscaling.minimum) (int $dask.autoscaling.maximum) }}{{ fail "dask.autoscaling.minimum is above its maximum" }}{{ end }}
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  {{- /* The operator copies these labels to its pods, and names the Service <name>-scheduler. */}}
  {{- include "stackroom.metadata" (list . "dask") | nindent 2 }}
spec:
  scheduler:
    spec: {{- include "stackroom.daskScheduler" . | nindent 6 }}
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: {{ include "stackroom.name" . }}-dask
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, port: {{ $dask.scheduler.port }}, protocol: TCP, targetPort: tcp-comm}
        - {name: http-dashboard, port: {{ $dask.scheduler.httpPort }}, protocol: TCP, targetPort: http-dashboard}
  worker:
    replicas: {{ $dask.autoscaling.minimum }}
    spec: {{- include "stackroom.daskWorker" . | nindent 6 }}
---
apiVersion: kubernetes.dask.org/v1
kind: DaskAutoscaler
metadata: {{- include "stackroom.metadata" (list . "dask") | nindent 2 }}
spec:
  cluster: {{ include "stackroom.name" . }}-dask
  minimum: {{ $dask.autoscaling.minimum }}
  maximum: {{ $dask.autoscaling.maximum }}
{{- else }}
{{ include "stackroom.deployment" (list . "dask-scheduler" 1 "Recreate" "stackroom.daskScheduler") }}
---
{{ include "stackroom.service" (list . "dask-scheduler" $dask.scheduler.port) }}
---
{{ include "stackroom.deployment" (list . "dask-worker" $dask.workers.replicas "Recreate" "stackroom.daskWorker") }}
{{- end }}
