# The real servers that the tests start. `make services` installs them in .services/.
channels:
  - conda-forge
dependencies:
  - seaweedfs>=4.18
  - postgresql>=16
  - apache-solr>=10
  - opensearch>=3
  - etcd
  - kubernetes-client
  - kubernetes-helm>=4
  - kubernetes-server
