apiVersion: 1
providers:
  - name: loopserve
    type: file
    options:
      path: /etc/grafana/dashboards
