# Here because kustomize reads files only from a kustomization's own folder.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
configMapGenerator:
  - name: loopserve-dashboard
    files: [dashboards/loopserve.json]
    options:
      disableNameSuffixHash: true
      labels:
        # What kube-prometheus-stack's Grafana looks for.
        grafana_dashboard: "1"
