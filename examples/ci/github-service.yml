# As github.yml, with a cache of dependencies, a database, variables and an output.
name: test
on: push
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    env:
      PGHOST: localhost
      PGDATABASE: postgres
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache@v4
        with:
          path: ${{ runner.temp }}/cordon-cache.tar
          key: npm-${{ hashFiles('package-lock.json') }}
      - id: install
        uses: ./.github/actions/cordon
        with:
          run: npm ci --prefer-offline
          allow-net: "@npm"
          cache: ~/.npm
      - name: Start PostgreSQL
        uses: ./.github/actions/cordon
        with:
          detach: true
          run: |
            cd "$(pg_config --bindir)"
            ./initdb --auth=trust --no-sync /tmp/db
            exec ./postgres -D /tmp/db -k /tmp
      - id: build
        uses: ./.github/actions/cordon
        with:
          env: PGHOST PGDATABASE
          run: |
            timeout 60 sh -c 'until pg_isready -q; do sleep 0.2; done'
            npm test
            npm run build
            echo "version=$(node -p 'require("./package.json").version')" >>"$GITHUB_OUTPUT"
          export: dist/**:${{ runner.temp }}/out
      # The tested code chose this value, so it reaches the shell only as a variable.
      - run: printf 'built version %q\n' "$VERSION"
        env:
          VERSION: ${{ steps.build.outputs.version }}
      - name: Complete the evidence
        if: always()
        run: cordon stop
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          path: |
            ${{ runner.temp }}/out
            ${{ steps.install.outputs.evidence }}
