---
# Source: stackroom/templates/network.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: stackroom-inside
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: inside
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: stackroom
      app.kubernetes.io/instance: stackroom
    matchExpressions:
      - {key: app.kubernetes.io/component, operator: NotIn, values: [prefect-server]}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: stackroom
              app.kubernetes.io/instance: stackroom

---
# Source: stackroom/templates/account.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: stackroom
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
automountServiceAccountToken: false

---
# Source: stackroom/templates/settings.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: stackroom-settings
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: settings
data:
  stackroom.toml: ""
---
# Source: stackroom/templates/settings.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: stackroom-variables
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: variables
data:
  STACKROOM_CONFIG: /etc/stackroom/stackroom.toml
  STACKROOM_HOME: /scratch/home
  STACKROOM_SCHEDULER: tcp://stackroom-dask-scheduler:8786
  PREFECT_API_URL: "http://stackroom-prefect-server:4200/api"
  PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY: "false"

---
# Source: stackroom/templates/prefect.yaml
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: stackroom-prefect-home
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: prefect-home
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
---
# Source: stackroom/templates/dask.yaml
apiVersion: v1
kind: Service
metadata:
  name: stackroom-dask-scheduler
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: dask-scheduler
spec:
  selector:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: dask-scheduler
  ports:
    - {name: main, port: 8786}
---
# Source: stackroom/templates/prefect.yaml
apiVersion: v1
kind: Service
metadata:
  name: stackroom-prefect-server
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: prefect-server
spec:
  selector:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: prefect-server
  ports:
    - {name: main, port: 4200}
---
# Source: stackroom/templates/dask.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stackroom-dask-scheduler
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: dask-scheduler
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: stackroom
      app.kubernetes.io/instance: stackroom
      app.kubernetes.io/component: dask-scheduler
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackroom
        app.kubernetes.io/instance: stackroom
        app.kubernetes.io/component: dask-scheduler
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
---
# Source: stackroom/templates/dask.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stackroom-dask-worker
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: dask-worker
spec:
  replicas: 2
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: stackroom
      app.kubernetes.io/instance: stackroom
      app.kubernetes.io/component: dask-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackroom
        app.kubernetes.io/instance: stackroom
        app.kubernetes.io/component: dask-worker
      annotations:
        checksum/settings: 173b458ebe24c9b4be70ad95f4bd7b620a1e60b70dc1d3260998df5b07670c8d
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
# Source: stackroom/templates/desk.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stackroom-desk
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: desk
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: stackroom
      app.kubernetes.io/instance: stackroom
      app.kubernetes.io/component: desk
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackroom
        app.kubernetes.io/instance: stackroom
        app.kubernetes.io/component: desk
      annotations:
        checksum/settings: 173b458ebe24c9b4be70ad95f4bd7b620a1e60b70dc1d3260998df5b07670c8d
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
        - name: desk
          command: [stackroom, desk, --host=127.0.0.1, --port=8040]
          ports: [{name: http, containerPort: 8040}]
          startupProbe: {"exec":{"command":["python","-c","import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:8040/health')"]}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 120}
          readinessProbe: {"exec":{"command":["python","-c","import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:8040/health')"]}, periodSeconds: 10, timeoutSeconds: 10}
          livenessProbe: {"exec":{"command":["python","-c","import urllib.request as web; web.build_opener(web.ProxyHandler({})).open('http://127.0.0.1:8040/health')"]}, periodSeconds: 30, timeoutSeconds: 20, failureThreshold: 10}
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
              memory: 3Gi
            requests:
              cpu: 100m
              memory: 512Mi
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
            - {name: PREFECT_API_AUTH_STRING, valueFrom: {secretKeyRef: {name: stackroom-prefect, key: auth, optional: true}}}
            - {name: PREFECT_API_KEY, valueFrom: {secretKeyRef: {name: stackroom-prefect, key: api-key, optional: true}}}
            - {name: PREFECT_UI_URL, value: "http://localhost:4200"}

