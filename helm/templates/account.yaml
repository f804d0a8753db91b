{{- /* Nothing here calls the Kubernetes API, so the account has no Role. It carries the cloud's role. */}}
{{- if .Values.serviceAccount.create }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "stackroom.serviceAccount" . }}
  labels: {{- include "stackroom.ours" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: false
{{- end }}
