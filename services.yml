# The real servers that the tests start, and npm for their browser libraries. `make services` installs them in .services/.
channels:
  - conda-forge
dependencies:
  - seaweedfs>=4.18
  - postgresql>=16
  - apache-solr>=10
  - opensearch>=3
  - nodejs>=20
  - etcd
  - kubernetes-client
  - kubernetes-helm>=4
  - kubernetes-server
