apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [pod-monitor.yaml, prometheus-rule.yaml, ../../../grafana]
patches:
  # kube-prometheus-stack takes only those labelled with the name of its Helm release.
  - target: {group: monitoring.coreos.com}
    patch: |
      - op: add
        path: /metadata/labels
        value: {release: kube-prometheus-stack}
