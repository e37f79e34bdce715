# Three nodes behind one Service, on a database of yours. For Kubernetes 1.30 or later. See docs/deploy.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tierce
spec:
  replicas: 3
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app: tierce }
  template:
    metadata:
      labels: { app: tierce }
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: tierce }
      volumes:
        - name: tls
          secret: { secretName: tierce-tls, defaultMode: 288 } # 0440
      containers:
        - name: tierce
          # Build it from the Dockerfile, and name it here as you pushed it.
          image: registry.example/tierce:0.1.0
          args: [serve]
          env:
            - name: TIERCE_DATABASE
              valueFrom:
                secretKeyRef: { name: tierce, key: database }
            - name: TIERCE_ADMIN_TOKEN
              valueFrom:
                secretKeyRef: { name: tierce, key: admin-token }
            - name: TIERCE_ADVERTISE
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
            - { name: TIERCE_TLS_CERT, value: /etc/tierce/tls/tls.crt }
            - { name: TIERCE_TLS_KEY, value: /etc/tierce/tls/tls.key }
          # With no subPath, so that a renewed Secret reaches the running node.
          volumeMounts:
            - { name: tls, mountPath: /etc/tierce/tls, readOnly: true }
          ports:
            - { name: api, containerPort: 7420 }
          # The probes carry no token, and so need no TLS. A node answers only once it has migrated the database.
          startupProbe:
            httpGet: { path: /healthz, port: api }
            periodSeconds: 2
            failureThreshold: 300
          # Not /readyz: a restart does not bring a database back.
          livenessProbe:
            httpGet: { path: /healthz, port: api }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: api }
            periodSeconds: 2
            timeoutSeconds: 3
          lifecycle:
            # The Service takes a moment to stop sending new connections.
            preStop:
              sleep: { seconds: 5 }
          resources:
            requests: { cpu: 250m, memory: 256Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: tierce
spec:
  selector: { app: tierce }
  ports:
    - { name: api, port: 7420, targetPort: api }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tierce
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: tierce }
