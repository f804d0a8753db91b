{{- /* Without a Service it listens on its pod's loopback, which only `kubectl port-forward` reaches. */}}
{{- define "stackroom.desk" -}}
{{- $desk := .Values.desk }}
{{- $check := printf "import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:%v/health')" $desk.port -}}
{{ include "stackroom.pod" (list . true) }}
containers:
  - name: desk
    command: [stackroom, desk, --host={{ ternary "0.0.0.0" "127.0.0.1" $desk.service }}, --port={{ $desk.port }}]
    ports: [{name: http, containerPort: {{ $desk.port }}}]
    {{- include "stackroom.probes" (toJson (dict "exec" (dict "command" (list "python" "-c" $check)))) | nindent 4 }}
    {{- include "stackroom.container" (list . true $desk.resources) | nindent 4 }}
      {{- include "stackroom.prefectCredentials" . | nindent 6 }}
      {{- if not .Values.prefect.apiUrl }}
      - {name: PREFECT_UI_URL, value: {{ include "stackroom.prefectUiUrl" . | quote }}}
      {{- end }}
{{- end }}

{{- /* One, since it keeps the outcome of each form in memory. */}}
{{ include "stackroom.deployment" (list . "desk" 1 "Recreate" "stackroom.desk") }}
{{- if .Values.desk.service }}
---
{{ include "stackroom.service" (list . "desk" .Values.desk.port) }}
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "stackroom.metadata" (list . "desk") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "stackroom.labels" (list . "desk") | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: {{ .Values.desk.port }}}]
      {{- with .Values.networkPolicy.deskPeers }}
      from: {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}
