# What the pods of nodes and gateways share. The patch's target overrides this kind and name.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: any
spec:
  template:
    spec:
      automountServiceAccountToken: false
      # Service links would add variables that begin with ALLOT_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: allot
          env:
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            # A node has these for the commands that kubectl exec runs in it.
            - name: ALLOT_ENDPOINTS
              value: >-
                allot-0.allot-nodes.$(NAMESPACE).svc:7400,
                allot-1.allot-nodes.$(NAMESPACE).svc:7400,
                allot-2.allot-nodes.$(NAMESPACE).svc:7400
            - {name: ALLOT_TLS_CA, value: /etc/allot/tls/ca.pem}
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 3
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # The whole Secret, since a file mounted by subPath is never renewed.
            - {name: tls, mountPath: /etc/allot/tls, readOnly: true}
