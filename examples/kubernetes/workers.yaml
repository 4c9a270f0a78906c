# Scale these at any time: kubectl scale deployment rddsh-worker --replicas 8
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rddsh-worker
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: rddsh, app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rddsh, app.kubernetes.io/component: worker}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: await-master
          image: rddsh:0.1.0
          command: [sh, -c, "until rddsh probe rddsh-master:7077; do sleep 1; done"]
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {cpu: 500m, memory: 64Mi}
          env:
            - {name: RDDSH_SECRET_FILE, value: /etc/rddsh/secret}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /etc/rddsh, readOnly: true}
      containers:
        - name: worker
          image: rddsh:0.1.0
          command: [rddsh, worker, --master, "rddsh-master:7077", --listen, "0.0.0.0:7078"]
          ports:
            - {name: blocks, containerPort: 7078}
          # The port is open only while the worker has a master.
          readinessProbe:
            exec: {command: [rddsh, probe, "127.0.0.1:7078"]}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 2
          # Patient, since a worker that only waits for a new master should be left to rejoin it.
          livenessProbe:
            exec: {command: [rddsh, probe, "127.0.0.1:7078"]}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 30
          # A worker runs one task for each CPU of its limit, and spills to /tmp past half of its memory.
          resources:
            requests: {cpu: "2", memory: 4Gi, ephemeral-storage: 10Gi}
            limits: {cpu: "2", memory: 4Gi, ephemeral-storage: 50Gi}
          env:
            - {name: RDDSH_SECRET_FILE, value: /etc/rddsh/secret}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /etc/rddsh, readOnly: true}
            - {name: scratch, mountPath: /tmp}
            - {name: data, mountPath: /data}
      volumes:
        - name: secret
          secret: {secretName: rddsh, defaultMode: 0440}
        - name: scratch
          emptyDir: {}
        - name: data
          persistentVolumeClaim: {claimName: rddsh-data}
