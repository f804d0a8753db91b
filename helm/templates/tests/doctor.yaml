apiVersion: v1
kind: Pod
metadata:
  {{- include "stackroom.metadata" (list . "doctor") | nindent 2 }}
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  {{- include "stackroom.pod" (list . true) | nindent 2 }}
  containers:
    - name: doctor
      command: [stackroom, doctor]
      {{- include "stackroom.container" (list . true .Values.jobs.resources) | nindent 6 }}
        {{- include "stackroom.prefectCredentials" . | nindent 8 }}
