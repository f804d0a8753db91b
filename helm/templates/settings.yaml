{{- $name := include "stackroom.name" . -}}
{{- range $replica := dig "preservation" "replicas" list .Values.settings }}
{{- $isKept := hasPrefix "s3://" (lower $replica) }}
{{- range $.Values.folders }}
{{- if and (not .readOnly) (hasPrefix (printf "%s/" (clean .mountPath)) (printf "%s/" (clean $replica))) }}{{ $isKept = true }}{{ end }}
{{- end }}
{{- if not $isKept }}
{{- fail (printf "The replica %s would go with its pod. Put it on S3, or in one of `folders` that is not readOnly." $replica) }}
{{- end }}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "stackroom.metadata" (list . "settings") | nindent 2 }}
data:
  stackroom.toml: {{ toToml .Values.settings | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata: {{- include "stackroom.metadata" (list . "variables") | nindent 2 }}
data:
  STACKROOM_CONFIG: /etc/stackroom/stackroom.toml
  STACKROOM_HOME: /scratch/home
  STACKROOM_SCHEDULER: {{ include "stackroom.scheduler" . }}
  {{- if .Values.dask.autoscaling.enabled }}
  STACKROOM_MOST_WORKERS: {{ .Values.dask.autoscaling.maximum | quote }}
  {{- end }}
  PREFECT_API_URL: {{ .Values.prefect.apiUrl | default (printf "http://%s-prefect-server:%v/api" $name .Values.prefect.server.port) | quote }}
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"
  {{- if .Values.trial.enabled }}
  AWS_ENDPOINT_URL: http://{{ $name }}-s3:8333
  AWS_DEFAULT_REGION: us-east-1
  STACKROOM_ITEMS__SOLR: http://{{ $name }}-solr:8983/solr/items
  STACKROOM_BUILDER__SOLR_DOCUMENTS: http://{{ $name }}-solr:8983/solr/documents
  STACKROOM_BUILDER__SOLR_PAGES: http://{{ $name }}-solr:8983/solr/pages
  {{- end }}
