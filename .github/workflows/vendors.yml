# The conformance suite against the servers that a test cannot start for itself.
name: Vendors
on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
permissions:
  contents: read
env:
  DATAPORTAL_SAMPLES: none
  # Each job needs its own server only, so other programs may be missing.
  CI: 'false'

jobs:
  mssql:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    services:
      mssql:
        image: mcr.microsoft.com/mssql/server:2022-latest
        env: { ACCEPT_EULA: 'Y', MSSQL_SA_PASSWORD: Test-server-1 }
        ports: ['1433:1433']
        options: >-
          --health-cmd "/opt/mssql-tools18/bin/sqlcmd -C -S localhost -U sa -P Test-server-1 -Q 'SELECT 1'"
          --health-interval 5s --health-retries 40
    env:
      DATAPORTAL_TEST_MSSQL: mssql://sa:Test-server-1@localhost:1433/master?tls=unverified
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: npm test -- src-main/connectors/databases/mssql

  oracle:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    services:
      oracle:
        image: gvenzl/oracle-free:23-slim-faststart
        env: { ORACLE_PASSWORD: Test_server_1 }
        ports: ['1521:1521']
        options: --health-cmd healthcheck.sh --health-interval 10s --health-retries 40
    env:
      DATAPORTAL_TEST_ORACLE: oracle://system:Test_server_1@localhost:1521/FREEPDB1
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: npm test -- src-main/connectors/databases/oracle

  db2:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    services:
      db2:
        image: icr.io/db2_community/db2:11.5.9.0
        env:
          LICENSE: accept
          DB2INSTANCE: db2inst1
          DB2INST1_PASSWORD: Test_server_1
          DBNAME: testdb
          ARCHIVE_LOGS: 'false'
          AUTOCONFIG: 'false'
        ports: ['50000:50000']
        options: --privileged
    env:
      DATAPORTAL_TEST_DB2: db2://db2inst1:Test_server_1@localhost:50000/testdb
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - name: Register IBM's ODBC driver
        run: |
          curl -fsSL https://public.dhe.ibm.com/ibmdl/export/pub/software/data/db2/drivers/odbc_cli/v11.5.9/linuxx64_odbc_cli.tar.gz | tar -xz -C "$RUNNER_TEMP"
          printf '[IBM DB2 ODBC DRIVER]\nDriver = %s\n' "$RUNNER_TEMP/clidriver/lib/libdb2o.so" | sudo tee -a /etc/odbcinst.ini
      - name: Wait for the database
        env:
          SERVER: ${{ job.services.db2.id }}
        run: timeout 1200 sh -c 'until docker logs "$SERVER" 2>&1 | grep -q "Setup has completed"; do sleep 10; done'
      - run: npm test -- src-main/connectors/databases/db2

  mysql:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    services:
      # Its defaults stay: caching_sha2_password, utf8mb4_0900_ai_ci, and local_infile off.
      mysql:
        image: mysql:8.4
        env: { MYSQL_ROOT_PASSWORD: Test-server-1 }
        ports: ['13306:3306']
        options: --health-cmd "mysqladmin ping -h 127.0.0.1" --health-interval 5s --health-retries 40
    env:
      DATAPORTAL_TEST_MYSQL: mysql://root:Test-server-1@127.0.0.1:13306/
    steps:
      - uses: actions/checkout@v4
      - uses: ./.github/actions/set-up
      - run: npm test -- src-main/connectors/kit/conformance/conformance.test.ts src-main/connectors/databases/mysql/itself.test.ts
