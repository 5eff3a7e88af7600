apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: loopserve
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: loopserve
  minReplicas: 2
  maxReplicas: 10
  metrics:
    # A loop can use one core, whatever the pod requests, so the target is absolute.
    - type: Resource
      resource:
        name: cpu
        target:
          type: AverageValue
          averageValue: 600m
