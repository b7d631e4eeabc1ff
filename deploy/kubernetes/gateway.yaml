apiVersion: v1
kind: Service
metadata:
  name: allot-gateway
spec:
  selector: {app.kubernetes.io/component: gateway}
  ports:
    - {name: https, port: 7410, targetPort: https}
    - {name: redis, port: 7411, targetPort: redis}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: allot-gateway
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: allot-gateway
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/component: gateway}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: gateway}
      containers:
        - name: allot
          image: allot
          args: [gateway]
          env:
            - {name: ALLOT_LISTEN, value: "0.0.0.0:7410"}
            - {name: ALLOT_REDIS_LISTEN, value: "0.0.0.0:7411"}
            - {name: ALLOT_TOKEN_FILE, value: /etc/allot/token/token}
            - {name: ALLOT_TLS_CERT, value: /etc/allot/tls/gateway.pem}
            - {name: ALLOT_TLS_KEY, value: /etc/allot/tls/gateway-key.pem}
          ports:
            - {name: https, containerPort: 7410}
            - {name: redis, containerPort: 7411}
          lifecycle:
            # The Service goes on sending connections for a moment.
            preStop: {sleep: {seconds: 5}}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: token, mountPath: /etc/allot/token, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: allot-gateway-tls, defaultMode: 0440}
        - name: token
          secret: {secretName: allot-gateway-token, defaultMode: 0440}
