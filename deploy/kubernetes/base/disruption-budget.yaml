apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: loopserve
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: loopserve
