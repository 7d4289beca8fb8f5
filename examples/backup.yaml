# A snapshot of the cluster in cluster.yaml. The Secret "s3" has the keys access_key and secret_key.
apiVersion: pingcap.com/v1alpha1
kind: Backup
metadata:
  name: monday
spec:
  br:
    cluster: orders
  s3:
    provider: aws
    region: us-east-1
    secretName: s3
    bucket: backups
    prefix: orders/monday
