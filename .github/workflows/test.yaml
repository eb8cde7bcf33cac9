name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  make:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        command:
          - make lint
          - make unit GOFLAGS=-race
          - make test
          - make testacc SUITE=terraform
          - make testacc SUITE=ha
          # Making an image takes root.
          - sudo apt-get install --yes debootstrap && sudo --preserve-env env "PATH=$PATH" make testacc SUITE='install yarn'
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      - uses: mamba-org/setup-micromamba@v2
      - run: ${{ matrix.command }}
