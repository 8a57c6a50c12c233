name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
env:
  # The sample databases are not part of the repository.
  DATAPORTAL_SAMPLES: none

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, node: 20 }
          - { runner: ubuntu-24.04-arm, node: 24 }
    runs-on: ${{ matrix.runner }}
    container: node:${{ matrix.node }}-bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
      - run: .ci/long
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: test-results-${{ matrix.runner }}
          path: test-results
