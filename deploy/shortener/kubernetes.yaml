# Instances that share PostgreSQL and an allot cluster. See docs/deploy.md for the two Secrets.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shortener
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: shortener}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shortener}
    spec:
      automountServiceAccountToken: false
      # A Service called shortener would otherwise set variables that start with SHORTENER_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext: {runAsNonRoot: true, fsGroup: 65532, seccompProfile: {type: RuntimeDefault}}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: shortener}
      containers:
        - name: shortener
          image: shortener:local
          envFrom: [{secretRef: {name: shortener}}]
          env:
            - {name: SHORTENER_ALLOT, value: "allot-0.allot-nodes.allot.svc:7400,allot-1.allot-nodes.allot.svc:7400,allot-2.allot-nodes.allot.svc:7400"}
            - {name: SHORTENER_ALLOT_TLS_CA, value: /etc/allot/ca.pem}
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2}
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}}
          # Callers are sent to a pod for a moment after it is told to stop.
          lifecycle: {preStop: {sleep: {seconds: 5}}}
          resources: {requests: {cpu: 500m, memory: 768Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts: [{name: allot-ca, mountPath: /etc/allot, readOnly: true}]
      volumes: [{name: allot-ca, secret: {secretName: allot-ca}}]
---
apiVersion: v1
kind: Service
metadata:
  name: shortener
spec:
  selector: {app.kubernetes.io/name: shortener}
  ports: [{name: http, port: 80, targetPort: http}]
