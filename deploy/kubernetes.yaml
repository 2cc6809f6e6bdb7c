# Two replicas on your PostgreSQL and your bucket. docs/deploying.md says what goes in the secret.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rebalance
spec:
  replicas: 2
  selector:
    matchLabels: {app: rebalance}
  template:
    metadata:
      labels: {app: rebalance}
    spec:
      # Otherwise the Service below would set REBALANCE_PORT to a URL.
      enableServiceLinks: false
      # The pause before the signal, REBALANCE_DRAIN_SECONDS, and a little more.
      terminationGracePeriodSeconds: 40
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: rebalance
          image: rebalance:latest  # Build the Dockerfile, and name it as your registry does.
          envFrom:
            - secretRef: {name: rebalance}
          env:
            - {name: REBALANCE_STORAGE_URL, value: "s3://my-bucket/rebalance"}
          ports:
            - {name: http, containerPort: 8000}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: http}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          lifecycle:
            preStop:  # Until the cluster has stopped sending it requests.
              exec: {command: [sleep, "5"]}
          resources:
            limits: {cpu: "4", memory: 8Gi}
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: work, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: work, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: rebalance
spec:
  selector: {app: rebalance}
  ports:
    - {name: http, port: 80, targetPort: http}
