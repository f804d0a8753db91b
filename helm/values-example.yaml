# A site with its own PostgreSQL, S3, Solr, Elasticsearch and Prefect, and deliveries on NFS.
prefect:
  apiUrl: https://prefect.example.org/api
serviceAccount:
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/stackroom
folders:
  - {claimName: newspaper-ftp, mountPath: /mnt/ftp, readOnly: true}
  - {claimName: second-site, mountPath: /mnt/second}
desk:
  service: true
networkPolicy:
  deskPeers:
    - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: sign-in-proxy}}
settings:
  desk:
    names: [desk.example.org]
    user_header: X-Forwarded-User
    proxies: [10.42.0.0/16]
    prefect_url: https://prefect.example.org
  time_zone: Pacific/Auckland
  artifacts: s3://example-library/artifacts
  preservation:
    replicas: [/mnt/second/replica, s3://example-library-replica/replica]
    clamd: clamd.example.org:3310
  items:
    solr: http://solr.example.org:8983/solr/items
  newspapers:
    ftp: /mnt/ftp
    sorted: s3://example-library/sorted
    ready: s3://example-library/ready
    review: s3://example-library/review
    filed: s3://example-library/filed
    spreadsheet: s3://example-library/titles.csv
    run_days: 60
  builder:
    library: s3://example-library/collections
    solr_documents: http://solr.example.org:8983/solr/documents
    solr_pages: http://solr.example.org:8983/solr/pages
  exports:
    datasets:
      herbarium:
        elasticsearch: https://search.example.org:9200
        where: ["ods:topicDiscipline=Botany"]
        out: s3://example-library/exports/herbarium.zip
