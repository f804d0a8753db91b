{{- /* Dask runs whatever it is sent, and the trial's Solr has no password. */}}
{{- if .Values.networkPolicy.enabled }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "stackroom.metadata" (list . "inside") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "stackroom.ours" . | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: NotIn, values: [prefect-server]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {{- include "stackroom.ours" . | nindent 14 }}
{{- $peers := .Values.networkPolicy.daskPeers }}
{{- with .Values.dask.autoscaling }}
{{- if .enabled }}
{{- $namespace := dict "matchLabels" (dict "kubernetes.io/metadata.name" .operatorNamespace) }}
{{- $pods := dict "matchLabels" (dict "app.kubernetes.io/name" "dask-kubernetes-operator") }}
{{- $peers = append $peers (dict "namespaceSelector" $namespace "podSelector" $pods) }}
{{- end }}
{{- end }}
{{- if $peers }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {{- include "stackroom.metadata" (list . "dask-peers") | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{- include "stackroom.ours" . | nindent 6 }}
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [dask, dask-scheduler]}
  policyTypes: [Ingress]
  ingress:
    - from: {{- toYaml $peers | nindent 8 }}
      ports:
        - port: {{ .Values.dask.scheduler.port }}
        - port: {{ .Values.dask.scheduler.httpPort }}
{{- end }}
{{- end }}
