# A restore from volume snapshots, whose backup is in the sandbox's MinIO.
apiVersion: pingcap.com/v1alpha1
kind: Restore
metadata:
  name: last-night
spec:
  restoreMode: volume-snapshot
  backupType: full
  br:
    cluster: recovered
    clusterNamespace: default
  s3:
    provider: minio
    endpoint: http://minio.default.svc:9000
    secretName: minio
    bucket: backups
    prefix: last-night
