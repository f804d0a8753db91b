# A whole system from one `helm install`, to try it out.
trial:
  enabled: true
settings:
  artifacts: s3://stackroom/artifacts
  newspapers:
    ftp: s3://stackroom/newspapers/ftp
    sorted: s3://stackroom/newspapers/sorted
    ready: s3://stackroom/newspapers/ready
    review: s3://stackroom/newspapers/review
    filed: s3://stackroom/newspapers/filed
  builder:
    library: s3://stackroom/library
