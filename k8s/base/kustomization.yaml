# stackroom.yaml is the chart with its default values. `make manifests` renews it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - stackroom.yaml
