name: Nightly

on:
  schedule:
  - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  full:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    container:
      image: debian:12
      options: --privileged --init
    steps:
    - run: apt-get update && apt-get install --yes --no-install-recommends git ca-certificates
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - run: ./dev test --full
