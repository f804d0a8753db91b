---
# Source: stackroom/templates/dask.yaml
apiVersion: kubernetes.dask.org/v1
kind: DaskAutoscaler
metadata:
  name: stackroom-dask
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: dask
spec:
  cluster: stackroom-dask
  minimum: 1
  maximum: 20
---
# Source: stackroom/templates/dask.yaml
apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata:
  name: stackroom-dask
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: dask
spec:
  scheduler:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would read as STACKROOM_ settings
      shareProcessNamespace: true  # so that the helpers of a killed run are reaped
      securityContext:
        fsGroup: 10001
        runAsGroup: 10001
        runAsUser: 10001
      volumes:
        - {name: scratch, emptyDir: {sizeLimit: 20Gi}}
        - {name: tmp, emptyDir: {sizeLimit: 20Gi}}
      containers:
        - name: scheduler
          command: [dask, scheduler, --host=0.0.0.0, --port=8786, --no-dashboard, "--dashboard-address=0.0.0.0:8787"]
          ports:
            - {name: tcp-comm, containerPort: 8786}
            - {name: http-dashboard, containerPort: 8787}
          startupProbe: {"httpGet":{"path":"/health","port":"http-dashboard"}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 120}
          readinessProbe: {"httpGet":{"path":"/health","port":"http-dashboard"}, periodSeconds: 10, timeoutSeconds: 10}
          livenessProbe: {"httpGet":{"path":"/health","port":"http-dashboard"}, periodSeconds: 30, timeoutSeconds: 20, failureThreshold: 10}
          image: stackroom:0.1.0
          imagePullPolicy: IfNotPresent
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          resources:
            limits:
              memory: 2Gi
            requests:
              cpu: 250m
              memory: 256Mi
          workingDir: /scratch
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
            - {name: tmp, mountPath: /tmp}
          env:
            - {name: HOME, value: /scratch}
            - {name: PREFECT_HOME, value: /scratch/prefect}
            - {name: DO_NOT_TRACK, value: "1"}
            - {name: DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES, value: "6"}
            - {name: DASK_DISTRIBUTED__ADAPTIVE__TARGET_DURATION, value: 500ms}
            - {name: DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH, value: "0"}
            - name: DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES
              value: "['distributed.http.health', 'distributed.http.scheduler.api']"
    service:
      type: ClusterIP
      selector:
        dask.org/cluster-name: stackroom-dask
        dask.org/component: scheduler
      ports:
        - {name: tcp-comm, port: 8786, protocol: TCP, targetPort: tcp-comm}
        - {name: http-dashboard, port: 8787, protocol: TCP, targetPort: http-dashboard}
  worker:
    replicas: 1
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false  # they would read as STACKROOM_ settings
      shareProcessNamespace: true  # so that the helpers of a killed run are reaped
      securityContext:
        fsGroup: 10001
        runAsGroup: 10001
        runAsUser: 10001
      serviceAccountName: stackroom
      volumes:
        - {name: scratch, emptyDir: {sizeLimit: 20Gi}}
        - {name: tmp, emptyDir: {sizeLimit: 20Gi}}
        - {name: settings, configMap: {name: stackroom-settings}}
      containers:
        - name: worker
          command:
            - dask
            - worker
            - tcp://stackroom-dask-scheduler:8786
            - --nthreads=1
            - --memory-limit=0
            - --no-dashboard
            - --dashboard-address=0.0.0.0:8788
            - --name=$(DASK_WORKER_NAME)
          ports: [{name: http, containerPort: 8788}]
          startupProbe: {"httpGet":{"path":"/health","port":"http"}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 120}
          readinessProbe: {"httpGet":{"path":"/health","port":"http"}, periodSeconds: 10, timeoutSeconds: 10}
          livenessProbe: {"httpGet":{"path":"/health","port":"http"}, periodSeconds: 30, timeoutSeconds: 20, failureThreshold: 10}
          image: stackroom:0.1.0
          imagePullPolicy: IfNotPresent
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          resources:
            limits:
              memory: 7Gi
            requests:
              cpu: "1"
              memory: 1Gi
          workingDir: /scratch
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
            - {name: tmp, mountPath: /tmp}
            - {name: settings, mountPath: /etc/stackroom, readOnly: true}
          envFrom:
            - configMapRef: {name: stackroom-variables}
            - secretRef: {name: stackroom}
          env:
            - {name: HOME, value: /scratch}
            - {name: PREFECT_HOME, value: /scratch/prefect}
            - {name: DO_NOT_TRACK, value: "1"}
            - {name: STACKROOM_LEDGER, valueFrom: {secretKeyRef: {name: stackroom, key: STACKROOM_LEDGER}}}
            - {name: DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED, value: "False"}
            - {name: DASK_DISTRIBUTED__ADMIN__LOW_LEVEL_LOG_LENGTH, value: "0"}
            - {name: DASK_DISTRIBUTED__WORKER__HTTP__ROUTES, value: "['distributed.http.health']"}
---
# Source: stackroom/templates/network.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stackroom-dask-peers
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: dask-peers
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: stackroom
      app.kubernetes.io/instance: stackroom
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: In, values: [dask, dask-scheduler]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: dask-operator
          podSelector:
            matchLabels:
              app.kubernetes.io/name: dask-kubernetes-operator
      ports:
        - port: 8786
        - port: 8787
