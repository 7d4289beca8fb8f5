# A small cluster, with a scratch volume for each store.
apiVersion: pingcap.com/v1alpha1
kind: TidbCluster
metadata:
  name: orders
spec:
  version: v8.5.1
  configUpdateStrategy: RollingUpdate
  pd:
    replicas: 3
    requests: {storage: 10Gi}
    config: {}
  tikv:
    replicas: 4
    requests: {storage: 100Gi}
    config: |
      [storage.block-cache]
      capacity = "1GiB"
    additionalVolumes:
    - name: scratch
      ephemeral:
        volumeClaimTemplate:
          spec:
            accessModes: [ReadWriteOnce]
            resources:
              requests: {storage: 50Gi}
    additionalVolumeMounts:
    - {name: scratch, mountPath: /scratch}
  tidb:
    replicas: 2
    service: {type: ClusterIP}
    config: {}
