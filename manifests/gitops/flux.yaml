# Health checks for Flux 2.5 or later: add these to the spec of the Kustomization that holds the databases.
spec:
  wait: true
  healthCheckExprs:
  - apiVersion: pingcap.com/v1alpha1
    kind: TidbCluster
    failed: >-
      status.conditions.exists(c, (c.type == 'Blocked' && c.status == 'True' && c.reason != 'Canary') ||
      (c.type == 'Restored' && c.reason == 'RestoreFailed'))
    current: >-
      status.conditions.exists(c, c.type == 'Ready' && c.status == 'True') &&
      !status.conditions.exists(c, c.type in ['RolledOut', 'Restored'] && c.status == 'False')
  - apiVersion: pingcap.com/v1alpha1
    kind: Backup
    failed: status.conditions.exists(c, c.type in ['Failed', 'Invalid'] && c.status == 'True')
    current: >-
      status.conditions.exists(c, c.type == 'Complete' && c.status == 'True') ||
      (has(spec.backupMode) && spec.backupMode == 'log' && status.phase in ['Running', 'Paused', 'Stopped'])
  - apiVersion: pingcap.com/v1alpha1
    kind: Restore
    failed: status.conditions.exists(c, c.type in ['Failed', 'Invalid'] && c.status == 'True')
    current: status.conditions.exists(c, c.type == 'Complete' && c.status == 'True')