---
# Source: stackroom/templates/prefect.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stackroom-prefect-server
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: prefect-server
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: stackroom
      app.kubernetes.io/instance: stackroom
      app.kubernetes.io/component: prefect-server
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackroom
        app.kubernetes.io/instance: stackroom
        app.kubernetes.io/component: prefect-server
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
        - {name: prefect-home, persistentVolumeClaim: {claimName: stackroom-prefect-home}}
      containers:
        - name: server
          command: [prefect, server, start, --host=0.0.0.0, --port=4200]
          ports: [{name: http, containerPort: 4200}]
          startupProbe: {"httpGet":{"path":"/api/health","port":"http"}, periodSeconds: 5, timeoutSeconds: 5, failureThreshold: 120}
          readinessProbe: {"httpGet":{"path":"/api/health","port":"http"}, periodSeconds: 10, timeoutSeconds: 10}
          livenessProbe: {"httpGet":{"path":"/api/health","port":"http"}, periodSeconds: 30, timeoutSeconds: 20, failureThreshold: 10}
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
              memory: 1536Mi
            requests:
              cpu: 250m
              memory: 512Mi
          workingDir: /scratch
          volumeMounts:
            - {name: scratch, mountPath: /scratch}
            - {name: tmp, mountPath: /tmp}
            - {name: prefect-home, mountPath: /scratch/prefect}
          env:
            - {name: HOME, value: /scratch}
            - {name: PREFECT_HOME, value: /scratch/prefect}
            - {name: DO_NOT_TRACK, value: "1"}
            - {name: PREFECT_SERVER_DATABASE_CONNECTION_URL, valueFrom: {secretKeyRef: {name: stackroom-prefect, key: database-url}}}
            - {name: PREFECT_SERVER_API_AUTH_STRING, valueFrom: {secretKeyRef: {name: stackroom-prefect, key: auth}}}
            - {name: PREFECT_SERVER_CONCURRENCY_LEASE_STORAGE, value: prefect.server.concurrency.lease_storage.filesystem}
            - {name: PREFECT_SERVER_EVENTS_CAUSAL_ORDERING, value: flows.runtime.event_order}
            - {name: PREFECT_UI_URL, value: "http://localhost:4200"}
            - {name: PREFECT_SERVER_ANALYTICS_ENABLED, value: "false"}
            - {name: PREFECT_SERVER_SERVICES_DB_VACUUM_ENABLED, value: "events,flow_runs"}
            - {name: PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT, value: "false"}
            - {name: PREFECT_SERVER_UI_API_URL, value: /api}
            - {name: PREFECT_SERVER_UI_STATIC_DIRECTORY, value: /scratch/ui}
---
# Source: stackroom/templates/prefect.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: stackroom-prefect-worker
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: prefect-worker
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      app.kubernetes.io/name: stackroom
      app.kubernetes.io/instance: stackroom
      app.kubernetes.io/component: prefect-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackroom
        app.kubernetes.io/instance: stackroom
        app.kubernetes.io/component: prefect-worker
      annotations:
        checksum/settings: 173b458ebe24c9b4be70ad95f4bd7b620a1e60b70dc1d3260998df5b07670c8d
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
      terminationGracePeriodSeconds: 120  # the worker gives its runs 90
      containers:
        - name: worker
          command: [stackroom, worker, "--pool=stackroom", --health-check]
          ports: [{name: http, containerPort: 8080}]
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
              memory: 6Gi
            requests:
              cpu: "1"
              memory: 2Gi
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
            - {name: PREFECT_API_AUTH_STRING, valueFrom: {secretKeyRef: {name: stackroom-prefect, key: auth, optional: true}}}
            - {name: PREFECT_API_KEY, valueFrom: {secretKeyRef: {name: stackroom-prefect, key: api-key, optional: true}}}
            - {name: PREFECT_CLIENT_MAX_RETRIES, value: "7"}
            - {name: PREFECT_WORKER_WEBSERVER_HOST, value: 0.0.0.0}
            - {name: PREFECT_WORKER_WEBSERVER_PORT, value: "8080"}

---
# Source: stackroom/templates/jobs.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: stackroom-migrate-1
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: migrate
spec:
  backoffLimit: 12
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackroom
        app.kubernetes.io/instance: stackroom
        app.kubernetes.io/component: migrate
    spec:
      restartPolicy: OnFailure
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
        - name: migrate
          command: ["stackroom","migrate"]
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
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 384Mi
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
            - {name: PREFECT_API_AUTH_STRING, valueFrom: {secretKeyRef: {name: stackroom-prefect, key: auth, optional: true}}}
            - {name: PREFECT_API_KEY, valueFrom: {secretKeyRef: {name: stackroom-prefect, key: api-key, optional: true}}}
---
# Source: stackroom/templates/jobs.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: stackroom-deploy-1
  labels:
    app.kubernetes.io/name: stackroom
    app.kubernetes.io/instance: stackroom
    app.kubernetes.io/component: deploy
spec:
  backoffLimit: 12
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stackroom
        app.kubernetes.io/instance: stackroom
        app.kubernetes.io/component: deploy
    spec:
      restartPolicy: OnFailure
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
        - name: deploy
          command: ["stackroom","deploy","--pool=stackroom"]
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
              memory: 1Gi
            requests:
              cpu: 100m
              memory: 384Mi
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
            - {name: PREFECT_API_AUTH_STRING, valueFrom: {secretKeyRef: {name: stackroom-prefect, key: auth, optional: true}}}
            - {name: PREFECT_API_KEY, valueFrom: {secretKeyRef: {name: stackroom-prefect, key: api-key, optional: true}}}
