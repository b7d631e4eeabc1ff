# Instances that share PostgreSQL and an allot cluster. See docs/deploy.md for the two Secrets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: herenow
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: herenow}
  template:
    metadata:
      labels: {app.kubernetes.io/name: herenow}
    spec:
      automountServiceAccountToken: false
      # A Service called herenow would otherwise set variables that start with HERENOW_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext: {runAsNonRoot: true, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: herenow}
      containers:
        - name: herenow
          image: herenow:local
          envFrom: [{secretRef: {name: herenow}}]
          env:
            - {name: HERENOW_ALLOT, value: "allot-0.allot-nodes.allot.svc:7400,allot-1.allot-nodes.allot.svc:7400,allot-2.allot-nodes.allot.svc:7400"}
            - {name: HERENOW_ALLOT_TLS_CA, value: /etc/allot/ca.pem}
          ports: [{name: http, containerPort: 8081}]
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}}
          # Callers are sent to a pod for a moment after it is told to stop.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources: {requests: {cpu: 500m, memory: 1Gi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: allot-ca, mountPath: /etc/allot, readOnly: true}]
      volumes: [{name: allot-ca, secret: {secretName: allot-ca}}]
---
apiVersion: v1
kind: Service
metadata:
  name: herenow
spec:
  selector: {app.kubernetes.io/name: herenow}
  ports: [{name: http, port: 80, targetPort: http}]
