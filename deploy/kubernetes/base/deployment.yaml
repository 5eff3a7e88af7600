apiVersion: apps/v1
kind: Deployment
metadata:
  name: loopserve
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    spec:
      # Above the shutdown delay plus the shutdown grace.
      terminationGracePeriodSeconds: 45
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: loopserve
      containers:
        - name: loopserve
          image: loopserve
          env:
            # Time for every proxy and balancer to stop sending new connections here.
            - name: LOOPSERVE_SHUTDOWN_DELAY
              value: 10s
            - name: LOOPSERVE_SHUTDOWN_GRACE
              value: 25s
          ports:
            - name: http
              containerPort: 8080
            - name: admin
              containerPort: 9464
          readinessProbe:
            httpGet:
              path: /readyz
              port: admin
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          # Fails only while the loop itself is stalled, never because storage is.
          livenessProbe:
            httpGet:
              path: /healthz
              port: admin
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          # No CPU limit: throttling stalls the loop. The daemon fits itself to the memory limit.
          resources:
            requests:
              cpu: 250m
              memory: 256Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
