# A nightly campaign, which goes on from the corpus of the night before.
name: fuzz
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  campaign:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v4
      - uses: actions/cache/restore@v4
        with:
          path: campaign/*/corpus
          key: corpus-${{ github.run_id }}
          restore-keys: corpus-
      - run: ./dev fuzz --time 30m --out campaign
      - if: always()
        uses: actions/cache/save@v4
        with:
          path: campaign/*/corpus
          key: corpus-${{ github.run_id }}
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: findings
          path: campaign/*/findings
