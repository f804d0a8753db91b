# docs/how-to/deploy-on-kubernetes.md explains these.
image:
  repository: stackroom
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

# Becomes stackroom.toml. Every folder must be on S3 or in `folders`.
settings: {}

# Its keys become variables of the flows and the Dask workers. It must have STACKROOM_LEDGER.
existingSecret: stackroom
# Further variables for the same pods, as in a container's `env`.
env: []

serviceAccount:
  create: true
  name: ""
  annotations: {}  # such as the role that may use the bucket

# Shared folders, such as NFS: [{claimName: ftp, mountPath: /mnt/ftp, readOnly: true}]
folders: []
scratchSize: 20Gi
# A pod that mounts `folders` gets the fsGroup as a supplemental group, so that no file there is altered.
# Add the groups that own the shares as supplementalGroups.
podSecurityContext: {runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}

prefect:
  apiUrl: ""  # an outside API, in place of a server of our own
  # Our own server needs the keys `database-url` and `auth`; an outside one may need `auth` or `api-key`.
  existingSecret: stackroom-prefect
  pool: stackroom
  server:
    port: 4200
    storageClass: ""  # of its small volume; the cluster's default, if empty
    resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 1536Mi}}
  worker:
    replicas: 1
    port: 8080
    resources: {requests: {cpu: "1", memory: 2Gi}, limits: {memory: 6Gi}}

dask:
  scheduler:
    port: 8786
    httpPort: 8787
    resources: {requests: {cpu: 250m, memory: 256Mi}, limits: {memory: 2Gi}}
  workers:
    replicas: 2
    httpPort: 8788
    resources: {requests: {cpu: "1", memory: 1Gi}, limits: {memory: 7Gi}}
    nodeSelector: {}
    tolerations: []
  # A DaskCluster and a DaskAutoscaler in place of the Deployments. The Dask operator must be installed.
  autoscaling:
    enabled: false
    minimum: 1
    maximum: 20
    operatorNamespace: dask-operator

desk:
  port: 8040
  service: false  # true opens it to the cluster, and needs passwords or a proxy in the settings
  resources: {requests: {cpu: 100m, memory: 512Mi}, limits: {memory: 3Gi}}

jobs:
  resources: {requests: {cpu: 100m, memory: 384Mi}, limits: {memory: 1Gi}}

networkPolicy:
  enabled: true
  daskPeers: []  # others who may reach Dask, as in a NetworkPolicy's `from`
  deskPeers: []  # who may reach the desk's Service; anyone, if empty

# PostgreSQL, S3 and Solr inside the cluster, with generated passwords and no backups. See values-trial.yaml.
trial:
  enabled: false
  storageClass: ""
  storageSize: 10Gi
  images: {postgresql: "postgres:17", s3: "chrislusf/seaweedfs:4.18", solr: "solr:10"}
