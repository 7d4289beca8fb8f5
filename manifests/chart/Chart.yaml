apiVersion: v2
name: tidegate
description: An admission webhook and a reconciler that keep TiDB clusters out of trouble
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.30.0-0"
