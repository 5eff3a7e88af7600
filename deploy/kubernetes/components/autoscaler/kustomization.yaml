apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [autoscaler.yaml]
patches:
  # Otherwise each apply would reset the number that the autoscaler chose.
  - target: {kind: Deployment, name: loopserve}
    patch: |
      - op: remove
        path: /spec/replicas
