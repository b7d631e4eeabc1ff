# docs/deploy.md makes the namespace and the Secrets that these need.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: allot
resources:
  - nodes.yaml
  - gateway.yaml
patches:
  - path: pod.yaml
    target: {kind: StatefulSet|Deployment}
labels:
  - pairs: {app.kubernetes.io/name: allot}
    includeSelectors: true
images:
  # Set newName and newTag to where you pushed the image.
  - {name: allot, newName: allot, newTag: local}
