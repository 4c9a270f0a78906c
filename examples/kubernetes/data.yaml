# The files that shells and workers share, at /data. It needs a storage class that many nodes can mount, such as NFS.
# If all your data is on S3 or HDFS, leave this out, and make the volume `data` an emptyDir.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: rddsh-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
