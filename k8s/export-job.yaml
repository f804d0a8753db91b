# What DiSSCo's exporter backend creates for each export. It fills in the name and the first six variables.
apiVersion: batch/v1
kind: Job
metadata:
  name: export-00000000-0000-0000-0000-000000000000
spec:
  backoffLimit: 2
  ttlSecondsAfterFinished: 86400
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
      volumes:
        - {name: temp, emptyDir: {sizeLimit: 20Gi}}
      containers:
        - name: export
          image: stackroom-export-job:0.1.0  # the Dockerfile's target export-job
          resources: {requests: {cpu: 500m, memory: 1G}, limits: {cpu: 500m, memory: 1G}}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: temp, mountPath: /temp}
          # The addresses and credentials that docs/how-to/move-from-dissco.md lists.
          envFrom:
            - secretRef: {name: stackroom-export-job}
          env:
            - {name: spring.profiles.active, value: dwc_dp}
            - {name: job.job-id, value: 00000000-0000-0000-0000-000000000000}
            - {name: job.input-fields, value: "$[ods:topicDiscipline]"}
            - {name: job.input-values, value: Botany}
            - {name: job.target-type, value: "https://doi.org/21.T11148/894b1e6cad57e921764e"}
            - {name: job.is-source-system-job, value: "false"}
            - {name: index.temp-file-location, value: /temp/tmp.csv.gz}
            - {name: TMPDIR, value: /temp}
