# The admin port is left out: probes and Prometheus reach the pods directly.
apiVersion: v1
kind: Service
metadata:
  name: loopserve
spec:
  ports:
    - name: http
      port: 80
      targetPort: http
