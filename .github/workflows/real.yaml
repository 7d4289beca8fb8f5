# The real tier's scenarios on kind with PingCAP's images, and then what the sandbox cannot run: TiDB, TiFlash and br.
name: Real servers

on:
  workflow_dispatch:
  schedule:
  - cron: "17 3 * * 0"

permissions:
  contents: read

env:
  RELEASE: v8.5.1
  OLDER_RELEASE: v8.1.2
  CGO_ENABLED: "0"

defaults:
  run:
    shell: bash

jobs:
  kind:
    runs-on: ubuntu-24.04
    timeout-minutes: 240
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - uses: actions/setup-go@v5
      with:
        go-version-file: tests/real/go.mod
        cache-dependency-path: tests/real/go.sum

    - name: Start kind, with tidegate's image
      run: |
        sudo sysctl fs.inotify.max_user_instances=1024 fs.inotify.max_user_watches=1048576
        go install sigs.k8s.io/kind@v0.30.0
        kind create cluster --wait 5m --config - <<END
        apiVersion: kind.x-k8s.io/v1alpha4
        kind: Cluster
        nodes: [{role: control-plane}, {role: worker}, {role: worker}, {role: worker}]
        END
        docker build -t tidegate:ci .
        kind load docker-image tidegate:ci

    - name: Gather the suite
      run: |
        suite=$RUNNER_TEMP/suite
        mkdir "$suite"
        git archive HEAD docs manifests tests/real tests/sandbox | tar -x -C "$suite"
        go -C tests/real build -o "$suite/client" ./client
        go -C tests/real test -c -o "$suite/scenarios" ./scenarios
        cp "$(command -v kubectl)" "$suite"
        docker cp "$(docker create "pingcap/pd:$RELEASE"):/pd-recover" "$suite"

    # In a Pod, since the client calls each server by its name in the cluster.
    - name: Run the scenarios
      run: |
        kubectl create clusterrolebinding suite --clusterrole=cluster-admin --serviceaccount=default:default
        kubectl run suite --image=buildpack-deps:bookworm-curl --command -- sleep infinity
        kubectl wait --for=condition=Ready pod/suite --timeout=5m
        kubectl cp "$RUNNER_TEMP/suite" suite:/suite
        kubectl exec suite -- env PATH=/suite:/usr/bin /suite/scenarios -test.v -test.timeout=3h -test.parallel=2 \
          -project=/suite -client=/suite/client -pd-recover=/suite/pd-recover -image=tidegate:ci \
          -release="$RELEASE" -older-release="$OLDER_RELEASE"

    - name: TiDB, TiFlash and br
      run: tests/real/whole-stack "$RELEASE"

    - if: failure()
      run: kind export logs kind-logs
    - if: failure()
      uses: actions/upload-artifact@v4
      with:
        name: kind-logs
        path: kind-logs
