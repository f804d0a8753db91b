{{/* Takes the part, its port, its image's user, and the name of the template of its pod. */}}
{{- define "stackroom.trialService" -}}
{{- $ := first . }}{{ $user := index . 3 -}}
{{ include "stackroom.service" . }}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {{- include "stackroom.metadata" . | nindent 2 }}
spec:
  serviceName: {{ include "stackroom.name" $ }}-{{ index . 1 }}
  selector:
    matchLabels: {{- include "stackroom.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "stackroom.labels" . | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsUser: {{ $user }}, runAsGroup: {{ $user }}, fsGroup: {{ $user }}, fsGroupChangePolicy: OnRootMismatch}
      {{- with $.Values.image.pullSecrets }}
      imagePullSecrets: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- include (index . 4) $ | nindent 6 }}
          image: {{ get $.Values.trial.images (index . 1) | quote }}
          securityContext: {{- include "stackroom.restricted" $ | nindent 12 }}
          resources: {requests: {cpu: 100m, memory: 512Mi}, limits: {memory: 1536Mi}}
          {{- include "stackroom.probes" (toJson (dict "tcpSocket" (dict "port" (index . 2)))) | nindent 10 }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with $.Values.trial.storageClass }}
        storageClassName: {{ . | quote }}
        {{- end }}
        resources: {requests: {storage: {{ $.Values.trial.storageSize }}}}
{{- end }}

{{- define "stackroom.postgresql" -}}
volumes:
  - {name: first-start, configMap: {name: {{ include "stackroom.name" . }}-postgresql}}
containers:
  - name: postgresql
    env:
      - {name: PGDATA, value: /data/postgresql}
      - {name: POSTGRES_USER, value: stackroom}
      - {name: POSTGRES_PASSWORD, valueFrom: {secretKeyRef: {name: {{ include "stackroom.secret" . }}, key: POSTGRES_PASSWORD}}}
    volumeMounts:
      - {name: data, mountPath: /data}
      - {name: first-start, mountPath: /docker-entrypoint-initdb.d}
{{- end }}

{{- define "stackroom.s3" -}}
containers:
  - name: s3
    command: [weed, server, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -master.telemetry=false, -master.peers=none,
      -master.volumeSizeLimitMB=256, -volume.max=100, -s3, -s3.ip.bind=0.0.0.0, -s3.port=8333, -s3.port.iceberg=0]
    env:
      {{- range list "AWS_ACCESS_KEY_ID" "AWS_SECRET_ACCESS_KEY" }}
      - {name: {{ . }}, valueFrom: {secretKeyRef: {name: {{ include "stackroom.secret" $ }}, key: {{ . }}}}}
      {{- end }}
    volumeMounts:
      - {name: data, mountPath: /data}
{{- end }}

{{- define "stackroom.solr" -}}
initContainers:
  - name: cores
    {{- include "stackroom.image" . | nindent 4 }}
    command:
      - sh
      - -ec
      - |
        stackroom items index --configset /var/solr/data/items
        stackroom builder index --configsets /var/solr/data
        for core in items documents pages; do touch /var/solr/data/$core/core.properties; done
    env:
      - {name: STACKROOM_HOME, value: /var/solr/stackroom}
    resources: {{- toYaml .Values.jobs.resources | nindent 6 }}
    volumeMounts:
      - {name: data, mountPath: /var/solr}
containers:
  - name: solr
    args: [solr-foreground, --user-managed]
    volumeMounts:
      - {name: data, mountPath: /var/solr}
{{- end }}

{{- if .Values.trial.enabled }}
apiVersion: v1
kind: ConfigMap
metadata: {{- include "stackroom.metadata" (list . "postgresql") | nindent 2 }}
data:
  prefect.sql: CREATE DATABASE prefect;
---
{{ include "stackroom.trialService" (list . "postgresql" 5432 999 "stackroom.postgresql") }}
---
{{ include "stackroom.trialService" (list . "s3" 8333 1000 "stackroom.s3") }}
---
{{ include "stackroom.trialService" (list . "solr" 8983 8983 "stackroom.solr") }}
---
{{- $make := "import boto3; bucket = boto3.resource('s3').Bucket('stackroom'); bucket.creation_date or bucket.create()" }}
{{ include "stackroom.job" (list . "bucket" (list "python" "-c" $make)) }}
{{- end }}
