{{- if .Values.trial.enabled }}
{{- $name := include "stackroom.name" . }}
{{- /* They outlive the release, as the volumes that they open do. */}}
{{- $old := (lookup "v1" "Secret" .Release.Namespace (include "stackroom.secret" .)).data | default dict }}
{{- $oldPrefect := (lookup "v1" "Secret" .Release.Namespace (include "stackroom.prefectSecret" .)).data | default dict }}
{{- $password := get $old "POSTGRES_PASSWORD" | b64dec | default (randAlphaNum 32) }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "stackroom.metadata" (list . "trial") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
stringData:
  POSTGRES_PASSWORD: {{ $password | quote }}
  STACKROOM_LEDGER: postgresql://stackroom:{{ $password }}@{{ $name }}-postgresql/stackroom
  AWS_ACCESS_KEY_ID: stackroom
  AWS_SECRET_ACCESS_KEY: {{ get $old "AWS_SECRET_ACCESS_KEY" | b64dec | default (randAlphaNum 40) | quote }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "stackroom.metadata" (list . "trial-prefect") | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
stringData:
  database-url: postgresql+asyncpg://stackroom:{{ $password }}@{{ $name }}-postgresql/prefect
  auth: {{ get $oldPrefect "auth" | b64dec | default (print "admin:" (randAlphaNum 24)) | quote }}
{{- end }}
