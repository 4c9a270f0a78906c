# A place for shells, which sees the same files as the workers:
#   kubectl exec -it deployment/rddsh-shell -- rddsh --master rddsh-master:7077
apiVersion: apps/v1
kind: Deployment
metadata:
  name: rddsh-shell
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rddsh, app.kubernetes.io/component: shell}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rddsh, app.kubernetes.io/component: shell}
    spec:
      terminationGracePeriodSeconds: 1
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: shell
          image: rddsh:0.1.0
          command: [sleep, infinity]
          workingDir: /data
          resources:
            requests: {cpu: 100m, memory: 1Gi}
            limits: {cpu: "1", memory: 4Gi, ephemeral-storage: 10Gi}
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
