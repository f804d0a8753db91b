{{- define "stackroom.prefectServer" -}}
{{- $server := .Values.prefect.server }}{{ $secret := include "stackroom.prefectSecret" . -}}
{{ include "stackroom.pod" (list . false "prefect-home") }}
containers:
  - name: server
    command: [prefect, server, start, --host=0.0.0.0, --port={{ $server.port }}]
    ports: [{name: http, containerPort: {{ $server.port }}}]
    {{- include "stackroom.httpProbes" (list "/api/health" "http") | nindent 4 }}
    {{- include "stackroom.container" (list . false $server.resources "prefect-home") | nindent 4 }}
      - {name: PREFECT_SERVER_DATABASE_CONNECTION_URL, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: database-url}}}
      - {name: PREFECT_SERVER_API_AUTH_STRING, valueFrom: {secretKeyRef: {name: {{ $secret }}, key: auth}}}
      - {name: PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE, value: prefect.server.concurrency.lease_storage.filesystem}
      - {name: PREFECT_SERVER_EVENTS_CAUSAL_ORDERING, value: flows.runtime.event_order}
      - {name: PREFECT_UI_URL, value: {{ include "stackroom.prefectUiUrl" . | quote }}}
      - {name: PREFECT_SERVER_ANALYTICS_ENABLED, value: "false"}
      - {name: PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED, value: "events,flow_runs"}
      - {name: PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT, value: "false"}
      - {name: PREFECT_SERVER_UI_API_URL, value: /api}
      - {name: PREFECT_SERVER_UI_STATIC_DIRECTORY, value: /scratch/ui}
{{- end }}

{{- define "stackroom.prefectWorker" -}}
{{- $worker := .Values.prefect.worker -}}
{{ include "stackroom.pod" (list . true) }}
terminationGracePeriodSeconds: 120  # the worker gives its runs 90
containers:
  - name: worker
    command: [stackroom, worker, {{ print "--pool=" .Values.prefect.pool | quote }}, --health-check]
    ports: [{name: http, containerPort: {{ $worker.port }}}]
    {{- include "stackroom.httpProbes" (list "/health" "http") | nindent 4 }}
    {{- include "stackroom.container" (list . true $worker.resources) | nindent 4 }}
      {{- include "stackroom.prefectCredentials" . | nindent 6 }}
      {{- /* A run then waits four minutes for a server that is being replaced, not one. */}}
      - {name: PREFECT_CLIENT_MAX_RETRIES, value: "7"}
      - {name: PREFECT_WORKER_WEBSERVER_HOST, value: 0.0.0.0}
      - {name: PREFECT_WORKER_WEBSERVER_PORT, value: {{ $worker.port | quote }}}
{{- end }}

{{- if not .Values.prefect.apiUrl }}
{{- /* A run's slot is counted in the database, and its lease is a file. Without the lease, the slot is never
freed, and Prefect ends a healthy run. */}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {{- include "stackroom.metadata" (list . "prefect-home") | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.prefect.server.storageClass }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources: {requests: {storage: 1Gi}}
---
{{- /* The server migrates its own database as it starts, so two must never run at once. */}}
{{ include "stackroom.deployment" (list . "prefect-server" 1 "Recreate" "stackroom.prefectServer") }}
---
{{ include "stackroom.service" (list . "prefect-server" .Values.prefect.server.port) }}
---
{{- end }}
{{ include "stackroom.deployment" (list . "prefect-worker" .Values.prefect.worker.replicas "Recreate" "stackroom.prefectWorker") }}
