# The smallest real cluster: three and three fit in about 2 GiB. It has no TiDB.
apiVersion: pingcap.com/v1alpha1
kind: TidbCluster
metadata:
  name: db
spec:
  version: RELEASE
  configUpdateStrategy: RollingUpdate
  pvReclaimPolicy: Delete
  topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
  pd:
    replicas: 3
    requests: {storage: 10Gi}
    config: {}
  tikv:
    replicas: 3
    requests: {storage: 20Gi}
    config:
      storage:
        reserve-space: 0MB
        block-cache: {capacity: 64MB}
      rocksdb: {max-open-files: 256}
      raftdb: {max-open-files: 256}
