# The site's overlay, with Dask run by its operator. `make manifests` renews dask.yaml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stackroom
resources:
  - ../site
  - dask.yaml
images:
  - {name: stackroom, newName: stackroom, newTag: 0.1.0}
patches:
  - target: {labelSelector: "app.kubernetes.io/component in (dask-scheduler, dask-worker)"}
    patch: "{$patch: delete, apiVersion: v1, kind: Any, metadata: {name: any}}"
  - target: {name: stackroom-variables}
    patch: |
      - {op: add, path: /data/STACKROOM_MOST_WORKERS, value: "20"}
