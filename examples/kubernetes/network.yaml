# Every link needs the secret. This also keeps other pods from reaching the ports at all.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: rddsh
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: rddsh}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: rddsh}
      ports:
        - {port: 7077}
        - {port: 7078}
