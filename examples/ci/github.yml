# A workflow for .github/workflows/. It expects a copy of cordon's repository at
# .github/actions/cordon; for a hosted one, write `uses: OWNER/cordon@COMMIT`.
name: test
on: push
permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - id: install
        uses: ./.github/actions/cordon
        with:
          run: npm ci
          allow-net: "@npm"
      - uses: ./.github/actions/cordon
        with:
          run: |
            npm test
            npm run build
          export: dist/**:${{ runner.temp }}/out
          policy: |
            timeout: 10m
            env: {NODE_ENV: test}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          path: |
            ${{ runner.temp }}/out
            ${{ steps.install.outputs.evidence }}
