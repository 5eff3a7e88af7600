apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: loopserve
spec:
  rules:
    - host: www.example.com
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: loopserve
                port:
                  name: http
