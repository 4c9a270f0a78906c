# The master, and the name that shells and workers find it by.
apiVersion: v1
kind: Service
metadata:
  name: rddsh-master
spec:
  selector: {app.kubernetes.io/name: rddsh, app.kubernetes.io/component: master}
  ports:
    - {name: master, port: 7077, targetPort: master}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rddsh-master
spec:
  replicas: 1
  # Two masters at once would divide the workers between them.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: rddsh, app.kubernetes.io/component: master}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rddsh, app.kubernetes.io/component: master}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: master
          image: rddsh:0.1.0
          command: [rddsh, master, --listen, "0.0.0.0:7077"]
          ports:
            - {name: master, containerPort: 7077}
          readinessProbe:
            exec: {command: [rddsh, probe, "127.0.0.1:7077"]}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 3
          livenessProbe:
            exec: {command: [rddsh, probe, "127.0.0.1:7077"]}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
          resources:
            requests: {cpu: 500m, memory: 2Gi}
            limits: {cpu: "1", memory: 2Gi}
          env:
            - {name: RDDSH_SECRET_FILE, value: /etc/rddsh/secret}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /etc/rddsh, readOnly: true}
      volumes:
        - name: secret
          secret: {secretName: rddsh, defaultMode: 0440}
