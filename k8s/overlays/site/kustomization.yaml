# Copy this folder, then set the image and stackroom.toml.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stackroom
resources:
  - namespace.yaml
  - ../../base
images:
  - {name: stackroom, newName: stackroom, newTag: 0.1.0}
configMapGenerator:
  - {name: stackroom-settings, behavior: replace, files: [stackroom.toml]}
