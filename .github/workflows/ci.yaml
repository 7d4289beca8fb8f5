name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    # The compiler and linters are Debian 12's. The sandbox makes namespaces and veth devices, hence --privileged.
    container:
      image: debian:12
      options: --privileged --init
    steps:
    - run: apt-get update && apt-get install --yes --no-install-recommends git ca-certificates
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - run: .ci/run
    - if: failure()
      uses: actions/upload-artifact@v4
      with:
        name: sandbox-logs
        path: build-*/sandbox-logs
