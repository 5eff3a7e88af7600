apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: loopserve
spec:
  # The job is then NAMESPACE/loopserve, which keeps sites apart in the dashboard and the alerts.
  selector:
    matchLabels:
      app.kubernetes.io/name: loopserve
  podMetricsEndpoints:
    - port: admin
      interval: 15s
